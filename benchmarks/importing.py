"""`foreact import` on a million boxes in each format, and on ten times as many."""

import argparse
import json
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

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


def measure(make: Callable[[int], Files], boxes: int) -> Cost:
    with tempfile.TemporaryDirectory() as work:
        labels = Path(work) / "labels"
        for name, text in make(boxes // len(SCENE)):
            (labels / name).parent.mkdir(parents=True, exist_ok=True)
            with (labels / name).open("a") as file:
                file.write(text)
        out, known = Path(work) / "data", ["--fps", RATE, "--size", f"{WIDTH}x{HEIGHT}"]
        cost = cost_of(*FOREACT, "import", labels, "--out", out, *known)
        with (out / "boxes.csv").open("rb") as file:
            if (written := sum(1 for _ in file) - 1) != boxes:
                raise SystemExit(f"{written:,} of {boxes:,} boxes were imported.")
    return cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=list(FORMATS))
    parser.add_argument("--millions", nargs="+", type=float, default=[1, 10])
    options = parser.parse_args()
    for name in options.formats:
        first_s = 0.0
        for millions in options.millions:
            wall_s, cpu_s, megabytes = measure(FORMATS[name], round(millions * 1e6))
            ratio = f", {wall_s / first_s:.1f} times as long" if first_s else ""
            first_s = first_s or wall_s
            print(
                f"{name}, {millions:g} million boxes: {wall_s:.1f} s, {cpu_s:.1f} s of CPU, "
                f"{megabytes / 1000:.1f} GB{ratio}",
                flush=True,
            )


if __name__ == "__main__":
    main()
