"""The default model on real video that it did not learn from."""

import subprocess

import cv2
import numpy as np
import pytest

import foreact
from foreact.video.pictures import shrink_to
from tests.support.videos import street

ROOM = "clips/one-by-one-person-detection.mp4"


@pytest.fixture
def watch(shared, tmp_path):
    def results(video, filters, *, start_s=0, **options):
        source = ["-ss", str(start_s), "-i", shared / "data" / video]
        ending = ["-vf", filters, "-an", "-preset", "ultrafast", "-crf", "18", tmp_path / "in.mp4"]
        subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-y", *source, *ending], check=True)
        return list(foreact.predict(tmp_path / "in.mp4", **options))

    return results


def ids(results):
    return {actor.id for result in results for actor in result.actors}


def events(results):
    return [(event.kind, event.time) for result in results for event in result.events]


def test_people_in_the_sample_walk_and_will_walk_on():
    stream = foreact.Stream()
    results = [stream.step(image, index / 10) for index, image in enumerate(street(50))]
    actors = [actor for result in results[10:] for actor in result.actors]

    assert np.mean([actor.action in ("walk", "stand") for actor in actors]) > 0.85
    assert np.mean([actor.next[0].name in ("walk", "stand") for actor in actors]) > 0.85
    assert events(results) == []


def test_a_fallen_man_is_reported_once_and_never_leaves(watch):
    held = "fps=10,tpad=stop_mode=clone:stop_duration=32"
    results = watch("everyday/urfall/videos/fall-05.mp4", held, zones="room=0,0,320,240")

    (_, fall_s), (_, down_s) = events(results)[1:]
    assert [kind for kind, _ in events(results)] == ["entry", "fall", "down"]
    assert 3 < fall_s < 7
    assert down_s == pytest.approx(fall_s + 30, abs=0.2)
    assert all(1 in ids([result]) for result in results)
    assert [actor.action for actor in results[-1].actors] == ["lie"]


def test_most_falls_are_caught(watch):
    held = "fps=10,tpad=stop_mode=clone:stop_duration=2"
    runs = [watch(f"everyday/urfall/videos/fall-{n:02}.mp4", held) for n in range(1, 31, 5)]

    assert sum([kind for kind, _ in events(results)] == ["fall"] for results in runs) >= 5


def test_an_office_chair_is_nobody(watch):
    assert ids(watch("everyday/urfall/videos/fall-01.mp4", "trim=0:2,fps=10,scale=640:480")) == {1}


def test_someone_who_fills_the_picture_has_one_whole_box(watch):
    results = watch(ROOM, "trim=0:3,crop=448:432:320:0", start_s=96)

    assert ids(results) == {1}
    assert all(result.actors[0].box[3] > 370 for result in results)


def test_visitors_who_walk_out_leave_no_ghost(watch):
    results = watch(ROOM, "trim=0:22,fps=5,scale=384:216")

    assert ids(results)
    assert not results[-1].actors
    assert events(results) == []


def test_another_person_after_a_jump_cut_gets_another_id(watch):
    cut = "select='between(t,0,2)+between(t,70,72)',setpts=N/10/TB,scale=512:288"
    results = watch(ROOM, cut, start_s=30)

    assert (ids(results[:20]), ids(results[22:])) == ({1}, {2})


def test_small_people_are_found_in_a_large_picture():
    stream, canvas = foreact.Stream(), np.full((1440, 2560, 3), 120, np.uint8)
    for index, image in enumerate(street(6)):
        canvas[500:860, 900:1380] = cv2.resize(image, (480, 360))
        assert len(stream.step(canvas, index / 10).actors) >= 3


def test_an_empty_room_is_seldom_searched_and_whoever_enters_is_found_at_once(monkeypatch):
    stream, rng, searches = foreact.Stream(), np.random.default_rng(0), []
    monkeypatch.setattr(
        "foreact.detection.compact.detector.shrink_to",
        lambda image, side: searches.append(side) or shrink_to(image, side),
    )
    (busy,) = street(1)
    for index in range(35):
        stream.step(rng.normal(120, 4, busy.shape).astype(np.uint8), index / 10)

    assert len(searches) <= 5
    assert stream.step(busy, 3.5).actors
