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


@given(st.lists(st.integers(-100, 100), min_size=1, max_size=8), st.integers(0, 200))
def test_no_labelling_earns_more_than_the_active_runs(gains, cost):
    def earnings(active):
        return np.dot(active, gains) - cost * np.abs(np.diff(active)).sum()

    found = np.zeros(len(gains))
    for _, start, stop in active_runs(np.array(gains)[:, None], cost):
        found[start:stop] = 1

    every = itertools.product([0, 1], repeat=len(gains))
    assert earnings(found) == max(map(earnings, every))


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


def test_in_a_trimmed_video_a_sure_bystander_ranks_below_an_unsure_actor_and_a_partner_does_not():
    maker = TrackTubes(["walk"])
    tracks = [Track(key, acting=acting, box=BOX) for key, acting in enumerate([0.6, 0.55, 0.3])]
    for index in range(5):
        maker.add(Frame(index, index / 30, None), tracks, np.array([[0.3], [0.9], [0.9]]))

    actor, partner, bystander = maker.tubes(True, lambda tracks: np.zeros((len(tracks), 0, 4)))

    assert partner.score > actor.score > bystander.score
    assert (actor.frame_scores > bystander.frame_scores).all()


def test_a_short_clip_is_named_by_its_newest_answer_and_a_long_one_by_all_of_it():
    walking, sitting = [0.9, 0.1], [0.1, 0.9]

    def answer(class_scores):
        return max(tubes_of(class_scores, True), key=lambda tube: tube.score).label

    assert answer([walking] * 20 + [sitting] * 10) == "sit"
    assert answer([walking] * 200 + [sitting] * 10) == "walk"
