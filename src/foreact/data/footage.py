"""A data set's frames, shrunk and compressed in memory so that training can draw any of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from foreact.core.arrays import Floats, Image, Ints
from foreact.core.errors import DataError
from foreact.core.progress import Progress
from foreact.data.boxes import VideoBoxes
from foreact.data.dataset import Dataset
from foreact.data.splits import Span
from foreact.video.pictures import shrink_to

MAX_FRAMES = 60_000  # for each data set; past it, evenly spread runs of frames are kept
RUN_FRAMES = 16


@dataclass(frozen=True, eq=False)
class Footage:
    """One video."""

    name: str
    labels: VideoBoxes
    times_s: Floats  # of every frame
    scale: float  # from source pixels to those of the kept pictures
    jpegs: dict[int, Image]  # by frame
    frames: Ints  # those that are kept and labelled

    def image(self, frame: int) -> Image:
        return cast(Image, cv2.imdecode(self.jpegs[frame], cv2.IMREAD_COLOR_RGB))


def load_footage(
    dataset: Dataset,
    videos: Sequence[str],
    max_side: int,
    progress: Progress,
    span_of: Callable[[str], Span] = lambda video: Span(),
) -> list[Footage]:
    """The videos that have a labelled frame within their span."""
    sources = [dataset.open(video) for video in videos]
    one_run_in = 1 + sum(source.expected_frames or 0 for source in sources) // MAX_FRAMES
    loaded = []
    pairs = zip(videos, sources, strict=True)
    for video, source in progress.over(pairs, f"Reading {dataset.name}", len(videos)):
        labelled = dataset.labelled_frames(video)
        # With sparse labels, every labelled frame is kept, and the one before it.
        sparse = set() if labelled is None else {*labelled.tolist(), *(labelled - 1).tolist()}
        in_runs = labelled is None or len(sparse) * one_run_in > 2 * (source.expected_frames or 0)
        times_s, jpegs, scale = [], {}, 1.0
        for frame in source:
            times_s.append(frame.time_s)
            if frame.index // RUN_FRAMES % one_run_in == 0 if in_runs else frame.index in sparse:
                image = shrink_to(frame.image, max_side)
                scale = image.shape[1] / frame.image.shape[1]
                bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR)
                jpegs[frame.index] = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 90])[1]
        check_length(dataset, video, len(times_s))
        frames = np.array(list(jpegs), int)
        frames = frames[span_of(video).holds_frames(frames)]
        frames = frames if labelled is None else frames[np.isin(frames, labelled)]
        if len(frames):
            name, labels = f"{dataset.name}/{video}", dataset.boxes(video)
            loaded.append(Footage(name, labels, np.array(times_s), scale, jpegs, frames))
    return loaded


def check_length(dataset: Dataset, video: str, frame_count: int) -> None:
    frames = dataset.boxes(video).frames
    if len(frames) and frames[-1] >= frame_count:
        raise DataError(
            f"{dataset.root / 'boxes.csv'}: {video} has a box on frame {frames[-1]}, "
            f"but its last frame is {frame_count - 1}. Count frames from 0."
        )
