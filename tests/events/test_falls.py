import numpy as np

from foreact.core.detections import ActionScores
from foreact.core.frame import Frame
from foreact.events.falls import FallMonitor
from foreact.tracking.track import Track
from tests.support.walks import GREY

CLASSES = ["stand", "sit", "lie", "fall"]
UPRIGHT, LOW = np.array([300.0, 200, 380, 400]), np.array([300.0, 350, 500, 400])
FALL = [(2, 1, "stand", 0), (1, 1, "fall", 0), (3, 1, "lie", 0.9)]


def events(*spells):
    """A spell is its seconds, the id shown or None, the action, and the chance of having fallen."""
    monitor, found, index = FallMonitor(CLASSES), [], 0
    for seconds, who, action, fallen in spells:
        tracks = [Track(who, who)] if who else []
        for track in tracks:
            track.start_at(index / 10, UPRIGHT if action == "stand" else LOW)
        now = np.tile(np.equal(CLASSES, action).astype(float), (len(tracks), 1))
        scores = ActionScores(now, now, now, np.full(len(tracks), fallen))
        for _ in range(round(10 * seconds)):
            found += monitor.step(Frame(index, index / 10, GREY), tracks, scores)
            index += 1
    return [(event.kind, event.id, round(event.time)) for event in found]


def test_a_fall_is_one_event_then_down_after_30_seconds_then_up():
    found = events(
        *FALL, (1, 1, "lie", 0), (1, 1, "lie", 0.9), (52, 1, "lie", 0), (2, 1, "stand", 0)
    )

    assert found == [("fall", 1, 3), ("down", 1, 33), ("up", 1, 61)]


def test_whoever_gets_up_in_time_is_never_down_and_may_fall_again():
    found = events(*FALL, (40, 1, "stand", 0), *FALL)

    assert [kind for kind, *_ in found] == ["fall", "up", "fall"]


def test_sitting_up_on_the_floor_is_still_down():
    assert [kind for kind, *_ in events(*FALL, (40, 1, "sit", 0))] == ["fall", "down"]


def test_lying_down_on_purpose_raises_nothing():
    assert events((2, 1, "stand", 0), (2, 1, "sit", 0), (60, 1, "lie", 0)) == []


def test_a_new_id_on_the_floor_is_the_same_fall():
    found = events(*FALL, (2, None, "lie", 0), (2, 7, "lie", 0.9), (30, 7, "lie", 0))

    assert found == [("fall", 1, 3), ("down", 7, 33)]


def test_a_fall_out_of_sight_is_reported_and_a_walk_out_of_sight_is_not():
    assert events(*FALL[:2], (9, None, "lie", 0)) == [("fall", 1, 4)]
    assert events(FALL[0], (9, None, "stand", 0)) == []
