from collections import Counter

import pytest

from foreact.evaluation import interval
from foreact.evaluation.clips import Clip, ClipAnswer, Truth, score


@pytest.mark.parametrize(
    ("percent", "count", "ends"), [(100, 1, (20.65, 100)), (50, 100, (40.38, 59.62))]
)
def test_the_interval_is_wilsons(percent, count, ends):
    found = interval(percent, count)

    assert (found["low"], found["high"]) == pytest.approx(ends, abs=0.01)


def test_classes_that_are_equally_common_share_the_prior():
    clips = [Clip(f"v{n}", 0, 1, action) for n, action in enumerate(["hop", "hop", "hop", "sit"])]
    truth = Truth(clips, ["hop", "run", "sit"], Counter(hop=2, run=1, sit=2))
    answers = [ClipAnswer(action, 0.5) for action in ("hop", "run", None, "sit")]

    found = score(answers, truth)

    assert found.scores["baselines"]["class_prior"]["accuracy"] == (75 + 25) / 2
    assert found.scores["per_class"]["accuracy"] == pytest.approx({"hop": 100 / 3, "sit": 100})
    assert found.confusion.counts == [[1, 1, 0, 1], [0, 0, 0, 0], [0, 0, 1, 0]]
    assert [case.verdict for case in found.cases] == ["right", "wrong", "missed", "right"]
