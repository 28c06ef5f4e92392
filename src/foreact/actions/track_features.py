"""How a person's box and joints lie and move, measured in their own size."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from foreact.core.arrays import Floats
from foreact.core.boxes import sizes
from foreact.core.skeleton import JOINTS, MIRRORED, SEEN_SCORE, SHOULDERS
from foreact.tracking.track import Track

RATE = 15  # boxes a second that the history is resampled to
LAGS = np.array([2, 5, 20])  # in those steps

_BODY = [0, *range(SHOULDERS.start, len(JOINTS))]  # the nose stands for the head
# One of each two pairs that a mirror swaps.
_PAIRS = np.array([p for p in combinations(_BODY, 2) if list(p) <= sorted(MIRRORED[list(p)])])


def summarise_boxes(times_s: Floats, boxes: Floats, picture_height: int) -> Floats:
    """times_s (T,) rising; boxes (T, 4). The first number is the log of their duration."""
    span_s = times_s[-1] - times_s[0]
    steps = np.arange(int(span_s * RATE + 0.5) + 1)
    grid_s = times_s[-1] - steps[::-1] / RATE
    x1, y1, x2, y2 = (np.interp(grid_s, times_s, column) for column in boxes.T)
    height = np.maximum(y2 - y1, 1)
    log_width, log_height = np.log(np.maximum(x2 - x1, 1)), np.log(height)
    state = np.array([(x1 + x2) / 2, (y1 + y2) / 2, y1, y2, log_width, log_height])
    change = state[:, None] - state[:, np.maximum(steps - LAGS[:, None], 0)]
    change[:4] /= height
    change[0] = abs(change[0])
    change = np.arcsinh(8 * change).reshape(-1, len(steps))
    aspect = log_width - log_height
    shape = [
        np.log(span_s + 0.1),
        aspect.mean(),
        aspect.std(),
        aspect.min(),
        aspect.max(),
        log_height.mean() - np.log(picture_height),
        (y2 > 0.97 * picture_height).mean(),  # the legs are out of the picture
    ]
    return np.concatenate([shape, change.mean(1), change.std(1)])


def cut(track: Track, since_s: float) -> Track:
    """A view without the older past, which short training clips lack. The newest always stays."""
    box, pose = (
        min(t.searchsorted(since_s), len(t) - 1) for t in (track.times_s, track.pose_times_s)
    )
    return replace(
        track,
        sightings=track.sightings[box:],
        pose_times_s=track.pose_times_s[pose:],
        poses=track.poses[pose:],
    )


def summarise_joints(track: Track) -> tuple[Floats, Floats]:
    """The posture, which is the joints' mean layout, and the gesture, which is how it changes.

    Someone without joints has zeros, as if none of theirs were seen.
    """
    poses = track.poses if len(track.poses) else np.zeros((1, len(JOINTS), 3))
    poses = poses / [*[max(sizes(track.box).max(), 1)] * 2, 1]
    both_ways = np.array([_layout(poses), _layout(poses[:, MIRRORED])])
    ramp = np.linspace(-1, 1, len(poses)) * (len(poses) > 1) / len(poses)
    # Sorted over the two ways, the numbers survive a mirror, and left taken for right.
    layouts = np.concatenate([both_ways.min(0), both_ways.max(0)], 1)
    gesture = np.concatenate([layouts.std(0), 1.5 * ramp @ layouts])
    return layouts.mean(0).astype(np.float32), np.arcsinh(20 * gesture).astype(np.float32)


def _layout(poses: Floats) -> Floats:
    """(T, D) how far apart each pair of joints is, across, down and in all, and their scores."""
    starts, ends = poses[:, _PAIRS[:, 0]], poses[:, _PAIRS[:, 1]]
    seen = np.clip(np.minimum(starts, ends)[..., 2] / SEEN_SCORE, 0, 1) ** 2
    across, down = (ends - starts)[..., :2].transpose(2, 0, 1) * seen
    scores = poses[:, _BODY, 2] / 3
    return np.concatenate([abs(across), down, np.hypot(across, down), scores], 1)
