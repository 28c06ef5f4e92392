import json

import pytest

import foreact
from tests.support.sums import SCHEDULE
from tests.support.torchrun import torchrun
from tests.support.walks import person, write_tracks


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    done = torchrun("tests.support.torchrun", folder)
    assert done.returncode == 0, done.stderr
    return [json.loads((folder / f"{rank}.json").read_text()) for rank in (0, 1)]


def test_two_processes_see_other_batches_and_keep_equal_weights(reports):
    first, second = reports

    assert sorted(first["batches"] + second["batches"]) == sorted(2 * [*range(2 * SCHEDULE.steps)])
    assert not set(first["batches"]) & set(second["batches"])
    assert len(second["trained"]) == 2 * SCHEDULE.validations
    assert first["trained"][:-1] == second["trained"]
    assert first["validated"][:-1] == second["validated"]  # with the batch statistics
    assert second["trained"][0] != second["trained"][1]


def test_the_validation_score_is_what_one_process_gets_on_the_whole_set(reports):
    assert reports[0]["score"] == reports[0]["rescored"]


def test_the_first_process_prepares_each_stage_before_the_other(reports):
    assert [report["prepared"] for report in reports] == [[False, False], [True, True]]


def test_the_command_under_torchrun_writes_one_folder(tmp_path):
    tracks = [[person(100 + speed * frame) for frame in range(20)] for speed in range(10)]
    data, out = write_tracks(tmp_path / "data", tracks), tmp_path / "model"
    small = ["--set", "steps=60", "--set", "batch=16", "--set", "width=16", "--device", "cpu"]

    done = torchrun("foreact", "train", data, "--preset", "motion", "--out", out, *small)

    assert done.returncode == 0, done.stderr
    assert done.stderr.count(f"Wrote {out}") == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "model"]
    scores = foreact.evaluate(data, out)
    assert scores["mse@1.0s"] < scores["baselines"]["hold_still"]["mse@1.0s"]
