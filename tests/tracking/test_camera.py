import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreact.core.frame import Frame
from foreact.stream import Stream
from foreact.tracking.camera import Camera, Change
from foreact.tracking.tracker import Tracker
from tests.support.videos import street
from tests.support.walks import person, track_step

(STREET,) = street(1)
RED, BLUE = (200, 30, 30), (30, 30, 200)


def moved(image, across, down=0.0, zoom=1.0):
    matrix = np.array([[zoom, 0, across], [0, zoom, down]], float)
    return cv2.warpAffine(image, matrix, image.shape[1::-1], borderMode=cv2.BORDER_REFLECT)


def grey(image):
    return np.repeat(image.mean(2, keepdims=True), 3, 2).astype(np.uint8)


def dressed(image, box, colour):
    x1, y1, x2, y2 = map(int, box)
    return cv2.rectangle(image.copy(), (x1, y1), (x2, y2), colour, -1)


def changes(images):
    camera = Camera()
    return [camera.step(Frame(i, i / 10, image), []) for i, image in enumerate(images)]


def ids(tracks):
    return [track.id for track in tracks if track.id]


def test_people_who_walk_are_no_camera_motion():
    assert set(changes(street(40))) == {Change()}


@given(st.floats(8, 60), st.floats(-30, 30), st.floats(0.97, 1.03))
def test_a_move_is_measured(across, down, zoom):
    change = changes([STREET, moved(STREET, across, down, zoom)])[1]

    point = np.array([400.0, 300])
    assert change.motion.points(point) == pytest.approx(zoom * point + [across, down], abs=2.5)
    assert change.upset is None


@pytest.mark.parametrize(
    ("later", "upset"),
    [(grey(STREET), "light"), (STREET // 3, "light"), (STREET[::-1, ::-1].copy(), "cut")],
)
def test_light_is_told_from_a_cut_also_through_a_blackout(later, upset):
    assert changes([STREET, later])[-1] == Change(upset=upset)
    assert changes([STREET, STREET * 0, later])[-1] == Change(upset=upset)


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (900, 2), (20, 20)])
def test_pictures_of_odd_shapes_do_no_harm(shape):
    images = np.random.default_rng(0).integers(256, size=(3, *shape, 3), dtype=np.uint8)

    assert all(change.motion is None or abs(change.motion.factor) > 0 for change in changes(images))


def test_a_pan_keeps_ids_and_is_not_forecast_as_walking():
    stream = Stream()
    for frame in range(26):
        across = 30 * np.clip(frame - 20, 0, 4)
        boxes = [person(x + across, height=50) for x in (200, 230, 260)]
        actors = stream.step(moved(STREET, across), frame / 10, boxes).actors

        assert [actor.id for actor in actors] == [1, 2, 3]
        assert np.array([actor.future[-1].box for actor in actors]) == pytest.approx(
            np.array(boxes), abs=12
        )


def test_night_mode_keeps_the_id_of_someone_who_was_hidden_meanwhile():
    tracker, day = Tracker(), dressed(STREET, person(300), RED)
    for frame in range(20):
        hidden = 8 <= frame < 14
        tracks = track_step(
            tracker, frame / 10, [person(300)] * (not hidden), day if frame < 10 else grey(day)
        )

    assert ids(tracks) == [1]


@pytest.mark.parametrize("room", [STREET, STREET[::-1, ::-1].copy()])
@pytest.mark.parametrize(("clothes", "expected"), [(RED, 1), (BLUE, 2)])
def test_after_a_cut_only_the_same_looks_keep_an_id(room, clothes, expected):
    tracker, box = Tracker(), person(300)
    before, after = dressed(STREET, box, RED), dressed(room, box, clothes)
    for frame in range(22):
        tracks = track_step(tracker, frame / 10, [box], before if frame < 20 else after)

    assert ids(tracks) == [expected]


@pytest.mark.parametrize("period_s", [1, 5, 20])
def test_slow_snapshots_keep_an_id(period_s):
    tracker = Tracker()

    assert [ids(track_step(tracker, i * period_s, [person(300)])) for i in range(4)] == [[1]] * 4
