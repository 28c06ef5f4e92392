"""Futures without a learnt forecaster: the detector's future boxes, then a straight line."""

from collections.abc import Sequence

import numpy as np

from foreact.core.arrays import Floats
from foreact.core.frame import Frame
from foreact.tracking.track import Track


class Extrapolator:
    def forecast(self, frame: Frame, tracks: Sequence[Track], ahead_s: Floats) -> Floats:
        """(N, H, 4) each track's boxes at H times after the frame."""
        futures = np.empty((len(tracks), len(ahead_s), 4))
        for future, track in zip(futures, tracks, strict=True):
            if track.others is None or track.others_s is None:
                future[:] = track.box
                continue
            later = track.others_s > 0
            times_s, boxes = (
                np.r_[0, track.others_s[later]],
                np.vstack([track.box, track.others[later]]),
            )
            beyond = (
                np.maximum(ahead_s - times_s[-1], 0)[:, None] * (boxes[-1] - boxes[0]) / times_s[-1]
            )
            future[:] = np.column_stack([np.interp(ahead_s, times_s, c) for c in boxes.T]) + beyond
        return futures
