"""A drawn room, a detector that finds only those who stand, and a pose network with one opinion."""

import cv2
import numpy as np
import pytest

from foreact.tracking.tracker import Tracker
from tests.support.walks import person, track_step

ROOM = cv2.resize(np.random.default_rng(0).integers(110, 190, (24, 32, 3), np.uint8), (640, 480))
COAT, WOOD = (30, 40, 120), (90, 50, 20)
LYING = [300, 350, 500, 400]


def room(*things, light=1.0):
    image = ROOM.copy()
    for box, colour in things:
        x1, y1, x2, y2 = map(int, box)
        cv2.rectangle(image, (x1, y1), (x2, y2), colour, -1)
    return (image * light).astype(np.uint8)


def walker(time_s):
    return person(100 + 100 * time_s, 400, 200)


def after_a_walk(later, seconds, opinion=0.9):
    """The shown boxes by id on each frame of `later(time_s)`, in which nobody is detected."""
    tracker = Tracker(lambda _, tracks, __: dict.fromkeys(tracks, (np.zeros((17, 3)), opinion)))
    for time_s in np.arange(25) / 10:
        track_step(tracker, time_s, [walker(time_s)], room((walker(time_s), COAT)))
    steps = (track_step(tracker, 2.5 + t, [], later(t)) for t in np.arange(10 * seconds) / 10)
    return [{track.id: track.box for track in tracks if track.id} for tracks in steps]


def falling(time_s):
    return walker(2.4) + min(time_s / 0.7, 1) * (np.array(LYING) - walker(2.4))


@pytest.mark.parametrize("light", [1.0, 0.6])
def test_someone_on_the_floor_keeps_their_id_for_as_long_as_they_lie_there(light):
    shown = after_a_walk(lambda t: room((falling(t), COAT), light=light if t > 5 else 1), 45)

    assert all(list(boxes) == [1] for boxes in shown)
    assert shown[-1][1] == pytest.approx(LYING, abs=10)


@pytest.mark.parametrize(
    "later",
    [
        lambda t: room(),
        lambda t: room(light=0.6),
        lambda t: room(([310, 300, 390, 400], WOOD)),
        lambda t: np.roll(room(), 40, 1),
    ],
    ids=["nothing", "the light goes down", "a chair was moved", "the camera was knocked"],
)
def test_whoever_goes_leaves_no_ghost(later):
    assert not any(after_a_walk(later, 3)[3:])


def test_whoever_is_carried_off_the_floor_leaves_no_ghost():
    shown = after_a_walk(lambda t: room((falling(t), COAT)) if t < 10 else room(), 12)

    assert shown[99]
    assert not any(shown[103:])
