"""A hub detector in a stream."""

import math
from pathlib import Path
from typing import cast

import cv2
import numpy as np

from foreact.core.arrays import Floats, Image
from foreact.core.boxes import areas, clip, from_centres, iou_matrix, sizes, suppress
from foreact.core.detections import Detections
from foreact.core.errors import SettingError, suggest
from foreact.core.frame import Frame
from foreact.core.model_folder import Part, PartRecord
from foreact.core.progress import Progress
from foreact.detection.hub.config import GRAPH, HubConfig, HubFacts
from foreact.learning.hub import converted_model
from foreact.video.pictures import resize, shrink_to

WEAK_SHARE = 0.3  # of the sure score; such boxes still continue tracks
SAME_IOU = 0.6
MIN_SIDE = 320  # smaller pictures are enlarged: these networks learnt from large ones
STRIDE = 32
MAX_SIDE = 640
# Where the points lie in a box: in its middle, which is seldom background.
_POINTS = np.array([(x, y) for x in (0.35, 0.5, 0.65) for y in (0.15, 0.3, 0.45, 0.6, 0.75)])


def hub_part(hub_id: str, label: str, progress: Progress) -> Part:
    """The detector `hub_id`, set to find `label`. The first call downloads and exports it."""

    def convert(source: Path, folder: Path) -> PartRecord:
        from foreact.detection.hub import network

        return network.convert(hub_id, source, folder)

    model = converted_model(hub_id, "detector", convert, progress)
    record = model.manifest.parts["detector"]
    settings = HubConfig(detector_class=label).model_dump()
    return Part(model, record.model_copy(update={"settings": settings}))


class HubDetector:
    """Runs the network a few times a second, since it takes longer than a frame lasts."""

    def __init__(self, part: Part, max_side: int | None, device: str | None) -> None:
        config, self._facts = part.config(HubConfig), part.facts(HubFacts)
        self._column = _column(config.detector_class, self._facts)
        self._max_side, self._every_s = max_side or config.max_side, config.detect_every_s
        self._graph = part.model.graph(GRAPH, device)
        self._boxes: Floats = np.zeros((0, 4))
        self._scores: Floats = np.zeros(0)
        self._grey: Image = np.zeros((0, 0), np.uint8)
        self._size, self._detected_s = (0, 0), -math.inf

    def step(self, frame: Frame) -> Detections:
        grey = _small_grey(frame.image)
        if frame.time_s - self._detected_s > 0.95 * self._every_s or frame.size != self._size:
            boxes, scores = self._detect(frame)
            self._size, self._detected_s = frame.size, frame.time_s
        else:
            boxes, scores = (
                propagate_boxes(self._boxes, self._grey, grey, frame.size[0]),
                self._scores,
            )
        boxes = clip(boxes, *frame.size)
        kept = (sizes(boxes) >= 1).all(1)
        self._boxes, self._scores, self._grey = boxes[kept], scores[kept], grey
        acting = prominence(self._boxes, self._scores)
        return Detections(self._boxes, self._scores, acting, sure=self._facts.sure)

    def _detect(self, frame: Frame) -> tuple[Floats, Floats]:
        scale = min(max(*frame.size, MIN_SIDE), self._max_side) / max(frame.size)
        width, height = self._facts.size or (
            STRIDE * max(1, round(side * scale / STRIDE)) for side in frame.size
        )
        scores, shapes = self._graph(resize(frame.image, width, height))
        likely = scores[:, self._column] >= WEAK_SHARE * self._facts.sure
        scores, shapes = scores[likely, self._column], shapes[likely].astype(float)
        boxes = from_centres(shapes[:, :2] * frame.size, shapes[:, 2:] * frame.size)
        kept = suppress(iou_matrix(boxes, boxes), scores, SAME_IOU)
        return boxes[kept], scores[kept]


def prominence(boxes: Floats, scores: Floats) -> Floats:
    """A hub model is as sure of a bystander as of the actor, who is usually the largest."""
    claims = scores * areas(boxes) ** 0.25
    return claims * float(scores.max(initial=0) / claims.max(initial=1e-9))


def _column(label: str, facts: HubFacts) -> int:
    plain = [name.casefold() for name in facts.labels]
    if label.strip().casefold() not in plain:
        names = [name for name in facts.labels if name != "N/A"]
        raise SettingError(f"{facts.hub_id} has no class {label!r}. {suggest(label, names)}")
    return plain.index(label.strip().casefold())


def _small_grey(image: Image) -> Image:
    return cast(Image, cv2.cvtColor(shrink_to(image, MAX_SIDE), cv2.COLOR_RGB2GRAY))


def propagate_boxes(boxes: Floats, earlier: Image, later: Image, source_width: int) -> Floats:
    """`boxes` (N, 4) of the earlier grey picture, where they are on the later, in source pixels."""
    if not len(boxes):
        return boxes
    scale = earlier.shape[1] / source_width
    starts = boxes[:, None, :2] + _POINTS * (boxes[:, None, 2:] - boxes[:, None, :2])
    points = (starts * scale).reshape(-1, 2).astype(np.float32)
    ends, followed, _ = cv2.calcOpticalFlowPyrLK(
        earlier, later, points, points.copy(), winSize=(11, 11), maxLevel=2
    )
    shifts = np.where(followed, ends - points, 0).reshape(starts.shape)
    return cast(Floats, boxes + np.tile(np.median(shifts, 1) / scale, 2))
