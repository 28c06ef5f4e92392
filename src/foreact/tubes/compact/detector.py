"""The compact detector in a stream."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from foreact.core.arrays import Floats, Image
from foreact.core.boxes import clip, sizes
from foreact.core.detections import Detections
from foreact.core.frame import Frame
from foreact.core.model_folder import Part
from foreact.tubes.compact.config import GAP_RANGE_S, DetectorConfig
from foreact.tubes.compact.selection import padded, select_people
from foreact.video.pictures import shrink_to

MOVED_SHARE = 0.7  # of the sure score. Weaker boxes are many, and are held still
GLIMPSE = (32, 24)
SUDDEN_CHANGE = 16  # mean grey levels between two glimpses: a cut or a jerk of the camera


class _Encoded(NamedTuple):
    """The last frame that went through the network."""

    time_s: float
    size: tuple[int, int]
    glimpse: Image
    kept: Floats
    people: Detections
    velocities: Floats  # (N, 4) source pixels a second


class CompactDetector:
    """Pairs each encoded frame's features with the next one's.

    As with the paper's Δ > 1, fast video has frames between those. They get the forecast boxes.
    """

    def __init__(self, part: Part, max_side: int | None, device: str | None) -> None:
        config = self._config = part.config(DetectorConfig)
        self._max_side = max_side or config.max_side
        self._others_s = np.array(config.offsets_s)
        self._find = part.model.graph("finder", device)
        self._move = part.model.graph("mover", device, small=True)
        self._last: _Encoded | None = None

    def step(self, frame: Frame) -> Detections:
        glimpse = np.asarray(cv2.resize(frame.image, GLIMPSE), np.uint8)
        last = self._last if self._last and self._last.size == frame.size else None
        if last and (since_s := frame.time_s - last.time_s) < self._config.rest_s:
            change = cv2.norm(glimpse, last.glimpse, cv2.NORM_L1) / glimpse.size
            if change < SUDDEN_CHANGE:
                return _carried(last, since_s)
        self._last = self._encode(frame, glimpse, last)
        return self._last.people

    def _encode(self, frame: Frame, glimpse: Image, last: _Encoded | None) -> _Encoded:
        image = shrink_to(frame.image, self._max_side)
        height, width = image.shape[:2]
        scores, cell_boxes, kept = self._find(padded(image))
        cells, boxes = select_people(scores[:, 0], cell_boxes)
        boxes = clip(boxes, width, height)
        in_picture = (sizes(boxes) >= 1).all(1)
        scores, boxes = scores[cells[in_picture]], boxes[in_picture]

        shifts = np.zeros((len(boxes), 1 + len(self._others_s), 4), np.float32)
        likely = scores[:, 0] >= MOVED_SHARE * self._config.sure
        if last and likely.any():
            gap_s = np.array([frame.time_s - last.time_s], np.float32).clip(*GAP_RANGE_S)
            shifts[likely] = self._move(kept, last.kept, boxes[None, likely], gap_s)[0][0]

        to_source = np.array([frame.size[0] / width, frame.size[1] / height] * 2)
        moved = (boxes[:, None] + shifts) * to_source
        people = Detections(
            boxes=boxes * to_source,
            scores=scores[:, 0],
            acting=scores[:, 1],
            earlier=moved[:, 0],
            others=moved[:, 1:],
            others_s=self._others_s,
            sure=self._config.sure,
        )
        velocities = shifts[:, 2] * to_source / self._config.future_s[0]
        return _Encoded(frame.time_s, frame.size, glimpse, kept, people, velocities)


def _carried(last: _Encoded, since_s: float) -> Detections:
    people = last.people
    boxes = clip(people.boxes + last.velocities * since_s, *last.size)
    gone = (sizes(boxes) < 1).any(1)
    boxes[gone] = people.boxes[gone]
    return replace(people, boxes=boxes, earlier=people.boxes, others_s=people.others_s - since_s)
