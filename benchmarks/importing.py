"""`foreact import` on 5,000 to ten million boxes in each format, beside parsing alone."""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from xml.etree import ElementTree

from benchmarks.timing import FOREACT, Cost, cost_of

FRAMES, PEOPLE = 1000, 5  # in each video, so a million boxes are 200 videos
WIDTH, HEIGHT, RATE = 1920, 1080, 25
ACTIONS = ("walk", "stand", "wave", "sit down")

Files = Iterator[tuple[str, str]]  # a file's name, and text to add to it


def corners(person: int, frame: int) -> tuple[float, float, float, float]:
    x, y = 100 + 250 * person + 0.37 * frame, 200 + 0.11 * frame
    return round(x, 2), round(y, 2), round(x + 80.5, 2), round(y + 210.25, 2)


SCENE = [
    (person, frame, *corners(person, frame), ACTIONS[person % len(ACTIONS)])
    for person in range(PEOPLE)
    for frame in range(FRAMES)
]


def table(videos: int) -> Files:
    yield "boxes.csv", "video,track,frame,x1,y1,x2,y2,label\n"
    rows = "".join(f"@,{','.join(map(str, row))}\n" for row in SCENE)
    for video in range(videos):
        yield "boxes.csv", rows.replace("@", f"video{video}")


def cvat(videos: int) -> Files:
    yield "project.xml", "<annotations><meta><project><tasks>"
    for video in range(videos):
        task = f"<id>{video}</id><size>{FRAMES}</size><source>video{video}.mp4</source>"
        yield "project.xml", f"<task>{task}</task>"
    yield "project.xml", "</tasks></project></meta>\n"
    for video in range(videos):
        for person in range(PEOPLE):
            boxes = "".join(
                f'<box frame="{video * FRAMES + frame}" keyframe="1" outside="0" occluded="0" '
                f'xtl="{x1}" ytl="{y1}" xbr="{x2}" ybr="{y2}" z_order="0">\n'
                f'<attribute name="action">{action}</attribute></box>\n'
                for _, frame, x1, y1, x2, y2, action in SCENE[person * FRAMES :][:FRAMES]
            )
            yield "project.xml", f'<track label="person" task_id="{video}">{boxes}</track>\n'
    yield "project.xml", "</annotations>\n"


def mot(videos: int) -> Files:
    rows = "".join(f"{f + 1},{p + 1},{x},{y},80.5,210.25,1,1,1\n" for p, f, x, y, *_ in SCENE)
    for video in range(videos):
        yield f"video{video}/gt/gt.txt", rows


def ava(videos: int) -> Files:
    rows = "".join(
        f"@,{frame},{x1 / WIDTH:.3f},{y1 / HEIGHT:.3f},{x2 / WIDTH:.3f},{y2 / HEIGHT:.3f},"
        f"{ACTIONS.index(action) + 1},{person}\n"
        for person, frame, x1, y1, x2, y2, action in SCENE
    )
    for video in range(videos):
        yield "ava.csv", rows.replace("@", f"video{video}")


def label_studio(videos: int) -> Files:
    """One box in ten is a keyframe; the importer fills in the rest."""
    regions = [
        {"type": "videorectangle", "value": {"framesCount": FRAMES, "sequence": []}}
        for _ in range(PEOPLE)
    ]
    for person, frame, x, y, *_, action in SCENE[::10]:
        place = {"x": 100 * x / WIDTH, "y": 100 * y / HEIGHT, "width": 4.2, "height": 19.5}
        value = regions[person]["value"]
        value["labels"] = [action]
        value["sequence"].append({"frame": frame + 1, "time": (frame + 1) / RATE, **place})
    task = json.dumps({"data": {"video": "@.mp4"}, "annotations": [{"result": regions}]})
    tasks = (task.replace("@", f"video{video}") for video in range(videos))
    yield "export.json", f"[{','.join(tasks)}]"


FORMATS = {"table": table, "mot": mot, "ava": ava, "label-studio": label_studio, "cvat": cvat}


PARSE = "import sys, benchmarks.importing as own; own.parse(sys.argv[1])"
IMPORT = (
    "import foreact, sys; foreact.import_labels(sys.argv[1], out=sys.argv[2], "
    f"fps={RATE}, size=({WIDTH}, {HEIGHT}))"
)


def parse(folder: str) -> None:
    """The floor: each file through its kind's usual parser, and nothing checked or written."""
    import polars as pl

    for path in filter(Path.is_file, Path(folder).rglob("*")):
        if path.suffix in (".csv", ".txt"):
            pl.read_csv(path)
        elif path.suffix == ".json":
            json.loads(path.read_bytes())
        elif path.suffix == ".xml":
            for _, element in ElementTree.iterparse(path):
                element.clear()


def measure(make: Callable[[int], Files], boxes: int) -> list[Cost]:
    """Of the command, of Python and of the floor."""
    with tempfile.TemporaryDirectory() as work:
        labels, out = Path(work, "labels"), Path(work, "data")
        for name, text in make(boxes // len(SCENE)):
            (labels / name).parent.mkdir(parents=True, exist_ok=True)
            with (labels / name).open("a") as file:
                file.write(text)
        known = ["--fps", RATE, "--size", f"{WIDTH}x{HEIGHT}"]
        costs = [
            cost_of(*FOREACT, "import", labels, "--out", out, *known),
            cost_of(sys.executable, "-c", IMPORT, labels, Path(work, "again")),
            cost_of(sys.executable, "-c", PARSE, labels),
        ]
        with (out / "boxes.csv").open("rb") as file:
            if (written := sum(1 for _ in file) - 1) != boxes:
                raise SystemExit(f"{written:,} of {boxes:,} boxes were imported.")
    return costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=list(FORMATS))
    parser.add_argument("--millions", nargs="+", type=float, default=[0.005, 1, 10])
    options = parser.parse_args()
    for name in options.formats:
        for millions in options.millions:
            command, python, floor = measure(FORMATS[name], boxes := round(millions * 1e6))
            print(
                f"{name}, {boxes:,} boxes: {command.wall_s:.1f} s, {command.megabytes:.0f} MB; "
                f"from Python {python.wall_s:.1f} s; parsing alone {floor.wall_s:.1f} s",
                flush=True,
            )


if __name__ == "__main__":
    main()
