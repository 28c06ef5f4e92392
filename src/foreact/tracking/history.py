"""A track's recent boxes at fixed times, which is all that a network that reads tracks gets."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from foreact.core.arrays import Floats
from foreact.tracking.track import Track

FINEST_S = 1 / 30
LAGS_S = np.r_[np.arange(15) * FINEST_S, 0.55, 0.65, 0.8, 1.0, 1.2, 1.4, 1.6]
_APART_S = 4 * LAGS_S[-1]


class Histories(NamedTuple):
    boxes: Floats  # (N, L, 4) at LAGS_S before the last sighting; the first box stands for earlier
    context: Floats  # (N, 4) seconds known, seconds between sightings, picture width and height


def interpolate(times_s: Floats, boxes: Floats, at_s: Floats) -> Floats:
    """(..., 4) the boxes at any times within the rising `times_s`."""
    places = np.interp(at_s, times_s, np.arange(len(times_s), dtype=float))
    before = places.astype(int)
    earlier, later = boxes.take(before, 0), boxes.take(before + 1, 0, mode="clip")
    return np.asarray(earlier + (later - earlier) * (places - before)[..., None])


def histories(lags_s: Floats, boxes: Floats, counts: Sequence[int], sizes: Floats) -> Histories:
    """From N tracks' sightings end to end, `counts` of each, newest first with a lag of 0."""
    known_s = np.minimum(lags_s[np.cumsum(counts) - 1], LAGS_S[-1])
    # One search serves all tracks when each has its own stretch of one time line.
    starts_s = np.arange(len(counts)) * (lags_s.max() + _APART_S)
    at_s = starts_s[:, None] + np.minimum(LAGS_S, known_s[:, None])
    resampled = interpolate(lags_s + starts_s.repeat(counts), boxes, at_s)
    context = np.empty((len(counts), 4), np.float32)
    context[:, 0], context[:, 2:] = known_s, sizes
    context[:, 1] = known_s / np.maximum(np.subtract(counts, 1), 1)
    return Histories(resampled.astype(np.float32), context)


def histories_of(tracks: Sequence[Track], size: tuple[int, int]) -> Histories:
    """Of one or more tracks in a picture of this width and height."""
    recent = [track.sightings[_first_needed(track) :][::-1] for track in tracks]
    lags_s = np.concatenate([rows[0, 0] - rows[:, 0] for rows in recent])
    return histories(lags_s, np.concatenate(recent)[:, 1:], list(map(len, recent)), np.array(size))


def _first_needed(track: Track) -> int:
    return max(int(track.times_s.searchsorted(track.seen_s - LAGS_S[-1] + 1e-6)) - 1, 0)
