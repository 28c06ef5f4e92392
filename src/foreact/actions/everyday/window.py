"""A track's boxes and joints at evenly spaced moments. Training and streams both use it."""

from typing import NamedTuple, Protocol

import numpy as np

from foreact.core.arrays import Floats
from foreact.core.boxes import centres
from foreact.core.skeleton import JOINTS
from foreact.tracking.history import interpolate

NEVER = -1.0  # the age of what has not been seen yet


class Observed(Protocol):
    """A `Track`, or a simulated one."""

    @property
    def times_s(self) -> Floats: ...
    @property
    def boxes(self) -> Floats: ...
    @property
    def pose_times_s(self) -> Floats: ...
    @property
    def poses(self) -> Floats: ...


class Window(NamedTuple):
    boxes: Floats  # (T, 4)
    poses: Floats  # (T, 17, 3) the newest at each moment, from the centre of its own box
    ages_s: Floats  # (T, 2) of the newest box, and of that pose


def window_at(track: Observed, at_s: Floats) -> Window:
    times_s, pose_times_s = track.times_s, track.pose_times_s
    ages_s = np.full((len(at_s), 2), NEVER, np.float32)
    poses = np.zeros((len(at_s), len(JOINTS), 3), np.float32)
    for column, seen_s in enumerate((times_s, pose_times_s)):
        newest = seen_s.searchsorted(at_s + 1e-4) - 1
        known = newest >= 0
        newest = newest[known]
        ages_s[known, column] = (at_s[known] - seen_s[newest]).clip(0)
    poses[known] = track.poses[newest]
    boxes = interpolate(times_s, track.boxes, np.concatenate([at_s, pose_times_s[newest]]))
    poses[known, :, :2] -= centres(boxes[len(at_s) :, None])
    return Window(boxes[: len(at_s)].astype(np.float32), poses, ages_s)
