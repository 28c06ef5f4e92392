import numpy as np
import pytest

import foreact
from foreact.evaluation import interval
from foreact.evaluation.measures import measure
from foreact.evaluation.resampling import interval_of, paired_interval, resampled_mean
from foreact.evaluation.summary import headline
from foreact.evaluation.tubes.average_precision import average_precision, weighted_map
from foreact.evaluation.tubes.table import TubeTable
from tests.support.tubes import sliding, write_dataset, write_tubes


def boxes(rng, count, videos):
    left = rng.integers(3, size=(count, 1)) * 30.0 * np.array([1, 0, 1, 0])
    where = rng.integers(videos, size=count), rng.integers(12, size=count)
    labels = rng.integers(2, size=count)
    return TubeTable.of_boxes(*where, left + np.array([0, 0, 20, 20]), rng.random(count), labels)


@pytest.mark.parametrize("envelope", [False, True])
@pytest.mark.parametrize(("count", "within"), [(200, 1e-9), (4000, 0.005)])
def test_leaving_videos_out_by_weight_gives_the_map_of_the_rest(envelope, count, within):
    rng, videos = np.random.default_rng(count), count // 50
    guesses, truth = boxes(rng, count, videos), boxes(rng, count // 2, videos)
    kept = np.array([np.ones(videos, bool), np.arange(videos) % 2 == 0])

    found = weighted_map(guesses, truth, [0.5], kept.astype(float), envelope=envelope)

    for mean, own in zip(found[0], kept, strict=True):
        rest = guesses[own[guesses.videos]], truth[own[truth.videos]]
        exact = average_precision(*rest, 2, [0.5], envelope=envelope).mean()
        assert mean == pytest.approx(exact, abs=within)
        assert exact > 0.05


def test_independent_answers_get_wilsons_interval_and_repeated_ones_no_narrower():
    right = 100 * (np.arange(200) < 140)
    apart = interval_of(resampled_mean(np.arange(200), right))
    repeated = interval_of(resampled_mean(np.arange(200).repeat(10), right.repeat(10)))

    assert apart == pytest.approx(interval(70, 200), abs=1)
    assert repeated == apart | {"count": 2000}


def test_too_few_answers_or_other_videos_give_no_interval():
    one, other = (resampled_mean(np.arange(8) + shift, np.arange(8)) for shift in (0, 1))

    assert interval_of(resampled_mean([0, 1, 2], [0, 100, 100])) is None
    assert paired_interval(one, other) is None
    assert paired_interval(one, one) == {"count": 8, "low": 0, "high": 0}


def test_every_measure_of_tubes_has_a_meaning_and_lies_within_its_interval(tmp_path):
    truth = [(f"v{n}", sliding(["run", "sit"][n % 2], 0, 10)) for n in range(20)]
    guesses = [
        (video, sliding(tube.label if n % 5 else "run", 0, 10, score=n / 20, x=10 + n % 9))
        for n, (video, tube) in enumerate(truth)
    ]
    path = write_tubes(tmp_path / "predictions.csv", guesses)

    scores = foreact.evaluate(write_dataset(tmp_path / "data", truth), predictions=path)

    assert scores["main"] == "video_map@0.5"
    assert len(headline(scores)) == 7
    for key, value in headline(scores).items():
        assert measure(key).meaning
        assert scores["intervals"][key]["low"] < value < scores["intervals"][key]["high"]
        assert scores["intervals"][key]["count"] == 20
