"""Whether a trained detector already finds the people that a data set labels."""

from collections.abc import Iterator, Sequence

import numpy as np

from foreact.core.arrays import Floats
from foreact.core.boxes import iou_matrix
from foreact.core.frame import Frame
from foreact.core.model_folder import Part
from foreact.data.dataset import Dataset
from foreact.data.splits import Split
from foreact.detection.compact.config import DetectorConfig
from foreact.detection.compact.detector import CompactDetector
from foreact.learning.task import Run
from foreact.video.files import frames_among

MAX_VIDEOS, FRAMES_A_VIDEO = 60, 10


def share_found(
    part: Part, data: Sequence[tuple[Dataset, Split]], config: DetectorConfig, run: Run
) -> float:
    """The share of a sample of training boxes that a sure detection overlaps by IoU 0.5."""
    found: list[bool] = []
    for frame, truth in sampled_boxes(data, run, "Trying the detector"):
        people = CompactDetector(part, config.max_side, run.device).step(frame)
        overlaps = iou_matrix(truth, people.boxes[people.scores >= config.sure])
        found += (overlaps.max(1, initial=0) >= 0.5).tolist()
    return float(np.mean(found)) if found else 1.0


def sampled_boxes(
    data: Sequence[tuple[Dataset, Split]], run: Run, title: str
) -> Iterator[tuple[Frame, Floats]]:
    """Some training frames, each with its (N, 4) labelled boxes."""
    videos = [(dataset, split, video) for dataset, split in data for video in split.train]
    videos = videos[:: 1 + len(videos) // MAX_VIDEOS]
    for dataset, split, video in run.progress.over(videos, title, len(videos)):
        rows = dataset.boxes(video)
        frames = np.unique(rows.frames[split.span("train", video).holds_frames(rows.frames)])
        for frame in frames_among(
            dataset.open(video), frames[:: 1 + len(frames) // FRAMES_A_VIDEO]
        ):
            here = rows.rows_on(frame.index)
            yield frame, rows.boxes[here][~rows.ignore[here]]
