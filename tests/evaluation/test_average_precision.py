import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreact.evaluation.tubes.average_precision import (
    Scene,
    average_precision,
    box_ap,
    survivors,
    video_ap,
)
from foreact.evaluation.tubes.table import TubeTable, meetings, tube_iou
from tests.support.oracles import Oracle
from tests.support.tubes import sliding


@pytest.fixture(scope="module", params=["trimmed", "untrimmed", "edge_cases"])
def oracle(shared, request):
    return Oracle(shared, request.param)


def assert_agrees(score, expected):
    """`score(threshold, envelope)` gives each class's AP."""
    for threshold, entry in expected.items():
        steps = np.arange(50, 100, 5) / 100 if ":" in threshold else [float(threshold)]
        for suffix, envelope in (("", False), ("_envelope", True)):
            per_class = score(steps, envelope).mean(0)
            assert per_class == pytest.approx(entry[f"per_class{suffix}"], abs=1e-5), threshold
            assert per_class.mean() == pytest.approx(entry[f"mean{suffix}"], abs=1e-5)


@pytest.mark.parametrize("key", ["frame_ap", "video_ap", "video_ap_without_nms"])
def test_ap_is_the_reference_evaluators(oracle, key):
    guesses, truth = oracle.table("pred_tubes"), oracle.table("gt_tubes")
    if key == "frame_ap":
        guesses, truth = oracle.detections(), truth.detections()
    measure, classes = video_ap if key == "video_ap" else average_precision, len(oracle.classes)

    assert_agrees(
        lambda ious, envelope: measure(guesses, truth, classes, ious, envelope=envelope),
        oracle.expected[key],
    )


def test_suppression_and_overlap_are_the_reference_evaluators(oracle):
    guesses, truth = oracle.table("pred_tubes"), oracle.table("gt_tubes")
    ours, theirs, overlaps = np.array(oracle.expected["tube_iou"]).T

    assert np.flatnonzero(survivors(guesses)).tolist() == sorted(oracle.expected["kept_after_nms"])
    found = tube_iou(guesses[ours.astype(int)], truth[theirs.astype(int)])
    assert found == pytest.approx(overlaps, abs=1e-5)


@pytest.mark.parametrize("name", ["trimmed", "untrimmed"])
@pytest.mark.parametrize(
    ("key", "cut"), [("observed", TubeTable.before), ("future", TubeTable.since)]
)
def test_cut_tubes_score_as_the_reference_evaluators(shared, name, key, cut):
    oracle = Oracle(shared, name)
    whole = oracle.table("pred_tubes"), oracle.table("gt_tubes")
    for share, entry in oracle.expected[f"video_ap_{key}"].items():
        parts = [cut(table, -(-int(share) * oracle.lengths // 100)) for table in whole]

        def score(ious, envelope, parts=parts):
            return video_ap(*parts, len(oracle.classes), ious, envelope=envelope)

        assert_agrees(score, {"0.5": entry})


tables = st.lists(
    st.lists(
        st.builds(sliding, st.sampled_from("ab"), st.integers(0, 6), st.integers(1, 4)), max_size=5
    ),
    max_size=3,
).map(lambda videos: TubeTable.of_tubes(videos, "ab"))


@given(tables, tables)
def test_meetings_are_exactly_the_pairs_that_share_a_frame(a, b):
    def meet(a, i, b, j):
        alike = (a.videos[i], a.labels[i]) == (b.videos[j], b.labels[j])
        return alike and a.starts[i] < b.stops[j] and b.starts[j] < a.stops[i]

    across = [(i, j) for i in range(len(a)) for j in range(len(b)) if meet(a, i, b, j)]
    within = [(i, j) for i, j in itertools.combinations(range(len(a)), 2) if meet(a, i, a, j)]

    assert sorted(zip(*meetings(a, b), strict=True)) == across
    assert sorted(map(tuple, np.sort(meetings(a), axis=0).T)) == within


def test_a_guess_on_an_ignored_box_is_neither_right_nor_wrong():
    hard, plain, nothing = [0, 0, 10, 10], [20, 0, 30, 10], [40, 0, 50, 10]
    truth, ignore = np.array([hard, plain], float), np.array([True, False])

    def ap(first):
        return box_ap([Scene(np.array([first, plain], float), np.array([0.9, 0.5]), truth, ignore)])

    assert ap(hard) == 1
    assert ap(nothing) == 0.25
    assert box_ap([]) == 0
