import gc
import shutil
import tracemalloc

import numpy as np
import polars as pl
import pytest

import foreact
from foreact.core.arrays import softmax
from foreact.core.errors import DataError, ModelError
from foreact.core.progress import QUIET
from foreact.data.dataset import Dataset
from foreact.data.features import FeatureInfo, FeatureStore
from foreact.steps.compact.config import CompactConfig
from foreact.steps.compact.predictor import CompactPredictor
from foreact.steps.compact.samples import concatenated, take_samples
from foreact.steps.compact.statistics import Statistics
from foreact.steps.config import StepsFacts
from foreact.steps.corpus import load_corpus
from tests.support.procedures import QUICK, RATE, WIDTH

both_presets = pytest.mark.parametrize("preset", QUICK)


def streamed(model, rows):
    stream = foreact.Stream(model)
    return [stream.step_features(row, place / RATE) for place, row in enumerate(rows)]


def shares(guesses):
    total = sum(guess.score for guess in guesses)
    return {guess.name: guess.score / total for guess in guesses}


@both_presets
def test_streamed_scores_are_the_evaluated_ones(trained, recipes, tmp_path, preset):
    data = shutil.copytree(recipes, tmp_path / "data")
    FeatureStore(data).write("tea8", np.load(data / "features/tea8.npy"), missing=[20, 21, 22])
    foreact.evaluate(data, trained(preset), out=tmp_path / "report")
    table = pl.read_csv(tmp_path / "report/predictions.csv").filter(video="tea8")

    results = {r.time: r for r in foreact.predict(data / "features/tea8.npy", trained(preset))}

    assert table["start"].n_unique() == 4
    for (start,), rows in table.group_by("start"):
        for column, guesses in (
            ("action", results[start - 1].next),
            ("goal", results[start - 1].goal),
        ):
            own = rows.drop_nulls(column)
            evaluated = dict(zip(own[column], softmax(own["score"].to_numpy()), strict=True))
            assert shares(guesses) == pytest.approx(evaluated, abs=1e-3)


def test_a_stream_has_the_features_that_training_had_from_thinned_rows(train, recipes):
    model = train(recipes, max_rate=2, steps=20)
    split = Dataset(recipes).split()
    line = load_corpus([(Dataset(recipes), split)], CompactConfig(), QUIET).val[0]
    statistics = Statistics.load(model.read("knowledge.npz"))
    samples = concatenated(
        take_samples([line.thinned(2)], statistics, 1, 0, np.random.default_rng())
    )

    part, foreseen = model.part("anticipator"), []
    predictor = CompactPredictor(part, part.facts(StepsFacts), None)
    for place, row in enumerate(line.read().rows):
        predictor.add(row, place / RATE)
        foreseen.append(predictor.logits()["action"])

    for place, cutoff in enumerate(line.cutoffs):
        features = (np.ascontiguousarray(kind[place : place + 1]) for kind in samples[:3])
        trained_on = model.graph("anticipator", None)(*features)[0][0]
        assert foreseen[cutoff] == pytest.approx(trained_on, abs=2e-3)


@both_presets
def test_later_rows_never_change_earlier_results(trained, recipes, preset):
    tea, coffee = (np.load(recipes / f"features/{name}8.npy") for name in ("tea", "coffee"))

    whole, spliced = (streamed(trained(preset), rows) for rows in (tea, [*tea[:30], *coffee[30:]]))

    assert spliced[:30] == whole[:30]
    assert spliced[30:] != whole[30:]


def test_it_says_the_current_step_and_is_ready_to_start_afresh(trained, recipes):
    results = streamed(trained("steps-compact"), np.load(recipes / "features/tea8.npy"))
    second, idle, last = results[RATE * 9 + 2], results[RATE * 12], results[-1]

    assert (second.now[0].name, second.next[0].name, second.goal[0].name) == ("a1", "a3", "tea")
    assert idle.now == last.now == ()
    assert last.next[0].name == last.plan[0].action == "a0"


@both_presets
def test_memory_does_not_grow_and_a_long_pause_ends(trained, recipes, preset):
    stream = foreact.Stream(trained(preset))
    rows = np.tile(np.load(recipes / "features/tea8.npy"), (4, 1))  # a cycle is 100 rows
    held = []
    tracemalloc.start()
    for place, row in enumerate(rows):
        stream.step_features(row, 1.7e9 + place / RATE)
        if place in (199, 399):
            gc.collect()
            # Only arrays' contents: NumPy's own caches take thousands of calls to fill.
            arrays = [tracemalloc.DomainFilter(True, np.lib.tracemalloc_domain)]
            traces = tracemalloc.take_snapshot().filter_traces(arrays).traces
            held.append(np.array([sum(trace.size for trace in traces), len(gc.get_objects())]))
    tracemalloc.stop()

    after = stream.step_features(rows[0], 1.8e9)

    assert (held[1] - held[0] < 150).all()  # bytes and objects, for 200 rows
    assert all(0 <= guess.score <= 1 for guess in after.next + after.goal)


@pytest.mark.parametrize(
    ("info", "message"),
    [
        (FeatureInfo(rate=RATE, encoder="candles"), r"from candles, but .* has lamps"),
        (FeatureInfo(rate=1, encoder="lamps"), r"1 rows a second, but .* has 4"),
    ],
)
def test_other_features_are_refused_by_name(trained, recipes, tmp_path, info, message):
    data = shutil.copytree(recipes, tmp_path / "data")
    FeatureStore(data).write_info(info)

    with pytest.raises(DataError, match=message):
        list(foreact.predict(data / "features/tea8.npy", trained("tempagg")))
    with pytest.raises(DataError, match=message):
        foreact.evaluate(data, trained("tempagg"))


def test_a_model_of_outside_features_refuses_video_and_wrong_rows(trained):
    model = trained("tempagg")

    with pytest.raises(ModelError, match="Run it on a feature file"):
        foreact.Stream(model).step(np.zeros((32, 32, 3), np.uint8), 0)
    with pytest.raises(DataError, match="reads 12 values from lamps"):
        foreact.Stream(model).step_features(np.zeros(5), 0)
    with pytest.raises(DataError, match="not finite"):
        foreact.Stream(model).step_features(np.full(WIDTH, np.nan), 0)
