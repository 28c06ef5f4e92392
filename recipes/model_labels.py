"""Frames of unboxed videos as a data set of stills, model-labelled by DETR."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import polars as pl

from foreact.core.arrays import Floats, Image
from foreact.core.boxes import areas, intersections, iou_matrix, suppress
from foreact.core.frame import Frame
from foreact.core.model_folder import Part
from foreact.core.progress import QUIET, Progress
from foreact.detection.hub.detector import HubDetector, hub_part
from foreact.video.pictures import shrink_to

TEACHER = "facebook/detr-resnet-50"
SIDE = 416
SURE, DOUBTFUL = 0.9, 0.4  # between these, a box is neither taught nor held against the student


def label_stills(videos: Sequence[tuple[Path, int, bool]], out: Path, progress: Progress) -> None:
    """Each video comes with the number of frames to take, and whether people lie down in it."""
    (out / "videos").mkdir(parents=True, exist_ok=True)
    rows, names = [], []
    for video, count, lying in progress.over(videos, "Labelling with DETR", len(videos)):
        for place, image in enumerate(_stills(video, count)):
            down = lying and place >= count // 2
            boxes, scores = _people(image, (0, 1, 3) if down else (0,))
            if not (scores >= SURE).any():
                continue  # someone is there, so the teacher has missed them
            names.append(name := f"{len(names):05}")
            cv2.imwrite(out / "videos" / f"{name}.jpg", image[..., ::-1])
            rows += [
                (name, 0, *box, "person", int(score < SURE))
                for box, score in zip(boxes.round(1).tolist(), scores, strict=True)
            ]
            if down:  # the teacher often misses them, so the rest is not known to be empty
                rows.append((name, 0, 0.0, 0.0, *map(float, image.shape[1::-1]), "person", 1))
    columns = ["video", "frame", "x1", "y1", "x2", "y2", "label", "ignore"]
    pl.DataFrame(rows, columns, orient="row").write_csv(out / "boxes.csv")
    pl.DataFrame({"video": names, "all": "train"}).write_csv(out / "splits.csv")


def _stills(video: Path, count: int) -> Iterator[Image]:
    capture = cv2.VideoCapture(video)
    length = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
    wanted = {int(length * (place + 0.7) / count) for place in range(count)}
    for index in range(max(wanted) + 1):
        if capture.grab() and index in wanted:
            yield shrink_to(np.ascontiguousarray(capture.retrieve()[1][..., ::-1]), SIDE)


def _people(image: Image, turns: Sequence[int]) -> tuple[Floats, Floats]:
    """The teacher finds more of those who lie when the picture is turned on its side."""
    found = np.concatenate([_turned_people(image, turn) for turn in turns])
    found = found[found[:, 4] >= DOUBTFUL]
    boxes, scores = found[:, :4], found[:, 4]
    inside = intersections(boxes[:, None], boxes[None]) / areas(boxes)
    overlaps = np.where(scores < SURE, inside, iou_matrix(boxes, boxes))
    kept = suppress(overlaps, scores, 0.5)
    return boxes[kept], scores[kept]


def _turned_people(image: Image, turns: int) -> Floats:
    """(N, 5) boxes on the upright picture, and scores."""
    turned = np.ascontiguousarray(np.rot90(image, turns))
    people = HubDetector(_teacher(), SIDE, None).step(Frame(0, 0.0, turned))
    boxes, (height, width) = people.boxes, turned.shape[:2]
    for _ in range(turns):
        x1, y1, x2, y2 = boxes.T
        boxes, height, width = np.column_stack([height - y2, x1, height - y1, x2]), width, height
    return np.column_stack([boxes, people.scores])


@cache
def _teacher() -> Part:
    return hub_part(TEACHER, "person", QUIET)
