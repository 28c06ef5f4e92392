"""Where a track stands on the ground, how fast it moves, and its path without perspective."""

from typing import NamedTuple, Self

import numpy as np

from foreact.core.arrays import Floats
from foreact.core.boxes import feet
from foreact.core.ground import Ground
from foreact.tracking.track import Track

# Across the picture, a whole stride, over which the swing of the box cancels out. Down it, longer:
# there a pixel of jitter is worth several times as many metres.
SPEED_WINDOWS_S = (1.0, 2.0)
FIRST_SPEED_S = 0.5  # any sooner, a speed would be mostly the box's jitter
MOST_ZOOM = 4.0  # by which perspective may grow someone
_NUDGES = np.array([[0, 0], [0.01, 0], [0, 0.01]])  # pixels


def locate(track: Track, ground: Ground, scale: Floats) -> tuple[Floats, Floats]:
    """The feet in metres, and their velocity in metres a second. Each is NaN while unknown.

    `scale` takes the track's x and y to the pixels that the ground was given in.
    """
    times_s, boxes = track.path[:, 0], track.path[:, 1:]
    place, *beside = ground.to_metres(feet(boxes[-1]) * scale + _NUDGES)
    if times_s[-1] - times_s[0] < FIRST_SPEED_S - 1e-6:
        return place, np.full(2, np.nan)
    flat = feet(Perspective.at(boxes[-1:], ground, scale).flattened(boxes[None])[0]) * scale
    rates = []
    for axis, window_s in enumerate(SPEED_WINDOWS_S):
        first = max(times_s.searchsorted(times_s[-1] - window_s + 1e-6) - 1, 0)
        lags_s = times_s[first:] - times_s[first:].mean()
        rates.append(lags_s @ flat[first:, axis] / (lags_s @ lags_s))  # least squares
    return place, rates @ (beside - place) / _NUDGES.max()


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
