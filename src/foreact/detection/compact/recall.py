"""Whether a trained detector already finds the people that a data set labels."""

from collections.abc import Sequence

import numpy as np

from foreact.core.boxes import iou_matrix
from foreact.core.model_folder import Part
from foreact.data.dataset import Dataset
from foreact.data.splits import Split
from foreact.detection.compact.config import DetectorConfig
from foreact.detection.compact.detector import CompactDetector
from foreact.learning.task import Run

MAX_VIDEOS, FRAMES_A_VIDEO = 60, 10


def share_found(
    part: Part, data: Sequence[tuple[Dataset, Split]], config: DetectorConfig, run: Run
) -> float:
    """The share of a sample of training boxes that a sure detection overlaps by IoU 0.5."""
    videos = [(dataset, split, video) for dataset, split in data for video in split.train]
    videos = videos[:: 1 + len(videos) // MAX_VIDEOS]
    found: list[bool] = []
    for dataset, split, video in run.progress.over(videos, "Trying the detector", len(videos)):
        rows = dataset.boxes(video)
        frames = np.unique(rows.frames[split.span("train", video).holds_frames(rows.frames)])
        wanted = set(frames[:: 1 + len(frames) // FRAMES_A_VIDEO].tolist())
        for frame in dataset.open(video) if wanted else ():
            if frame.index in wanted:
                people = CompactDetector(part, config.max_side, run.device).step(frame)
                here = rows.rows_on(frame.index)
                truth = rows.boxes[here][~rows.ignore[here]]
                overlaps = iou_matrix(truth, people.boxes[people.scores >= config.sure])
                found += (overlaps.max(1, initial=0) >= 0.5).tolist()
    return float(np.mean(found)) if found else 1.0
