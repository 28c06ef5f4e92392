"""Where a person is, given their noisy boxes. Plain floats: for four numbers NumPy is slower."""

import math
from typing import NamedTuple

from foreact.core.results import Box
from foreact.tracking.camera import Warp

# Lengths are in box sizes (the longer side) and times in seconds.
FIRST_SPEED = 0.8  # how fast a new person may be moving
TURNING = 0.25  # how much the velocity wanders in one second
DRIFT = (0.03, 0.02, 0.06, 0.05)  # likewise the centre's x and y, the width and the height
UPRIGHT = 0.5  # people move less up and down than sideways
MOMENTUM_S = 4.0  # a hidden person's velocity fades over this time
JITTER_RATE = 0.1  # of the running measure of the detector's noise, at each sighting
JITTER_GAP_S = 0.25  # over longer gaps, noise cannot be told from motion
JITTER_GAIN = 0.5  # white noise is about half of its mean second difference


class Guess(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    x_variance: float
    y_variance: float

    @property
    def box(self) -> Box:
        x, y, width, height = self[:4]
        return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def centre_and_size(box: Box) -> Box:
    x1, y1, x2, y2 = box
    return (x1 + x2) / 2, (y1 + y2) / 2, max(x2 - x1, 1.0), max(y2 - y1, 1.0)


class BoxFilter:
    """A Kalman filter on the centre and the size. It measures the noise of the boxes that it gets,
    so exact boxes pass through unchanged.
    """

    def __init__(self, box: Box) -> None:
        values = centre_and_size(box)
        self._axes = list(map(_Axis, values, (1.0, UPRIGHT, 0.0, 0.0), DRIFT, strict=True))
        self._size = max(values[2:])

    def after(self, gap_s: float) -> Guess:
        """Where the person should be seen, `gap_s` after the last sighting."""
        x, y, width, height = self._axes
        run_s, area = _run_s(gap_s), self._size**2
        return Guess(
            x.value + x.speed * run_s,
            y.value + y.speed * run_s,
            width.value,
            height.value,
            area * (x.variance_after(gap_s) + x.noise),
            area * (y.variance_after(gap_s) + y.noise),
        )

    def see(self, box: Box, gap_s: float, doubt: float) -> Box:
        """Take a sighting `gap_s` after the last, and return the best estimate of the true box.

        `doubt` is further noise in this one sighting, as a multiple of the usual.
        """
        for axis, value in zip(self._axes, centre_and_size(box), strict=True):
            axis.see(value, gap_s, self._size, doubt)
        x, y, width, height = (axis.value for axis in self._axes)
        self._size = max(width, height)
        return Guess(x, y, width, height, 0, 0).box

    def rescale(self, across: float, down: float) -> None:
        for axis, factor in zip(self._axes, (across, down) * 2, strict=True):
            axis.rescale(factor)
        self._size *= down

    def warp(self, warp: Warp) -> None:
        x, y = self._axes[:2]
        centre, zoom = warp.factor * complex(x.value, y.value) + warp.shift, abs(warp.factor)
        self.rescale(zoom, zoom)
        x.move_to(centre.real)
        y.move_to(centre.imag)


def _run_s(gap_s: float) -> float:
    return MOMENTUM_S * -math.expm1(-gap_s / MOMENTUM_S)


class _Axis:
    """Values and speeds are in pixels; variances in square box sizes."""

    def __init__(self, value: float, agility: float, drift: float) -> None:
        self.value, self.speed, self.noise = value, 0.0, 0.0
        self._turning, self._drift = (agility * TURNING) ** 2, drift**2
        self._variance, self._covariance = drift**2, 0.0
        self._speed_variance = (agility * FIRST_SPEED) ** 2
        self._seen, self._seen_speed, self._jitter = value, math.nan, 0.0

    def rescale(self, factor: float) -> None:
        self.value, self.speed = self.value * factor, self.speed * factor
        self._seen, self._seen_speed = self._seen * factor, self._seen_speed * factor

    def move_to(self, value: float) -> None:
        self.value, self._seen = value, self._seen + value - self.value

    def variance_after(self, gap_s: float) -> float:
        moved = 2 * self._covariance + gap_s * (self._speed_variance + gap_s * self._turning / 3)
        return self._variance + gap_s * (moved + self._drift)

    def see(self, value: float, gap_s: float, size: float, doubt: float) -> None:
        seen_speed = (value - self._seen) / gap_s if gap_s <= JITTER_GAP_S else math.nan
        if not math.isnan(jerk := abs(seen_speed - self._seen_speed) * gap_s / size):
            self._jitter += JITTER_RATE * (jerk - self._jitter)
            self.noise = (JITTER_GAIN * self._jitter) ** 2
        self._seen, self._seen_speed = value, seen_speed

        variance = self.variance_after(gap_s)
        covariance = self._covariance + gap_s * (self._speed_variance + gap_s * self._turning / 2)
        noise = self.noise * (1 + doubt**2)
        total = variance + noise
        surprise = value - self.value - self.speed * _run_s(gap_s)
        self.value = value - surprise * noise / total
        self.speed += surprise * covariance / total
        self._speed_variance += gap_s * self._turning - covariance**2 / total
        self._variance = variance * noise / total
        self._covariance = covariance * noise / total
