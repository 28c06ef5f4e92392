"""Where a track stands on the ground, and how fast it moves over it."""

import numpy as np

from foreact.core.arrays import Floats
from foreact.core.boxes import feet
from foreact.core.ground import Ground
from foreact.tracking.track import Track

SPEED_WINDOW_S = 1.0  # a whole stride, over which the swing of the box cancels out
FIRST_SPEED_S = 0.5  # any sooner, a speed would be mostly the box's jitter


def locate(track: Track, ground: Ground, scale: Floats) -> tuple[Floats, Floats]:
    """The feet in metres, and their velocity in metres a second. Each is NaN while unknown.

    `scale` takes the track's x and y to the pixels that the ground was given in.
    """
    times_s = track.path[:, 0]
    first = times_s.searchsorted(times_s[-1] - SPEED_WINDOW_S + 1e-6) - 1
    rows = track.path[max(first, 0) :]
    places = ground.to_metres(feet(rows[:, 1:]) * scale)
    if rows[-1, 0] - rows[0, 0] < FIRST_SPEED_S - 1e-6:
        return places[-1], np.full(2, np.nan)
    lags_s = rows[:, 0] - rows[:, 0].mean()
    return places[-1], lags_s @ (places - places[-1]) / (lags_s @ lags_s)  # least squares
