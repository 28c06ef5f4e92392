import csv
import itertools
import os
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

from foreact.core.results import Result
from foreact.data.dataset import Dataset
from foreact.jobs.import_ import import_labels
from foreact.report.bouts import write_bouts
from foreact.report.label_exports import write_exports
from tests.support.made_runs import guesses, walker, write_run
from tests.support.odd_videos import ffmpeg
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


def test_dropped_frames_do_not_break_a_bout_up(tmp_path):
    results = [Result(n, n, (walker(1, n, action="walk"),)) for n in range(4)]
    write_bouts(write_run(tmp_path, results, rate=25))

    assert [row[:4] for row in table(tmp_path / "bouts.csv")] == [["1", "walk", "0", "3.04"]]


@pytest.mark.parametrize("name", ["labels.eaf", "bouts.csv"])
def test_bouts_come_back_marked_model_labelled(run, tmp_path, name):
    write_exports(run)
    import_labels(run / name, out=tmp_path / "data")
    segments = Dataset(tmp_path / "data").segment_table

    assert sorted(segments.select("start", "end", "action", "track").rows()) == sorted(BOUTS)
    assert set(segments.select("video", "model_labelled").rows()) == {("my walk", "1")}


def test_boxes_come_back_from_cvat_with_a_users_correction(run, tmp_path):
    write_exports(run)
    document = ElementTree.parse(run / "labels.cvat.xml")
    action, _, mark = document.find("track/box")
    action.text, mark.text = "run", "false"
    document.write(run / "corrected.xml")
    import_labels(run / "corrected.xml", videos=tmp_path, out=tmp_path / "data")
    boxes = Dataset(tmp_path / "data").box_table

    expected = [
        (frame, *actor.box, actor.action or "walk", str(actor.id), True)
        for frame in range(20)
        for actor in actors_on(frame)
    ]
    expected[0] = (*expected[0][:5], "run", "7", False)
    columns = "frame", "x1", "y1", "x2", "y2", "label", "track", "model_labelled"
    assert boxes.select(columns).rows() == expected


def through_cvat(path, frames):
    """As CVAT does: keep the keyframes alone, fill in, and hold an open track to the end."""
    document = ElementTree.parse(path)
    document.find("meta/task/size").text = str(frames)
    for track in document.iterfind("track"):
        keys = [box for box in track if box.get("keyframe") == "1"]
        track[:] = []
        for key, after in itertools.pairwise([*keys, None]):
            first = int(key.get("frame"))
            assert first < frames
            stop = frames if after is None else int(after.get("frame"))
            track.append(key)
            for frame in range(first + 1, stop) if key.get("outside") == "0" else ():
                box = ElementTree.SubElement(track, "box", frame=str(frame), keyframe="0")
                box.extend(key)
                for side in ("xtl", "ytl", "xbr", "ybr"):
                    ends = [float((key if end is None else end).get(side)) for end in (key, after)]
                    box.set(side, f"{np.interp(frame, [first, stop], ends):.2f}")
    document.write(path.with_name("back.xml"))
    return path.with_name("back.xml")


def exported_run(folder, video, xs):
    results = [
        Result(n, n / 30, (walker(3, n / 30, x=x, action="walk"),)) for n, x in enumerate(xs)
    ]
    name = os.fsencode(video.name).decode("latin-1")
    write_run(folder, results, source=name, path=str(video), frames=len(xs), rate=30)
    write_bouts(folder)
    write_exports(folder)
    return np.array([result.actors[0].box for result in results])


def corners_in(labels, out, **options):
    import_labels(labels, out=out, **options)
    return Dataset(out).box_table.select("x1", "y1", "x2", "y2").to_numpy()


@pytest.mark.parametrize(("frames", "aspect"), [(25, 1), (40, 1), (25, 2)])
def test_a_round_trip_through_cvat_changes_nothing(tmp_path, frames, aspect):
    video, source = tmp_path / "v.mp4", f"color=s={320 // aspect}x240:r=30,setsar={aspect}"
    ffmpeg("-f lavfi -i", source, "-frames:v 40", video)
    xs = 50 + np.random.default_rng(0).normal(1, 1, frames).cumsum()
    found = exported_run(tmp_path / "run", video, xs.tolist())
    path = tmp_path / "run/labels.cvat.xml"
    sent = corners_in(path, tmp_path / "sent", videos=video)
    back = corners_in(through_cvat(path, 40), tmp_path / "back", videos=video)

    assert float(ElementTree.parse(path).find("track/box").get("xtl")) == pytest.approx(
        found[0, 0] / aspect, abs=0.01
    )
    assert 'keyframe="0"' in path.read_text()
    np.testing.assert_allclose(back, sent, atol=0.021)
    np.testing.assert_allclose(sent, found, atol=1.01 * aspect)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
@pytest.mark.parametrize("name", [b"caf\xe9 1.mp4", b"100%25 #1.mp4"])
@pytest.mark.parametrize("export", ["", "labels.eaf", "labels.cvat.xml", "bouts.csv"])
def test_every_export_finds_a_video_with_an_odd_name(run, tmp_path, name, export):
    video = (tmp_path / "my walk.mp4").rename(tmp_path / os.fsdecode(name))
    exported_run(tmp_path / "odd", video, [50] * 5)
    import_labels(tmp_path / "odd" / export, videos=tmp_path, out=tmp_path / "data")

    (link,) = (tmp_path / "data/videos").iterdir()
    assert (link.name, link.resolve()) == (name.decode("latin-1"), video)


def test_elan_is_given_the_path_as_it_is(run, tmp_path):
    write_exports(run)
    medium = ElementTree.parse(run / "labels.eaf").find("HEADER/MEDIA_DESCRIPTOR")
    assert medium.get("MEDIA_URL").endswith(f"{tmp_path.as_posix()}/my walk.mp4")


def test_a_run_folder_gives_its_boxes_and_bouts_once(run, tmp_path):
    write_exports(run)
    import_labels(run, out=tmp_path / "data")
    data = Dataset(tmp_path / "data")

    assert (data.videos, len(data.box_table)) == (["my walk"], 30)
    assert sorted(data.segment_table.select("start", "end", "action", "track").rows()) == sorted(
        BOUTS
    )
