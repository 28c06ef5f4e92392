import json

import pytest

from foreact.core.errors import SettingError
from foreact.data.synthetic_procedure import DRINKS
from foreact.jobs import demo
from foreact.report.bouts import read_bouts
from foreact.report.run_folder import read_results
from foreact.steps.temporal import training


def events(run):
    return [(event.kind, event.action) for result in read_results(run) for event in result.events]


def test_the_demo_learns_its_drawings_and_follows_a_new_video(tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "DRINKS", {drink: DRINKS[drink] for drink in ("coffee", "cocoa")})
    monkeypatch.setattr(demo, "PARTS", ("train",) * 3 + ("val", "test"))
    monkeypatch.setattr(training, "LEAST_STEPS", 80)

    scores = demo.demo(tmp_path)

    last = json.loads((tmp_path / "run/predictions.jsonl").read_text().splitlines()[-1])
    assert scores["now_top1"] > 75
    assert scores["action_top1"] > scores["baselines"]["class_prior"]["action_top1"]
    assert last["goal"][0]["goal"] == "make coffee"
    assert (tmp_path / "run/annotated.mp4").stat().st_size
    assert len(read_bouts(tmp_path / "run")) == 5
    assert events(tmp_path / "run") == [("done", "stir")]
    assert events(tmp_path / "run-skipped") == [("skipped", "add sugar"), ("done", "stir")]


def test_the_demo_leaves_a_used_folder_alone(tmp_path):
    (tmp_path / "mine.txt").write_text("mine")

    with pytest.raises(SettingError, match="already exists"):
        demo.demo(tmp_path)

    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]
