"""The JAAD forecasting protocol, its scores and its trivial baselines."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from foreact.core.arrays import Bools, Floats
from foreact.core.boxes import centres
from foreact.tracking.history import Histories, histories
from foreact.tracking.labelled import LabelledTrack

OBSERVED_S = 0.5
HORIZONS_S = (0.5, 1.0, 1.5)
STRIDE_S = 7 / 30
VELOCITY_S = 1 / 3  # the constant velocity is the mean over this time: 10 frames of JAAD


class Windows(NamedTuple):
    """W stretches of one track."""

    track: LabelledTrack
    period_s: float
    observed: Floats  # (W, O, 4)
    true: Floats  # (W, F, 4)

    @property
    def ahead_s(self) -> Floats:
        return np.arange(1, self.true.shape[1] + 1) * self.period_s

    def histories(self) -> Histories:
        count, length = self.observed.shape[:2]
        lags_s = np.tile(np.arange(length) * self.period_s, count)
        boxes = self.observed[:, ::-1].reshape(-1, 4)
        return histories(lags_s, boxes, [length] * count, np.array(self.track.size))


def windows(tracks: Iterable[LabelledTrack], horizon_s: float, *, jaad: bool) -> Iterator[Windows]:
    """JAAD's own protocol cuts by position, over any gap. Other tracks are cut where they skip."""
    for track in (track for track in tracks if len(track.frames) > 1):
        steps = np.diff(track.frames)
        step = np.bincount(np.minimum(steps, 10_000)).argmax()
        period_s = step / track.rate
        observed, ahead = max(2, round(OBSERVED_S / period_s)), count_within(horizon_s, period_s)
        for piece in [track] if jaad else track.cut_at(np.flatnonzero(steps != step) + 1):
            if ahead and len(piece.boxes) >= observed + ahead + jaad:
                stride = max(1, round(STRIDE_S / period_s))
                starts = np.arange(0, len(piece.boxes) - observed - ahead + 1, stride)
                boxes = piece.boxes[starts[:, None] + np.arange(observed + ahead)]
                yield Windows(piece, period_s, boxes[:, :observed], boxes[:, observed:])


def count_within(horizon_s: float, period_s: float) -> int:
    return int(horizon_s / period_s + 0.1)  # 29.97 frames a second count as 30


def hold_still(windows: Windows) -> Floats:
    return np.broadcast_to(windows.observed[:, -1:], windows.true.shape)


def constant_velocity(windows: Windows) -> Floats:
    observed = windows.observed
    back = min(max(1, round(VELOCITY_S / windows.period_s)), observed.shape[1] - 1)
    velocity = (observed[:, -1] - observed[:, -1 - back]) / (back * windows.period_s)
    return np.asarray(observed[:, -1:] + velocity[:, None] * windows.ahead_s[:, None])


def squared_errors(futures: Floats, true: Floats) -> Floats:
    """(W, F) in square pixels, averaged over the four corner coordinates."""
    return np.asarray(np.square(futures - true).mean(-1))


def within_spread(futures: Floats, spreads: Floats, true: Floats) -> Bools:
    return np.asarray(np.square((centres(true) - centres(futures)) / spreads).sum(-1) <= 1)
