import json

import numpy as np
import pytest

import foreact
from foreact.core.errors import DataError
from foreact.jobs.import_ import import_labels
from foreact.jobs.presets import motion
from tests.support.walks import person, watch, write_tracks


def braking(rng):
    """Everyone slows down, which neither baseline foresees."""
    start, speed = rng.uniform(250, 400), rng.uniform(-120, 120)
    return [person(start + 1.5 * speed * -np.expm1(-frame / 15)) for frame in range(35)]


def test_tracks_without_video_train_a_forecaster_that_beats_both_baselines(cli, tmp_path):
    rng, model = np.random.default_rng(0), tmp_path / "model"
    data = write_tracks(tmp_path / "data", [braking(rng) for _ in range(60)])
    small = ["--set", "steps=250", "--set", "batch=64", "--set", "width=48"]

    cli("train", data, "--preset", "motion", "--out", model, *small)
    scores = json.loads(cli("evaluate", data, "--model", model, "--json").stdout)

    assert scores["mse@1.5s"] < min(b["mse@1.5s"] for b in scores["baselines"].values()) / 5
    (actor,) = watch(lambda t: [person(300 + 100 * t)], 0.5, models=[model])[-1].actors
    assert 380 < actor.future[-1].box[0] + 20 < 435  # it expects braking, short of 450

    tuned = foreact.train(
        data, preset="motion", out=tmp_path / "2", start=model, settings={"steps": 1}
    )
    assert foreact.evaluate(data, tuned)["mse@1.5s"] == pytest.approx(
        scores["mse@1.5s"], rel=0.5, abs=20
    )


def test_a_preset_may_be_a_module_and_otherwise_follows_the_starting_model(tmp_path):
    rng = np.random.default_rng(0)
    data = write_tracks(
        tmp_path / "data",
        [braking(rng) for _ in range(5)],
        segments=[["v0", "a", 0, 1, "walk", ""]],
    )

    first = foreact.train(
        data, preset=motion, out=tmp_path / "1", settings={"steps": 1, "width": 8}
    )
    second = foreact.train(data, start=first, out=tmp_path / "2", settings={"steps": 1})

    assert first.manifest.preset == second.manifest.preset == "motion"
    with pytest.raises(foreact.ForeactError, match=r"width is 8 in .* cannot change"):
        foreact.train(data, start=first, out=tmp_path / "3", settings={"width": 16})


def test_short_tracks_score_the_horizons_that_they_reach(tmp_path):
    data = write_tracks(tmp_path / "data", [[person(99 + 10 * f) for f in range(11)]] * 5)

    scores = foreact.evaluate(data, "motion")

    still = 100 * np.mean(np.arange(1, 6) ** 2) / 2
    assert scores["baselines"]["hold_still"] == {
        "mse@0.5s": still,
        "mse@1.0s": None,
        "mse@1.5s": None,
    }
    assert scores["baselines"]["constant_velocity"]["mse@0.5s"] == pytest.approx(0)


def test_single_boxes_are_refused(tmp_path):
    data = write_tracks(tmp_path / "data", [[person(100)]] * 5)

    with pytest.raises(DataError, match="no training track lasts"):
        foreact.train(data, preset="motion", out=tmp_path / "model")
    with pytest.raises(DataError, match="no test track lasts"):
        foreact.evaluate(data, "motion")


def test_jaad_is_scored_by_the_published_protocol(shared, tmp_path):
    import_labels(shared / "data/jaad", out=tmp_path / "jaad")

    scores = foreact.evaluate(tmp_path / "jaad", "motion", split="default")

    assert scores["windows"] == 13_624
    baselines = {name: list(mse.values()) for name, mse in scores["baselines"].items()}
    assert baselines["hold_still"] == pytest.approx([810.4, 3220.9, 7735.5], abs=0.05)
    assert baselines["constant_velocity"] == pytest.approx([145.1, 602.5, 1810.3], abs=0.05)
    assert scores["mse@1.5s"] < 1200
    assert 75 < scores["spread_coverage"] < 85
