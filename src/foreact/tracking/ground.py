"""Where a track stands on the ground, how fast it moves, and its path without perspective."""

from typing import NamedTuple, Self

import numpy as np

from foreact.core.arrays import Floats
from foreact.core.boxes import feet
from foreact.core.ground import Ground
from foreact.tracking.track import Track

SPEED_WINDOW_S = 1.0  # a whole stride, over which the swing of the box cancels out
FIRST_SPEED_S = 0.5  # any sooner, a speed would be mostly the box's jitter
MOST_ZOOM = 4.0  # by which perspective may grow someone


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


class Perspective(NamedTuple):
    """Takes the perspective out of N people's boxes, and puts it back.

    Flattened, a steady walk on the ground is a steady motion of a box of one size. Around each
    person's present feet nothing changes, so the boxes still look like this camera's.
    """

    anchors: Floats  # (N, 1, 2) the present feet
    slopes: Floats  # (N, 1, 2) the share by which a pixel brings them nearer; 0 without a ground

    @classmethod
    def at(cls, boxes: Floats, ground: Ground | None, scale: Floats) -> Self:
        anchors = feet(boxes)[:, None]
        if ground is None:
            return cls(anchors, np.zeros_like(anchors))
        nearness = ground.nearness(anchors * scale)[..., None]
        nearness = np.where(nearness > 0.05, nearness, np.inf)  # the horizon has no ground
        return cls(anchors, ground.homography[2, :2] * scale / nearness)

    def flattened(self, boxes: Floats) -> Floats:
        """(N, T, 4) from (N, T, 4)."""
        return self._shrunk(boxes, self.slopes)

    def restored(self, boxes: Floats) -> Floats:
        return self._shrunk(boxes, -self.slopes)

    def _shrunk(self, boxes: Floats, slopes: Floats) -> Floats:
        if not slopes.any():
            return boxes
        zoom = 1 + ((feet(boxes) - self.anchors) * slopes).sum(-1, keepdims=True)
        origins = np.tile(self.anchors, 2)
        return origins + (boxes - origins) / np.maximum(zoom, 1 / MOST_ZOOM)
