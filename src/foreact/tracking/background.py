"""A running picture of the empty room, for a fixed camera."""

import math
from collections.abc import Iterable
from typing import cast

import cv2
import numpy as np

from foreact.core.arrays import Bools, Floats, Image
from foreact.core.frame import Frame
from foreact.video.pictures import shrink_to

SIDE = 160
EVERY_S = 0.09
MARGIN = 0.12  # in box sizes: a box misses some of its person
SETTLE_S, ABSORB_S = 1.0, 6.0  # to learn a slight change, and something that was put down or moved
CONTRAST = 0.1  # of its level in the room, beyond the noise, by which a pixel has changed
NOISE = 3.0  # times the median difference, which counts as one grey level at least
WALKED_IN = 0.15  # the share of a box that has then changed
SHADOW = 0.72  # of its level, down to which a pixel of the same hue is only shaded
RELIT = 0.03  # a change of the whole picture's level that is more than noise
UPSET = 0.2  # the share of changed pixels, outside people, at which the picture is given up
_MEAN = np.full((1, 3), 1 / 3)


class Background:
    def __init__(self) -> None:
        self.image: Image = np.zeros((0, 0, 3), np.uint8)  # the newest frame, shrunk
        self.scale = 1.0  # from source pixels
        self.moved_s = -math.inf  # when the camera last moved, which the tracker tells
        self.steady_since_s = math.inf  # when it last moved so far that the room was given up
        self.known: Bools = np.zeros((0, 0), bool)  # false where there has always been someone
        self._room: Floats = np.zeros((0, 0, 3), np.float32)  # there, it shows them as last seen
        self._free: Bools = self.known  # of people
        self._changed: Bools = self.known
        self._looked_s = self._learnt_s = -math.inf

    def changed(self, frame: Frame) -> Bools:
        """Which pixels of the shrunk frame are unlike the room."""
        if frame.time_s == self._looked_s:
            return self._changed
        image = shrink_to(frame.image, SIDE)
        self.image, self.scale = (
            cast(Image, cv2.blur(image, (2, 2))),
            image.shape[1] / frame.size[0],
        )
        moved = self.moved_s > self._looked_s
        self._looked_s, now = frame.time_s, self.image.astype(np.float32)
        if now.shape != self._room.shape:
            self._free = np.ones(now.shape[:2], bool)
            self._restart(now, moved=True)
        self._relight(now)
        self._changed = self._differences(now)
        if np.count_nonzero(self._changed & self._free) > UPSET * np.count_nonzero(self._free):
            self._restart(now, moved=moved)
        return self._changed

    def learn(self, frame: Frame, detected: Iterable[Floats], undetected: Iterable[Floats]) -> None:
        """Takes in the frame outside the boxes of the people on it."""
        if (period_s := frame.time_s - self._learnt_s) < EVERY_S:
            return
        changed, self._learnt_s = self.changed(frame), frame.time_s
        self._free = np.ones_like(changed)
        copied = ~self.known
        for box in detected:
            self._free[self.cells(box, MARGIN)] = False
        for box in undetected:
            self._free[self.cells(box, MARGIN)] = copied[self.cells(box, MARGIN)] = False
        for where, memory_s in ((~changed, SETTLE_S), (changed, ABSORB_S)):
            rate, mask = -math.expm1(-period_s / memory_s), (self._free & where).view(np.uint8)
            cv2.accumulateWeighted(self.image, self._room, rate, mask)
        cv2.accumulateWeighted(self.image, self._room, 1.0, copied.view(np.uint8))
        self.known = self.known | self._free

    def changed_share(self, frame: Frame, box: Floats) -> float:
        changed = self.changed(frame)[self.cells(box, MARGIN)]
        return np.count_nonzero(changed) / max(changed.size, 1)

    def forget(self, frame: Frame, box: Floats) -> None:
        """Someone has been found. If they did not walk in, they were taken for the room."""
        if self.changed_share(frame, box) < WALKED_IN:
            self.known[self.cells(box, MARGIN)] = False

    def cells(self, box: Floats, margin: float = 0.0) -> tuple[slice, slice]:
        x1, y1, x2, y2 = (box * self.scale).tolist()
        reach = margin * max(x2 - x1, y2 - y1)
        left, top, right, bottom = (
            max(round(edge), 0) for edge in (x1 - reach, y1 - reach, x2 + reach, y2 + reach)
        )
        return slice(top, bottom), slice(left, right)

    def _restart(self, now: Floats, *, moved: bool) -> None:
        self._room, self.known = now, self._free.copy()
        self._changed = np.zeros_like(self.known)
        if moved:
            self.steady_since_s = self._looked_s

    def _relight(self, now: Floats) -> None:
        free = self._free[::6, ::6]
        if free.any():
            ratios = (now[::6, ::6][free] + 4) / (self._room[::6, ::6][free] + 4)
            gains = np.partition(ratios, len(ratios) // 2, 0)[len(ratios) // 2]
            if abs(gains - 1).max() > RELIT:
                self._room = ((self._room + 4) * gains - 4).clip(0, 255)

    def _differences(self, now: Floats) -> Bools:
        levels, room_levels = cv2.transform(now, _MEAN), cv2.transform(self._room, _MEAN)
        shade = np.clip(levels / (room_levels + 1e-3), SHADOW, 1)
        distances = cv2.transform(cv2.absdiff(now, self._room * cv2.merge([shade] * 3)), _MEAN)
        noise = NOISE * max(1.0, float(np.median(distances[::6, ::6])))
        return distances > noise + CONTRAST * room_levels
