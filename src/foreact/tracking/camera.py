"""What happened to the whole picture since the last frame: a move, a cut or a change of light."""

import math
import statistics
from collections import deque
from collections.abc import Sequence
from typing import Literal, NamedTuple, cast

import cv2
import numpy as np

from foreact.core.arrays import Bools, Floats, Image
from foreact.core.frame import Frame

GLIMPSE, SIDE = (32, 24), 160  # pixels: to see whether anything happened, and to measure it
CONTRAST = 10  # grey levels by which a pixel of a glimpse has changed
STIRRED, UPSET = 0.08, 0.35  # shares of such pixels, outside people
RELIT = 5.0  # grey levels, in the mean of a colour or of the saturation
BLANK = 3.0  # the deviation of a picture that shows nothing
REFRESH_S = 1.0
GRID = (9, 6)
MIN_INLIERS, MIN_INLIER_SHARE = 6, 0.3
STILL = 0.15  # pixels of the small picture
SAME_VIEW = 0.45  # the correlation of edges from which an upset was the light
STEADY_S = 2.0  # a motion that lasts for half of this is expected to go on

Upset = Literal["light", "cut"]


class Warp(NamedTuple):
    """A similarity of the picture: the point z = x + iy goes to `factor * z + shift`."""

    factor: complex = 1
    shift: complex = 0

    def points(self, points: Floats) -> Floats:
        """(..., 2)"""
        moved = self.factor * (points[..., 0] + 1j * points[..., 1]) + self.shift
        return np.stack([moved.real, moved.imag], -1)

    def boxes(self, boxes: Floats) -> Floats:
        """(..., 4) They stay upright."""
        halves = (boxes[..., 2:] - boxes[..., :2]) / 2
        centres, halves = self.points(boxes[..., :2] + halves), halves * abs(self.factor)
        return np.concatenate([centres - halves, centres + halves], -1)


class Change(NamedTuple):
    motion: Warp | None = None
    jolt: Warp | None = None  # the part of that motion which is not expected to go on
    upset: Upset | None = None


class _Key(NamedTuple):
    time_s: float
    size: tuple[int, int]
    glimpse: Image
    grey: Image


class Camera:
    def __init__(self) -> None:
        self._key: _Key | None = None
        self._last_s, self._unexplained = -math.inf, False
        self._rates: deque[tuple[float, ...]] = deque()  # a time, and a motion's parts a second

    def step(self, frame: Frame, people: Sequence[Floats]) -> Change:
        """`people` are the boxes on the last frame, whose motion is not the camera's."""
        key, period_s, self._last_s = self._key, frame.time_s - self._last_s, frame.time_s
        glimpse = cast(Image, cv2.resize(frame.image, GLIMPSE))
        if key is None or key.size != frame.size:
            self._key = _Key(frame.time_s, frame.size, glimpse, _grey(frame.image))
            return Change()
        changed = cv2.absdiff(glimpse, key.glimpse).max(2) > CONTRAST
        if (share := np.count_nonzero(changed) / changed.size) > STIRRED:
            clear = _clear(people, frame.size, GLIMPSE)
            share = np.count_nonzero(changed & clear) / max(np.count_nonzero(clear), 100)
        motion, upset, was_blurred = None, None, self._unexplained
        if share > STIRRED or frame.time_s - key.time_s >= REFRESH_S:
            now = _Key(frame.time_s, frame.size, glimpse, _grey(frame.image))
            if now.grey.any():  # through a blackout, the last view is kept
                self._key = now
                if share > STIRRED:
                    motion, upset = _explained(key, now, people, share)
        self._unexplained = upset == "cut"
        if (
            was_blurred and self._unexplained
        ):  # a camera too fast to follow, not one cut after another
            upset = None
        return Change(motion, self._jolt(motion or Warp(), frame.time_s, period_s), upset)

    def _jolt(self, motion: Warp, time_s: float, period_s: float) -> Warp | None:
        rates, turn, shift = self._rates, motion.factor - 1, motion.shift
        if not rates and not (turn or shift):
            return None
        if not rates:  # the camera had been still
            count = min(round(STEADY_S / period_s), 200)
            rates.extend((time_s - period_s * back, 0, 0, 0, 0) for back in range(count, 0, -1))
        parts = turn.real, turn.imag, shift.real, shift.imag
        rates.append((time_s, *(part / period_s for part in parts)))
        while rates[0][0] < time_s - STEADY_S:
            rates.popleft()
        _, *columns = zip(*rates, strict=True)
        a, b, x, y = (period_s * statistics.median(column) for column in columns)
        if not any(map(any, columns)):
            rates.clear()
        jolt = Warp(motion.factor - complex(a, b), shift - complex(x, y))
        return None if jolt == Warp() else jolt


