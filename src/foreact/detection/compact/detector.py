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
from foreact.detection.compact.config import GAP_RANGE_S, DetectorConfig
from foreact.detection.compact.pyramid import Pyramid
from foreact.detection.compact.selection import Candidates, candidates_of, padded, select_people
from foreact.video.pictures import shrink_to
from foreact.video.stillness import Stillness

MOVED_SHARE = 0.7  # of the sure score. Weaker boxes are many, and are held still
AWAKE_S = 5.0  # after anyone was likely, unchanged pictures are encoded too
FIRST_FUTURE = 2  # among the mover's boxes, after the earlier and the past one
GLIMPSE = (32, 24)
SUDDEN_CHANGE = 16  # mean grey levels between two glimpses: a cut or a jerk of the camera


class _Encoded(NamedTuple):
    """A frame that went through the network."""

    time_s: float
    size: tuple[int, int]
    glimpse: Image
    kept: Floats
    to_source: Floats  # (4,) from the network's pixels
    people: Detections


class CompactDetector:
    """Pairs each encoded frame's features with the next one's.

    As with the paper's Δ > 1, fast video has frames between those. They get the forecast boxes.
    """

    def __init__(self, part: Part, max_side: int | None, device: str | None) -> None:
        config = self._config = part.config(DetectorConfig)
        self._max_side = max_side or config.max_side
        self._find = part.model.graph("finder", device)
        self._move = part.model.graph("mover", device, small=True)
        self._pyramid = Pyramid(self._look, config.sure) if config.pyramid else None
        self._stillness, self._awake_until_s = Stillness(), -np.inf
        self._last: _Encoded | None = None
        self._before: _Encoded | None = None
        self._velocities: Floats | None = None  # of the last, once a frame has needed them

    def step(self, frame: Frame) -> Detections:
        glimpse = np.asarray(cv2.resize(frame.image, GLIMPSE), np.uint8)
        last = self._last if self._last and self._last.size == frame.size else None
        if last and (since_s := frame.time_s - last.time_s) < self._config.rest_s:
            change = cv2.norm(glimpse, last.glimpse, cv2.NORM_L1) / glimpse.size
            if change < SUDDEN_CHANGE:
                return self._carried(last, since_s)
        if last and self._config.idle_s and frame.time_s > self._awake_until_s:
            is_due = frame.time_s - last.time_s >= self._config.idle_s
            if not self._stillness.has_changed(frame.image, anyway=is_due):
                return last.people
        self._last, self._before, self._velocities = self._encode(frame, glimpse), last, None
        if self._last.people.scores.max(initial=0) >= self._config.sure:
            self._awake_until_s = frame.time_s + AWAKE_S
        return self._last.people

    def _encode(self, frame: Frame, glimpse: Image) -> _Encoded:
        image = shrink_to(frame.image, self._max_side)
        height, width = image.shape[:2]
        scores, cell_boxes, kept = self._find(padded(image))
        found = candidates_of(scores, cell_boxes)
        if self._pyramid:
            found = self._pyramid.completed(frame, image, found)
        cells, boxes = select_people(found.scores[:, 0], found.boxes)
        boxes = clip(boxes, width, height)
        in_picture = (sizes(boxes) >= 1).all(1)
        person, acting = found.scores[cells[in_picture]].T
        to_source = np.array([frame.size[0] / width, frame.size[1] / height] * 2)
        people = Detections(boxes[in_picture] * to_source, person, acting, self._config.sure)
        return _Encoded(frame.time_s, frame.size, glimpse, kept, to_source, people)

    def _look(self, image: Image) -> Candidates:
        return candidates_of(*self._find(padded(image))[:2])

    def _carried(self, last: _Encoded, since_s: float) -> Detections:
        if self._velocities is None:
            self._velocities = self._velocities_of(last, self._before)
        boxes = clip(last.people.boxes + self._velocities * since_s, *last.size)
        gone = (sizes(boxes) < 1).any(1)
        boxes[gone] = last.people.boxes[gone]
        return replace(last.people, boxes=boxes)

    def _velocities_of(self, last: _Encoded, before: _Encoded | None) -> Floats:
        """(N, 4) source pixels a second, on the way to each one's first future box."""
        velocities = np.zeros_like(last.people.boxes)
        likely = last.people.scores >= MOVED_SHARE * self._config.sure
        if before and likely.any():
            boxes = (last.people.boxes[None, likely] / last.to_source).astype(np.float32)
            gap_s = np.array([last.time_s - before.time_s], np.float32).clip(*GAP_RANGE_S)
            shifts = self._move(last.kept, before.kept, boxes, gap_s)[0][0]
            velocities[likely] = shifts[:, FIRST_FUTURE] * last.to_source / self._config.future_s[0]
        return velocities
