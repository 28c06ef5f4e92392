import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from foreact.core.errors import DiskFullError, SettingError
from foreact.core.signals import interrupt, uninterrupted
from foreact.core.writing import whole_file, whole_folder

STOPPED = """
import os, sys, pathlib
from foreact.core.writing import whole_folder
with whole_folder(pathlib.Path(sys.argv[1])) as draft:
    (draft / "half").touch()
    os.kill(os.getpid(), int(sys.argv[2]))
"""


def stopped(out, stop):
    return subprocess.run([sys.executable, "-c", STOPPED, out, str(stop.value)]).returncode


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP])
def test_a_program_cleans_up_and_then_dies_of_its_signal(tmp_path, stop):
    assert stopped(tmp_path / "new/out", stop) == -stop
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["out", "other"])
def test_what_a_kill_left_is_swept_but_not_a_draft_under_way(tmp_path, name):
    stopped(tmp_path / "out", signal.SIGKILL)
    assert list(tmp_path.glob("*.partial"))
    with whole_folder(tmp_path / name) as first:
        (first / "a").touch()
        with whole_folder(tmp_path / "second"):
            pass
    assert {path.name for path in tmp_path.iterdir()} == {name, "second"}
    assert (tmp_path / name / "a").exists()


def test_an_empty_folder_is_filled_and_what_arrives_meanwhile_is_kept(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with whole_folder(Path()) as draft:
        (draft / "ours").touch()
        Path("notes").touch()
    assert {path.name for path in Path().iterdir()} == {"ours", "notes"}

    with pytest.raises(SettingError, match="appeared meanwhile"), whole_folder(Path("b")) as draft:
        (draft / "table").write_text("ours")
        Path("b").mkdir()
        Path("b/table").write_text("mine")
    assert Path("b/table").read_text() == "mine"


def test_another_languages_error_for_a_full_disk_is_explained(tmp_path):
    with pytest.raises(DiskFullError, match="weights: the disk"), whole_file(tmp_path / "weights"):
        raise RuntimeError("Error while serializing: No space left on device (os error 28)")
    with pytest.raises(RuntimeError), whole_file(tmp_path / "weights"):
        raise RuntimeError("Something else")


def test_a_signal_waits_for_an_uninterrupted_block_and_a_second_one_for_the_clean_up(request):
    steps = []
    inherited = signal.signal(signal.SIGINT, interrupt)  # a shell's background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    with pytest.raises(KeyboardInterrupt):
        try:
            with uninterrupted():
                os.kill(os.getpid(), signal.SIGINT)
                steps.append("block")
            steps.append("after")
        finally:
            interrupt()
            steps.append("clean-up")
    assert steps == ["block", "clean-up"]
