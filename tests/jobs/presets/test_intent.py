import numpy as np
import polars as pl
import pytest

import foreact
from foreact.core.errors import DataError
from tests.support.procedures import QUICK, RECIPES, write_procedure
from tests.support.walks import person, watch, write_tracks

SMALL = {"steps": 200, "batch": 64, "width": 64}


def visits(folder, track="a"):
    """Each waits for 2 s, then walks or runs for 2 s. Those who will run wait lower down."""
    rng, tracks, segments = np.random.default_rng(0), [], []
    for video in range(30):
        late, start = video % 2, rng.uniform(50, 200)
        speed, feet = (18, 400) if late else (5, 250)
        tracks.append([person(start + speed * max(frame - 20, 0), feet) for frame in range(40)])
        goal = "train" if late else "stroll"
        segments.append([f"v{video}", track, 0, 2, "wait", goal])
        segments.append([f"v{video}", track, 2, 4, "run" if late else "walk", goal])
    return write_tracks(folder, tracks, segments=segments)


def test_segments_with_tracks_give_each_actor_their_own_steps_and_goal(tmp_path):
    data = visits(tmp_path / "data")

    model = foreact.train(data, preset="steps-compact", out=tmp_path / "model", settings=SMALL)
    assert model.manifest.preset == "intent"
    scores = foreact.evaluate(data, model)

    assert scores["goal_top1"] == 100
    assert scores["action_top1"] > 80 > 50 > scores["baselines"]["class_prior"]["action_top1"]
    zone = "hall=0,0,640,480:action=run"
    results = watch(
        lambda t: [person(100, 250), person(100 + 180 * t, 400)], 1, models=[model], zones=zone
    )
    waiting, running = results[-1].actors
    assert (waiting.now[0].name, waiting.goal[0].name) == ("wait", "stroll")
    assert (running.now[0].name, running.next[0].name, running.goal[0].name) == (
        "run",
        "run",
        "train",
    )
    assert (waiting.zones["hall"].inside, running.zones["hall"].inside) == (False, True)
    assert results[-1].goal is None


def test_steps_of_a_named_subject_without_boxes_train_a_whole_scene_model(tmp_path):
    videos = {f"v{n}": ("tea", RECIPES["tea"], "train") for n in range(4)}
    data = write_procedure(tmp_path / "data", videos)
    labels = pl.read_csv(data / "segments.csv").with_columns(track=pl.lit("Ana"))  # as from BORIS
    labels.write_csv(data / "segments.csv")

    model = foreact.train(data, out=tmp_path / "model", settings=QUICK["steps-compact"])

    assert list(model.manifest.parts) == ["anticipator"]


def test_a_segment_of_an_unknown_track_is_refused(tmp_path):
    data = visits(tmp_path / "data", track="b")

    with pytest.raises(DataError, match=r"segments.csv:2: boxes.csv has no track 'b' in v0"):
        foreact.train(data, preset="intent", out=tmp_path / "model")


def test_street_tells_someone_who_crosses_from_someone_who_stands_at_the_side():
    def boxes(time_s):
        return [person(220 + 70 * time_s, 380, 120), person(590, 330, 60)]

    crossing, standing = watch(boxes, 1.5, models=["street"])[-1].actors

    assert (crossing.now[0].name, crossing.goal[0].name) == ("crossing", "cross")
    assert (standing.now[0].name, standing.goal[0].name) == ("standing", "not cross")
