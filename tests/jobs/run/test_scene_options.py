import csv
import itertools
import json
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest

import foreact
from foreact.core.ground import Ground
from foreact.report.run_folder import read_results
from foreact.video.files import open_video
from tests.core.test_scene import FLOOR
from tests.support.videos import street, write_video
from tests.support.walks import GREY, person, watch


@pytest.fixture(scope="module")
def room(shared):
    """An empty room, and 16 s of a man who stands in it, at 10 frames a second."""
    frames = open_video(shared / "data/clips/one-by-one-person-detection.mp4")
    images = [
        cv2.resize(f.image, (512, 288), interpolation=cv2.INTER_AREA)
        for f in itertools.islice(frames, 410)
    ]
    return images[0], images[250:]


def counts(images, **options):
    stream = foreact.Stream(**options)
    return [len(stream.step(image, index / 10).actors) for index, image in enumerate(images)]


def test_a_mask_hides_a_poster(room):
    image = room[0].copy()
    image[20:153, 130:203] = cv2.resize(room[1][50][:266, 233:380], (73, 133))

    assert any(counts([image] * 10))
    assert not any(counts([image] * 10, masks="125,15,210,160"))


def test_a_mask_hides_a_reflection(room):
    above = [image[:253] for image in room[1][30:45]]
    images = [np.vstack([a, cv2.GaussianBlur(a[::-1] // 5 * 4, (0, 0), 1.3)]) for a in above]

    assert counts(images, masks="0,253,512,506") == [1] * 15


def test_rotating_rights_a_sideways_camera(room):
    sideways = [np.rot90(image, -1) for image in room[1][10:20]]

    assert counts(sideways, rotate=270) == [1] * 10


def test_a_man_who_stands_on_a_border_is_in_one_zone_at_a_time(room):
    events, zones = [], ["right=307,150,500,288", "left=100,150,307,288"]
    stream = foreact.Stream("motion", zones=zones, on_event=events.append)

    results = [stream.step(image, index / 10) for index, image in enumerate(room[1])]

    assert {sum(o.inside for o in r.actors[0].zones.values()) for r in results} == {1}
    assert sum((event.kind, event.zone) == ("entry", "left") for event in events) <= 1


def test_nobody_is_reported_in_a_mask_and_whoever_comes_out_keeps_their_id():
    results = watch(
        lambda t: [person(200 + 50 * t), person(90)], 4, masks=["280,0,320,480", "0,0,99,480"]
    )

    actors = [actor for result in results for actor in result.actors]
    assert {actor.id for actor in actors} == {1}
    assert 30 <= len(actors) <= 33
    assert not any(280 <= (actor.box[0] + actor.box[2]) / 2 <= 320 for actor in actors)


def test_the_ground_gives_places_and_speeds_also_when_the_picture_shrinks():
    ground, stream, actors = Ground.of(FLOOR), foreact.Stream(ground=FLOOR), []

    for time_s in np.arange(30) / 10:
        x, y = ground.to_pixels(np.array([1 + 0.6 * time_s, 1 + 0.8 * time_s]))
        step = 1 if time_s < 2 else 2
        box = np.divide(person(x, y, 0.4 * y), step)
        actors += stream.step(GREY[::step, ::step], time_s, [box]).actors

    assert actors[0].to_dict()["speed"] is None
    assert actors[0].ground == pytest.approx((1, 1), abs=0.01)
    assert actors[-1].ground == pytest.approx((2.74, 3.32), abs=0.05)
    assert [actor.speed for actor in actors[10:]] == pytest.approx([1] * 20, abs=0.05)
    assert "ground" not in watch(lambda t: [person(99)], 0)[0].actors[0].to_dict()


def test_the_command_takes_all_four_and_exports_boxes_for_the_unturned_source(cli, tmp_path):
    images = street(12)
    height, width = images[0].shape[:2]
    video = write_video(tmp_path / "side.mp4", [np.rot90(image).copy() for image in images], 10)
    boxes = tmp_path / "boxes.csv"
    rows = (f"{n},{100 + 10 * n},150,{140 + 10 * n},250\n{n},0,0,40,80\n" for n in range(12))
    boxes.write_text("frame,x1,y1,x2,y2\n" + "".join(rows))
    ground = [word for pair in FLOOR for word in ("--ground", pair)]

    cli(
        *("run", video, "--out", tmp_path / "out", "--detections", boxes, "--rotate", "-270"),
        *("--line", "gate=155,300,155,200", "--mask", "-5,0,50,90", *ground),
    )

    out = tmp_path / "out"
    assert json.loads((out / "run.json").read_text())["size"] == [width, height]
    assert next(iter(open_video(out / "annotated.mp4"))).size == (width, height)
    assert all(len(r.actors) == 1 and r.actors[0].ground for r in read_results(out))
    (row,) = csv.DictReader((out / "events.csv").read_text().splitlines())
    assert [row[k] for k in ("kind", "line", "direction", "frame")] == [
        "cross",
        "gate",
        "forward",
        "4",
    ]
    exported = ElementTree.parse(out / "labels.cvat.xml")
    assert exported.findtext(".//original_size/width") == str(height)
    corners = [float(exported.find(".//box").get(k)) for k in ("xtl", "ytl", "xbr", "ybr")]
    assert corners == [150, width - 140, 250, width - 100]
