"""Small data sets and predictions files, written from tubes."""

import csv
import json

import numpy as np

from foreact.core.tube import Tube


def sliding(label, start, frames, score=1.0, x=10.0, speed=0.0):
    """A tube of a 20 by 40 box that moves `speed` pixels a frame, from `x` on frame 0."""
    left = x + speed * np.arange(start, start + frames)[:, None]
    return Tube(label, start, np.array([0, 10, 20, 50]) + left * [1, 0, 1, 0], score)


def write_tubes(path, tubes, observed=None):
    """`tubes` are pairs of a video's name and a tube; `observed` has a share for each."""
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        header = ["video", "frame", "x1", "y1", "x2", "y2", "label", "track", "score"]
        table.writerow(header + ["observed"] * bool(observed))
        for track, (video, tube) in enumerate(tubes):
            for frame, box in enumerate(tube.boxes.tolist(), tube.start):
                share = [observed[track]] if observed else []
                table.writerow([video, frame, *box, tube.label, track, tube.score, *share])
    return path


def write_dataset(folder, tubes, splits=None, facts=None):
    """`splits` is {video: [its part in split1, split2, ...]}; by default every video tests."""
    folder.mkdir(parents=True, exist_ok=True)
    write_tubes(folder / "boxes.csv", tubes)
    splits = splits or {video: ["test"] for video in facts or dict(tubes)}
    names = [f"split{number + 1}" for number in range(len(next(iter(splits.values()))))]
    rows = [["video", *names], *([video, *parts] for video, parts in splits.items())]
    (folder / "splits.csv").write_text("".join(",".join(row) + "\n" for row in rows))
    if facts:
        (folder / "dataset.json").write_text(json.dumps({"videos": facts}))
    return folder
