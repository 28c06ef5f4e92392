"""The reference evaluator's inputs in this project's terms: frames from 0, boxes to pixel edges."""

import json

import numpy as np

from foreact.core.tube import Tube
from foreact.evaluation.tubes.table import TubeTable

EDGES = np.array([0, 0, 1, 1])


class Oracle:
    def __init__(self, shared, name):
        self.data = json.loads((shared / "oracles" / "tubes" / f"{name}.json").read_text())
        self.expected, self.classes = self.data["expected"], self.data["classes"]
        self.videos = [video["name"] for video in self.data["videos"]]
        self.lengths = np.array([video["n_frames"] for video in self.data["videos"]])

    def tubes(self, kind):
        """Pairs of a video's name and a tube."""
        return [
            (
                tube["video"],
                Tube(
                    self.classes[tube["label"]],
                    tube["start"] - 1,
                    np.array(tube["boxes"], float) + EDGES,
                    tube.get("score", 1.0),
                ),
            )
            for tube in self.data[kind]
        ]

    def table(self, kind):
        """In the file's order."""
        videos, tubes = zip(*self.tubes(kind), strict=True)
        table = TubeTable.of_tubes([tubes], self.classes)
        table.videos[:] = [self.videos.index(video) for video in videos]
        return table

    def detections(self):
        rows = np.array(self.data["frame_detections"])
        videos, frames, labels = rows[:, :3].astype(int).T
        return TubeTable.of_boxes(videos, frames - 1, rows[:, 4:] + EDGES, rows[:, 3], labels)
