import cv2
import numpy as np
import pytest

from foreact.tracking.tracker import Tracker
from tests.support.walks import GREY, painted, person, track_step

RED, BLUE = (200, 30, 30), (30, 30, 200)


def shown(tracks):
    return {track.id: track for track in tracks if track.id}


@pytest.mark.parametrize("rate", [7, 30, 60])
def test_two_who_cross_keep_their_ids_though_one_is_hidden(rate):
    tracker = Tracker()
    for time_s in np.arange(4 * rate) / rate:
        front, back = person(200 + 60 * time_s), person(440 - 60 * time_s)
        tracks = shown(track_step(tracker, time_s, [front, back][: 1 + (abs(time_s - 2) > 0.18)]))

        assert set(tracks) == {1, 2}
        assert tracks[1].box == pytest.approx(front, abs=0.1)
        assert tracks[2].box == pytest.approx(back, abs=3)


def test_looks_tell_apart_two_who_come_back_the_other_way_round():
    tracker = Tracker()
    for time_s in [*np.arange(0, 1, 0.1), 3.0]:
        boxes = [person(300), person(350)][:: 1 if time_s < 2 else -1]
        tracks = shown(track_step(tracker, time_s, boxes, painted(boxes, [RED, BLUE])))

    assert [tracks[1].boxes[-1].tolist(), tracks[2].boxes[-1].tolist()] == boxes


@pytest.mark.parametrize("rate", [7, 60])
@pytest.mark.parametrize(("away_s", "expected"), [(3, 1), (5, 2)])
def test_someone_is_waited_for_in_seconds_and_ids_are_never_reused(rate, away_s, expected):
    tracker = Tracker()
    for time_s in np.arange((1 + away_s) * rate) / rate:
        tracks = track_step(tracker, time_s, [person(300)] * int(time_s < 1))
        assert len(tracks) == (time_s < 1)

    assert list(shown(track_step(tracker, 1 + away_s, [person(300)]))) == [expected]


def test_a_long_gap_between_two_frames_ends_every_track():
    tracker = Tracker()
    track_step(tracker, 0, [person(300)])

    assert list(shown(track_step(tracker, 3600, [person(300)]))) == [2]


def test_sure_people_show_on_the_first_frame_and_unsure_ones_are_only_followed():
    rows = [[*person(100), 0.41], [*person(115), 0.5], [*person(300), 0.3], [*person(500), 0.1]]

    assert [track.id for track in track_step(Tracker(), 0, rows)] == [1, 2, None]


def test_a_brief_double_of_someone_is_never_shown():
    tracker = Tracker()
    for frame in range(30):
        double = [[*person(310, feet=260, height=60), 0.9]] * (10 <= frame < 16)
        tracks = track_step(tracker, frame / 10, [[*person(300), 0.9], *double])

        assert list(shown(tracks)) == [1]


def test_a_fading_box_is_followed_then_hidden_and_keeps_its_id():
    tracker = Tracker()
    scores = [0.9] * 5 + [0.15] * 15 + [0.9] * 5
    ids = [track_step(tracker, i / 10, [[*person(300), s]])[0].id for i, s in enumerate(scores)]

    assert (ids[6], ids[19], ids[-1]) == (1, None, 1)


def test_noisy_boxes_come_out_steadier():
    tracker, rng, errors = Tracker(), np.random.default_rng(0), []
    for time_s in np.arange(100) / 20:
        true, noise = np.array(person(100 + 60 * time_s)), rng.normal(0, 5, 4)
        (track,) = track_step(tracker, time_s, [true + noise])
        errors.append([np.abs(track.box - true).mean(), np.abs(noise).mean()])

    ours, given = np.mean(errors[20:], 0)
    assert ours < 0.7 * given


def test_a_jump_of_half_a_box_is_still_the_same_person():
    tracker = Tracker()
    for frame in range(20):
        box = person(300, feet=400 - 80 * (frame >= 10), height=200)

        assert list(shown(track_step(tracker, frame / 30, [box]))) == [1]


def test_ids_and_histories_follow_a_change_of_the_pictures_size():
    tracker, small = Tracker(), cv2.resize(GREY, None, fx=0.5, fy=0.5)
    for frame in range(5):
        track_step(tracker, frame / 10, [person(500)])
    half = np.array(person(500)) / 2

    (track,) = track_step(tracker, 0.5, [half], small)

    assert track.id == 1
    assert np.allclose(track.boxes, half)


def test_a_crowd_of_100_keeps_its_ids():
    tracker = Tracker()
    places = [(20 + 28 * column, 80 + 90 * row) for row in range(5) for column in range(20)]
    for frame in range(10):
        boxes = [person(x + 2 * frame, feet, 50) for x, feet in places]
        tracks = track_step(tracker, frame / 10, boxes)

    assert [(track.id, track.boxes[-1].tolist()) for track in tracks] == list(enumerate(boxes, 1))


def test_boxes_without_area_or_outside_the_picture_do_no_harm():
    tracker, odd = Tracker(), [[5, 5, 5, 5], [-90, -90, -10, -10], [700, 500, 800, 900]]
    for frame in range(4):
        tracks = track_step(tracker, frame / 10, odd)

    assert list(shown(tracks)) == [1, 2, 3]


def test_a_change_of_light_loses_no_one():
    tracker = Tracker()
    for frame in range(10):
        image = painted([person(300)], [RED if frame < 5 else (250, 250, 250)])

        assert list(shown(track_step(tracker, frame / 10, [person(300)], image))) == [1]


def test_of_two_tracks_left_on_one_person_one_soon_ends():
    tracker, counts = Tracker(), []
    for frame in range(70):
        tracks = track_step(tracker, frame / 10, [person(300), person(304)][: 1 + (frame < 50)])
        counts.append(len(shown(tracks)))

    assert (set(counts[:50]), set(counts[61:])) == ({2}, {1})


def test_someone_who_walks_out_is_not_drawn_past_the_pictures_edge():
    tracker, rng = Tracker(), np.random.default_rng(0)
    for step in range(32):
        seen = np.minimum(person(350 + 9 * step) + rng.normal(0, 4, 4), 640)
        (track,) = track_step(tracker, step / 10, [seen])

        assert track.box[2] <= 640
