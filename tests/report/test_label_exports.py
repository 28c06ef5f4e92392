import csv
from xml.etree import ElementTree

import numpy as np
import pytest

from foreact.core.results import Result
from foreact.data.dataset import Dataset
from foreact.jobs.import_ import import_labels
from foreact.report import label_exports
from foreact.report.bouts import write_bouts
from foreact.report.label_exports import write_exports
from tests.support.made_runs import guesses, walker, write_run
from tests.support.videos import write_video

ODD = '=say "<é>" & go'
# Person 7 walks with one frame of doubt, then does ODD. Person 9 is hidden for a second.
DOING = {
    7: dict(enumerate(["walk"] * 5 + [None] + ["walk"] * 4 + [ODD] * 10)),
    9: dict.fromkeys([*range(5), *range(15, 20)], "walk"),
}
BOUTS = [(0, 1, "walk", "7"), (0, 0.5, "walk", "9"), (1, 2, ODD, "7"), (1.5, 2, "walk", "9")]


def actors_on(frame):
    people = (number for number, doing in DOING.items() if frame in doing)
    return tuple(walker(n, frame / 10, x=n * 10, action=DOING[n][frame]) for n in people)


@pytest.fixture
def run(tmp_path):
    video = write_video(tmp_path / "my walk.mp4", [np.zeros((240, 320, 3), np.uint8)] * 20, 10)
    results = [Result(frame, frame / 10, actors_on(frame)) for frame in range(20)]
    folder = write_run(tmp_path / "run", results, source=video.name, path=str(video), frames=20)
    write_bouts(folder)
    return folder


def table(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))[1:]


def test_time_spent_adds_up_each_actions_bouts(run):
    assert table(run / "time_spent.csv") == [
        ["walk", "2.0", "3", "action"],
        [f"'{ODD}", "1.0", "1", "action"],
    ]


def test_steps_are_bouts_of_the_whole_scene_and_a_lost_link_ends_one(tmp_path):
    times_s = [0, 1, 2, 60]
    results = [
        Result(n, t, (), now=guesses("boil" if t else "fill")) for n, t in enumerate(times_s)
    ]
    write_bouts(write_run(tmp_path, results, rate=1))

    assert [row[:4] for row in table(tmp_path / "bouts.csv")] == [
        ["", "fill", "0", "1"],
        ["", "boil", "1", "3.0"],
        ["", "boil", "60", "61.0"],
    ]


@pytest.mark.parametrize("name", ["labels.eaf", "bouts.csv"])
def test_bouts_come_back_marked_model_labelled(run, tmp_path, name):
    write_exports(run)
    import_labels(run / name, out=tmp_path / "data")
    segments = Dataset(tmp_path / "data").segment_table

    assert sorted(segments.select("start", "end", "action", "track").rows()) == sorted(BOUTS)
    assert set(segments.select("video", "model_labelled").rows()) == {("my walk", "1")}


@pytest.mark.parametrize("held", [7, 1000])
def test_boxes_come_back_from_cvat_with_a_users_correction(run, tmp_path, monkeypatch, held):
    monkeypatch.setattr(label_exports, "MAX_HELD_BOXES", held)
    write_exports(run)
    document = ElementTree.parse(run / "labels.cvat.xml")
    action, _, mark = document.find("track/box")
    action.text, mark.text = "run", "false"
    document.write(run / "corrected.xml")
    import_labels(run / "corrected.xml", videos=tmp_path, out=tmp_path / "data")
    boxes = Dataset(tmp_path / "data").box_table

    expected = [
        (frame, *actor.box, actor.action or "person", str(actor.id), True)
        for frame in range(20)
        for actor in actors_on(frame)
    ]
    expected[0] = (*expected[0][:5], "run", "7", False)
    columns = "frame", "x1", "y1", "x2", "y2", "label", "track", "model_labelled"
    assert boxes.select(columns).rows() == expected
