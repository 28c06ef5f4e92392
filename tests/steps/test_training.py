import re
import shutil

import numpy as np
import pytest

import foreact
from foreact.core.errors import DataError
from foreact.core.progress import QUIET
from foreact.data.dataset import Dataset
from foreact.data.features import FeatureInfo, FeatureStore
from foreact.steps.corpus import load_corpus
from foreact.steps.tempagg.config import TempAggConfig
from foreact.steps.tempagg.training import TempAggTask
from tests.support.procedures import (
    QUICK,
    RECIPES,
    write_procedure,
    write_random_steps,
    write_recipes,
)

both_presets = pytest.mark.parametrize("preset", QUICK)


@both_presets
def test_a_cue_helps_before_the_gap_and_not_inside_it(train, tmp_path, preset):
    # Rows are a quarter of a second apart. The one at exactly -1 s is the last that is allowed.
    before = write_random_steps(tmp_path / "before", shown=(-1, -0.75))
    inside = write_random_steps(tmp_path / "inside", shown=(-0.75, 0))

    allowed, forbidden = (
        foreact.evaluate(data, train(data, preset=preset))["action_top1"]
        for data in (before, inside)
    )

    assert allowed > 90
    assert forbidden < 38  # chance is 25, with a standard error of 4.3


@both_presets
def test_the_order_of_a_recipe_is_learnt(trained, recipes, preset):
    scores = foreact.evaluate(recipes, trained(preset))

    # The second step is a toss of a coin, and the goal is not known until it has been seen.
    assert scores["action_top1"] >= 75
    assert min(scores[f"{kind}_top1"] for kind in ("verb", "noun", "goal2")) >= 75
    assert scores["goal_top1"] > 60
    assert scores["baselines"]["class_prior"]["action_top1"] == 25
    assert scores["baselines"]["successor_from_true_labels"]["action_top1"] >= 62.5


@both_presets
def test_a_batch_of_one_trains_when_some_goals_are_unlabelled(train, tmp_path, preset):
    videos = {f"v{n}": ("tea" if n == 1 else None, RECIPES["tea"], None) for n in range(6)}
    data = write_procedure(tmp_path / "data", videos, columns=["goal"])
    (data / "splits.csv").write_text("video,one\nv0,test\nv1,train\nv2,train\nv3,val\n")
    short = {"steps": 12} if preset == "steps-compact" else {"epochs": 2}

    curve = train(data, preset=preset, batch=1, **short).manifest.parts["anticipator"].curve

    assert np.isfinite([value for point in curve for value in point.values()]).all()


def test_one_long_video_of_repeated_cycles_is_enough(train, tmp_path):
    data = write_procedure(tmp_path / "data", {"shift": (None, [0, 1, 2, 1, 3] * 16, None)})

    scores = foreact.evaluate(data, train(data, steps=300))

    assert scores["action_top1"] >= 90
    assert "goal_top1" not in scores
    assert scores["samples"] < 25


def test_goals_may_follow_one_another_in_a_stream(trained, tmp_path):
    data = write_procedure(tmp_path, {"both": (None, RECIPES["tea"] + RECIPES["coffee"], None)})

    results = list(foreact.predict(data / "features/both.npy", trained("steps-compact")))

    assert [results[4 * time_s].goal[0].name for time_s in (17, 37)] == ["tea", "coffee"]


def test_the_rate_drops_after_nine_of_fifteen_epochs(recipes):
    config = TempAggConfig(latent=2, hidden=2, batch=10)
    corpus = load_corpus([(Dataset(recipes), Dataset(recipes).split())], config, QUIET)

    task = TempAggTask(corpus, config, 0)

    assert task.schedule.steps == 15 * 4  # 48 samples, less the partial batch
    assert [task.rate_factor(step) for step in (35, 36)] == [1, 0.1]


def past_the_end(data):
    with (data / "segments.csv").open("a") as file:
        file.write("tea0,20,31,a0\n")
    return "segments.csv:74: 'a0' ends at 31 s, but tea0 lasts 25 s"


def without_a_file(data):
    (data / "features/tea1.npy").unlink()
    return "segments.csv:6: tea1 has no features"


def too_narrow(data):
    FeatureStore(data).write("tea1", np.zeros((100, 5)))
    return "tea1.npy: row 0 has 5 values, but the first video's rows have 12"


def not_finite(data):
    rows = np.load(data / "features/tea1.npy")
    rows[17, 3] = np.inf
    FeatureStore(data).write("tea1", rows)
    return "tea1.npy: row 17 holds a value that is not finite"


def too_many_actions(data):
    with (data / "segments.csv").open("a") as file:
        file.writelines(f"tea0,1,2,b{number}\n" for number in range(1496))
    return "1501 different actions, and steps-compact takes up to 1500"


def without_times(data):
    (data / "features.json").unlink()
    return "features.json: no such file"


def without_features(data):
    (data / "features.json").unlink()
    shutil.rmtree(data / "features")
    return "has neither videos nor features"


@pytest.mark.parametrize(
    "spoil",
    [
        too_many_actions,
        past_the_end,
        without_a_file,
        too_narrow,
        not_finite,
        without_times,
        without_features,
    ],
)
def test_bad_data_is_named_and_leaves_nothing_behind(train, tmp_path, spoil):
    data = write_recipes(tmp_path / "data", columns=())

    with pytest.raises(DataError, match=re.escape(spoil(data))):
        train(data)

    assert [path.name for path in tmp_path.iterdir()] == ["data"]


def test_data_sets_of_two_encoders_do_not_mix(train, recipes, tmp_path):
    other = write_recipes(tmp_path / "other")
    FeatureStore(other).write_info(FeatureInfo(rate=4, encoder="candles"))

    with pytest.raises(DataError, match=r"from candles.*lamps"):
        train(recipes, other)


def test_later_goal_levels_can_be_left_out(train, recipes):
    scores = foreact.evaluate(recipes, train(recipes, levels=1, steps=5))

    assert [key for key in scores if key.startswith("goal")] == ["goal_top1"]


def test_actions_that_differ_only_in_case_are_named(tmp_path, caplog):
    data = write_recipes(tmp_path, columns=())
    with (data / "segments.csv").open("a") as file:
        file.write("tea0,22,23,A0\n")

    load_corpus([(Dataset(data), Dataset(data).split())], TempAggConfig(), QUIET)

    assert "'A0' and 'a0' are two classes" in caplog.text
