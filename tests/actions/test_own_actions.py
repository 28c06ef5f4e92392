"""Clips with a class each, taught to the shipped model."""

from itertools import islice

import pytest

import foreact
from foreact.actions.config import RecogniserConfig
from foreact.actions.labelling import Bout
from foreact.actions.samples import excerpts_of
from foreact.data.splits import Span

ACTIVITIES = {"walking": 6, "standing": 7, "hopping": 10, "sitting": 8}


def video_of(action, take):
    return f"activity{ACTIVITIES[action]:02}_trial{take}_cam1"


def test_long_clips_teach_actions_from_joints_and_an_untaught_one_is_null(shared, tmp_path):
    upfall, data = shared / "data/everyday/upfall/videos", tmp_path / "data"
    data.mkdir()
    (data / "videos").symlink_to(upfall)
    taught = [(action, take) for action in ("walking", "standing", "hopping") for take in (1, 2, 3)]
    rows = [f"{video_of(action, take)},0,8,{action}" for action, take in taught]
    (data / "segments.csv").write_text("\n".join(["video,start,end,action", *rows]))
    rows = [
        f"{video_of(action, take)},{'test' if take == 3 else 'train'}" for action, take in taught
    ]
    (data / "splits.csv").write_text("\n".join(["video,main", *rows]))

    model = foreact.train(data, out=tmp_path / "m", settings={"features": "joints", "clip_s": 2})

    assert set(model.manifest.parts) == {"detector", "pose", "everyday", "recogniser"}
    assert "crop_encoder.onnx" not in model.manifest.files
    for action, expected in [("hopping", "hopping"), ("standing", "standing"), ("sitting", None)]:
        *_, last = islice(foreact.predict(upfall / f"{video_of(action, 3)}.mp4", model=model), 40)
        assert {actor.action for actor in last.actors} == {expected}
        assert last.events == ()  # falls are still watched for


@pytest.mark.parametrize("length_s", [5.1, 20, 3600])
def test_only_excerpts_of_a_long_clip_s_training_part_are_learnt_from(length_s):
    config = RecogniserConfig()

    first, second = excerpts_of(Bout(0, 2 * length_s, "hop"), Span(0, length_s), config)

    assert 0 <= first.start_s < first.end_s <= length_s / 2 <= second.start_s
    assert second.end_s <= length_s
    assert sum(end - start for start, end, _ in (first, second)) == pytest.approx(config.clip_s)
