"""One scene, labelled in every format that can express it, is one data set."""

import shutil

import pytest

from tests.support import labels as scene
from tests.support.labels import BOXES, SEGMENTS


@pytest.mark.parametrize("name", scene.WITH_BOXES)
def test_boxes_with_actions(write, imported, name):
    made = imported(write(name, scene.WITH_BOXES[name]))

    assert (made.boxes, made.dropped) == (BOXES, {})
    assert made.data.facts("kitchen").model_dump(exclude_none=True) == {
        "rate": 10,
        "frames": 30,
        "size": (160, 100),
    }


@pytest.mark.parametrize("name", scene.WITH_SEGMENTS)
def test_segments(write, imported, name):
    made = imported(write(name, scene.WITH_SEGMENTS[name]))
    assert (made.segments, made.dropped) == (SEGMENTS, {})


def test_workbooks(tmp_path, imported):
    boxes = scene.workbook(tmp_path / "b.xlsx", [scene.BOX_HEADER, *BOXES])
    segments = scene.workbook(tmp_path / "s.xlsx", [scene.SEGMENT_HEADER, *SEGMENTS])
    made = imported(boxes, segments)
    assert (made.boxes, made.segments) == (BOXES, SEGMENTS)


def test_mot_has_no_actions(write, imported):
    made = imported(write("kitchen/gt/gt.txt", scene.MOT))
    assert made.boxes == [(*row[:6], "person", row[7]) for row in BOXES]


def test_ava_has_one_frame_a_second(write, imported):
    write("names.pbtxt", scene.AVA_NAMES)
    made = imported(write("ava.csv", scene.AVA))

    assert made.boxes == [row for row in BOXES if row[1] % 10 == 0]
    assert made.data.labelled_frames("kitchen").tolist() == [0, 10, 20]


def test_timelines_and_coin_have_no_tracks(write, imported):
    timelines = scene.label_studio(scene.timeline("stir", 1, 20), scene.timeline("pour", 11, 30))
    for path in (write("t.json", timelines), write("COIN.json", scene.COIN)):
        assert imported(path, fps=10).segments == [(*row[:4], None) for row in SEGMENTS]


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_the_format_is_told_by_content_in_an_archive_with_its_video(write, imported, videos, kind):
    folder = write("export.txt", scene.WITH_BOXES["cvat.xml"]).parent
    shutil.copy(videos / "kitchen.mp4", folder)
    made = imported(shutil.make_archive(folder.parent / "export", kind, folder), videos=None)

    assert made.boxes == BOXES
    assert sum(1 for _ in made.data.open("kitchen")) == 30
