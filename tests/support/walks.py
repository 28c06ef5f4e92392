"""Made-up people as boxes, and data sets of them without video."""

import json

import numpy as np

from foreact.core.detections import Detections
from foreact.core.frame import Frame
from foreact.data.csv_text import write_csv
from foreact.stream import Stream

SIZE = (640, 480)
GREY = np.full((SIZE[1], SIZE[0], 3), 128, np.uint8)


def person(x, feet=300, height=100):
    return [x - 0.2 * height, feet - height, x + 0.2 * height, feet]


def painted(boxes, colours):
    """A picture in which later boxes hide earlier ones."""
    image = GREY.copy()
    for box, colour in zip(boxes, colours, strict=True):
        x1, y1, x2, y2 = np.maximum(box, 0).astype(int)
        image[y1:y2, x1:x2] = colour
    return image


def track_step(tracker, time_s, rows, image=GREY):
    return tracker.step(Frame(0, time_s, image), Detections.of(rows))


def watch(boxes_at, seconds, rate=10, models=(), **options):
    """The results of a stream that is handed `boxes_at(time_s)` as its detections."""
    stream = Stream(*models, **options)
    times_s = np.arange(round(seconds * rate) + 1) / rate
    return [stream.step(GREY, time_s, boxes_at(time_s)) for time_s in times_s]


def write_tracks(folder, tracks, rate=10, segments=()):
    """One video a track, named v0, v1 and so on. Of each five, one is val and one test."""
    folder.mkdir()
    write_csv(
        folder / "boxes.csv",
        ["video", "frame", "x1", "y1", "x2", "y2", "label", "track"],
        (
            [f"v{video}", frame, *box, "person", "a"]
            for video, boxes in enumerate(tracks)
            for frame, box in enumerate(np.array(boxes).tolist())
        ),
    )
    parts = ["train", "train", "train", "val", "test"]
    splits = ([f"v{video}", parts[video % 5]] for video in range(len(tracks)))
    write_csv(folder / "splits.csv", ["video", "main"], splits)
    (folder / "dataset.json").write_text(json.dumps({"every_video": {"rate": rate, "size": SIZE}}))
    if segments:
        header = ["video", "track", "start", "end", "action", "goal"]
        write_csv(folder / "segments.csv", header, segments)
    return folder
