import pytest

from foreact.core.errors import DataError
from foreact.core.results import Result
from foreact.report.run_folder import PREDICTIONS, RECORD, read_record, read_results


def test_a_cut_last_line_is_left_out_but_a_bad_line_is_an_error(tmp_path):
    line = Result(0, 0.0, ()).to_json()
    (tmp_path / PREDICTIONS).write_text(f"{line}\n{line[:9]}")
    assert list(read_results(tmp_path)) == [Result(0, 0.0, ())]
    (tmp_path / PREDICTIONS).write_text(f"{line}\n{line[:9]}\n{line}\n")
    with pytest.raises(DataError, match=f"{PREDICTIONS}:2"):
        list(read_results(tmp_path))


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / RECORD).write_text('{"format": 99}')
    with pytest.raises(DataError, match="Upgrade foreact"):
        read_record(tmp_path)