def _explained(
    key: _Key, now: _Key, people: Sequence[Floats], share: float
) -> tuple[Warp | None, Upset | None]:
    relit = bool(abs(_tone(now.glimpse) - _tone(key.glimpse)).max() > RELIT)
    matrix = _flow(key.grey, now.grey, _clear(people, now.size, GRID))
    if matrix is None:
        if share < UPSET or not key.grey.any():
            return None, "light" if relit else None
        return None, "light" if _edge_correlation(key.grey, now.grey) >= SAME_VIEW else "cut"
    factor, shift = complex(*matrix[:, 0]), complex(*matrix[:, 2])
    height, width = now.grey.shape
    corners = (0, width, 1j * height, width + 1j * height)
    if max(abs((factor - 1) * corner + shift) for corner in corners) < STILL:
        return None, "light" if relit else None
    return Warp(factor, shift * now.size[0] / width), None


def _flow(before: Image, after: Image, usable: Bools) -> Floats | None:
    """(2, 3) the similarity that most of a grid of points follow."""
    rows, columns = np.nonzero(usable)
    if len(rows) < MIN_INLIERS:
        return None
    starts = ((np.column_stack([columns, rows]) + 0.5) * before.shape[::-1] / GRID).astype("f4")
    ends, found, _ = cv2.calcOpticalFlowPyrLK(
        before, after, starts, starts.copy(), winSize=(11, 11), maxLevel=3, criteria=(3, 8, 0.03)
    )
    followed = found[:, 0] > 0
    if followed.sum() < MIN_INLIERS:
        return None
    matrix, inliers = cv2.estimateAffinePartial2D(
        starts[followed], ends[followed], ransacReprojThreshold=0.6, maxIters=60
    )
    enough = matrix is not None and inliers.sum() >= max(
        MIN_INLIERS, MIN_INLIER_SHARE * followed.sum()
    )
    return cast(Floats, matrix) if enough else None


def _grey(image: Image) -> Image:
    """Small, and with one mean and contrast whatever the light. Black if it shows nothing."""
    scale = 2 * SIDE / max(image.shape)
    width, height = (2 * max(round(scale * side / 2), 8) for side in image.shape[1::-1])
    grey = cv2.cvtColor(cv2.resize(image, (width, height)), cv2.COLOR_RGB2GRAY)
    grey = cv2.resize(grey, (width // 2, height // 2))
    mean, deviation = (value.item() for value in cv2.meanStdDev(grey))
    gain = 50 / deviation if deviation >= BLANK else 0
    return cast(Image, cv2.addWeighted(grey, gain, grey, 0, gain and 128 - gain * mean))


def _clear(boxes: Sequence[Floats], size: tuple[int, int], cells: tuple[int, int]) -> Bools:
    """Which of so many cells across and down have their centre in no box."""
    clear, (across, down) = np.ones(cells[::-1], bool), np.divide(cells, size).tolist()
    for box in boxes:
        x1, y1, x2, y2 = (max(edge, 0) for edge in box.tolist())
        clear[round(y1 * down) : round(y2 * down), round(x1 * across) : round(x2 * across)] = False
    return clear


def _tone(glimpse: Image) -> Floats:
    saturation = glimpse.max(2).mean() - glimpse.min(2).mean()
    return np.array([*cv2.mean(glimpse)[:3], saturation])


def _edge_correlation(first: Image, second: Image) -> float:
    a, b = (np.abs(cv2.Laplacian(cv2.blur(each, (3, 3)), cv2.CV_32F)) for each in (first, second))
    return float(cv2.matchTemplate(a, b, cv2.TM_CCOEFF_NORMED)[0, 0])
