import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreact.core.frame import Frame
from foreact.tracking.track import Track
from foreact.tubes.runs import active_runs
from foreact.tubes.track_tubes import TrackTubes

BOX = np.array([10.0, 10, 30, 50])


def tubes_of(class_scores, trimmed):
    """One person who moves a pixel a frame, and is unseen where the scores are None."""
    maker, track = TrackTubes(["walk", "sit"]), Track(0, acting=1.0)
    for index, scores in enumerate(class_scores):
        track.box = BOX + index
        seen = [] if scores is None else [scores]
        maker.add(Frame(index, index / 30, None), [track] * len(seen), np.array(seen))
    return maker.tubes(trimmed, lambda tracks: np.full((len(tracks), 3, 4), 99.0))


@given(st.lists(st.floats(-1, 1), min_size=1, max_size=8), st.floats(0, 2))
def test_no_labelling_earns_more_than_the_active_runs(gains, cost):
    def earnings(active):
        return np.dot(active, gains) - cost * np.abs(np.diff(active)).sum()

    found = np.zeros(len(gains))
    for _, start, stop in active_runs(np.array(gains)[:, None], cost):
        found[start:stop] = 1

    every = itertools.product([0, 1], repeat=len(gains))
    assert earnings(found) == pytest.approx(max(map(earnings, every)), abs=1e-9)


def test_an_action_runs_through_flicker_and_only_the_present_one_has_a_future():
    walking, sitting = [0.9, 0.05], [0.05, 0.9]

    walk, sit = tubes_of([walking] * 20 + [sitting, None] + [walking] * 18 + [sitting] * 20, False)

    assert [(t.label, t.start, t.stop) for t in (walk, sit)] == [("walk", 0, 40), ("sit", 40, 60)]
    assert walk.boxes[21] == pytest.approx(BOX + 21)
    assert np.isnan(walk.frame_scores[21])
    assert (len(walk.future), len(sit.future)) == (0, 3)


def test_in_a_trimmed_video_someone_seen_briefly_spans_it_and_ranks_low():
    (brief,) = tubes_of([None] * 5 + [[0.8, 0]] * 5 + [None] * 10, True)
    (whole,) = tubes_of([[0.8, 0]] * 20, True)

    assert (brief.start, brief.stop) == (0, 20)
    assert brief.score < whole.score / 2
    assert brief.future == pytest.approx(np.tile(BOX + 9, (3, 1)))
