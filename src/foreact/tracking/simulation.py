"""Labelled tracks as a stream would see them: briefly, at any frame rate, through a detector."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field, NonNegativeFloat

from foreact.core.arrays import Bools, Floats, Ints
from foreact.core.boxes import sizes
from foreact.core.settings import Settings
from foreact.tracking.history import FINEST_S, LAGS_S, Histories, histories, interpolate

if TYPE_CHECKING:  # every run reads `Roughness`, and must not wait for the table library
    from foreact.tracking.labelled import LabelledTrack

_APART_S = 1000.0
_SLOTS = round(LAGS_S[-1] / FINEST_S) + 2  # the most sightings that a history can use
SLOWEST_RATE = 4.0
BRIEF_S = 0.49  # the history that `evaluate` gives: half a second of frames


class Roughness(Settings):
    noisy_share: float = Field(0.15, ge=0, le=1)  # of the samples get a detector's errors
    noise: NonNegativeFloat = 0.11  # the largest standard deviation of an edge, in box sizes
    slow_share: float = Field(0.15, ge=0, le=1)  # of the samples get a lower frame rate
    whole_share: float = Field(0.25, ge=0, le=1)  # of the samples keep all their history
    brief_share: float = Field(0.45, ge=0, le=1)  # keep BRIEF_S; the rest keep anything up to 1 s


class TrackPool:
    """Tracks end to end on one time line. A row is one labelled box."""

    def __init__(self, tracks: Sequence[LabelledTrack]) -> None:
        self.tracks = tracks
        self.track_of = np.arange(len(tracks)).repeat([len(track.frames) for track in tracks])
        spans_s = np.array([track.times_s[-1] - track.times_s[0] for track in tracks])
        self._first_s = np.cumsum(spans_s + _APART_S) - spans_s
        self._last_s = self._first_s + spans_s
        own_s = np.concatenate([track.times_s - track.times_s[0] for track in tracks])
        self._times_s = own_s + self._first_s[self.track_of]
        self._boxes = np.concatenate([track.boxes for track in tracks]).astype(np.float32)
        self._sizes = np.array([track.size for track in tracks], np.float32)
        self._periods_s = spans_s / np.maximum([len(track.frames) - 1 for track in tracks], 1)

    def left_s(self) -> Floats:
        """For each row, how long its track goes on."""
        return np.asarray(self._last_s[self.track_of] - self._times_s)

    def sides(self) -> Floats:
        """For each row, its box's longer side."""
        return np.asarray(sizes(self._boxes).max(1))

    def name(self, row: int) -> str:
        track = self.tracks[self.track_of[row]]
        return f"{track.video}, track {track.name}"

    def later(self, rows: Ints, ahead_s: Floats) -> tuple[Floats, Bools]:
        """(N, H, 4) the true boxes `ahead_s` (N, H) later, and (N, H) whether there are any."""
        at_s, last_s = self._times_s[rows, None] + ahead_s, self._last_s[self.track_of[rows], None]
        return self._at(np.minimum(at_s, last_s)), at_s <= last_s + 1e-6

    def seen(
        self, rows: Ints, pace: Floats, rough: Roughness, rng: np.random.Generator
    ) -> Histories:
        """The histories up to `rows`, each played `pace` times as fast as it happened."""
        count, tracks, now_s = len(rows), self.track_of[rows], self._times_s[rows]
        period_s = np.maximum(self._periods_s[tracks], FINEST_S)
        slow = rng.random(count) < rough.slow_share
        slower_s = FINEST_S * (SLOWEST_RATE * FINEST_S) ** -rng.random(count)
        lags_s = np.where(slow, np.maximum(slower_s, period_s), period_s)[:, None] * range(_SLOTS)

        lot = rng.random(count)
        kinds = [lot < rough.whole_share, lot < rough.whole_share + rough.brief_share]
        wanted_s = np.select(kinds, [np.inf, BRIEF_S], rng.random(count))
        known_s = np.minimum(wanted_s, (now_s - self._first_s[tracks]) / pace)
        kept = lags_s <= known_s[:, None] + 1e-6
        kept[:, 1:] &= lags_s[:, :-1] < LAGS_S[-1] - 1e-6
        noisy = rng.random(count) < rough.noisy_share
        # A detector misses single frames, and loses someone for a while.
        lost_s = rng.uniform(0, 3, (count, 1)) ** 2 + np.array([0, 1]) * rng.random((count, 1)) ** 2
        missed = (lags_s > lost_s[:, :1]) & (lags_s < lost_s[:, 1:])
        missed |= rng.random(lags_s.shape) < 0.03
        kept[:, 1:] &= ~(missed & noisy[:, None])[:, 1:]

        sample, slot = kept.nonzero()
        boxes = self._at(now_s[sample] - lags_s[kept] * pace[sample])
        shaken = noisy[sample]
        errors = _errors(int(noisy.sum()), rough.noise, rng)[
            (noisy.cumsum() - 1)[sample[shaken]], slot[shaken]
        ]
        boxes[shaken] += errors * sizes(boxes[shaken]).max(1, keepdims=True)
        return histories(lags_s[kept], boxes, kept.sum(1).tolist(), self._sizes[tracks])

    def _at(self, at_s: Floats) -> Floats:
        return interpolate(self._times_s, self._boxes, at_s)


def drawn(cumulative_odds: Floats, count: int, rng: np.random.Generator) -> Ints:
    """`count` places, each as likely as its odds, in rising order."""
    lots = np.sort(rng.random(count)) * cumulative_odds[-1]
    return np.asarray(cumulative_odds.searchsorted(lots))


def _errors(count: int, largest: float, rng: np.random.Generator) -> Floats:
    """(count, slots, 4) edge errors in box sizes. They last over frames, and a few are gross."""
    errors = rng.standard_normal((_SLOTS, count, 4), np.float32)
    errors[..., 2] += 0.4 * errors[..., 0]  # a box shifts more often than it stretches
    errors *= np.where(rng.random((_SLOTS, count, 1)) < 0.05, 3, 0.8)
    fresh = rng.uniform(0.15, 0.8, (count, 1))  # the rest of an error lingers
    flicker = fresh * errors[::-1, ::-1]  # other samples' numbers serve as new ones
    memory = 1 - rng.uniform(0.05, 0.6, (count, 1))
    errors[1:] *= np.sqrt(1 - memory**2)
    for slot in range(1, _SLOTS):
        errors[slot] += memory * errors[slot - 1]
    level = largest * 8 ** -rng.random((count, 1)) * rng.uniform(0.6, 1, (count, 4))
    return np.asarray(((errors * np.sqrt(1 - fresh**2) + flicker) * level).swapaxes(0, 1))
