"""Scores `now` on every row, by the measures of action segmentation (Lea et al., 2017)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from foreact.core.arrays import Floats, Ints
from foreact.data.steps import NO_LABEL
from foreact.evaluation.resampling import Resampled, resampled_mean


class Track(NamedTuple):
    """One video's step on each row. -1 is none."""

    true: Ints
    said: Ints


def segmentation_scores(tracks: Sequence[Track]) -> dict[str, float]:
    """Accuracy is over the rows within a step. Edit is a mean over videos; F1 pools them."""
    return {key: float(sums.sum() / of.sum()) for key, (sums, of) in _shares(tracks).items()}


def resampled_segmentation(tracks: Sequence[Track]) -> dict[str, Resampled]:
    return {key: resampled_mean(range(len(tracks)), *each) for key, each in _shares(tracks).items()}


def _shares(tracks: Sequence[Track]) -> dict[str, Floats]:
    """For each score, (2, videos) its numerators in percent, and its denominators."""
    if not any((track.true != NO_LABEL).any() for track in tracks):
        return {}
    counts = list(map(_counts, tracks))
    shares = {key: np.transpose([c[key] for c in counts]) * [[100.0], [1.0]] for key in counts[0]}
    return {key: each for key, each in shares.items() if each[1].any()}


def _counts(track: Track) -> dict[str, tuple[float, float]]:
    busy, right = track.true != NO_LABEL, track.true == track.said
    true, said = map(_spans, track)
    return {
        "now_frame_accuracy": (right[busy].sum(), busy.sum()),
        "now_edit": (1 - _edits(true[:, 0], said[:, 0]) / max(len(true), len(said), 1), 1),
        "now_f1@50": (2 * _hits(true, said), len(true) + len(said)),
        "now_idle_accuracy": (right[~busy].sum(), (~busy).sum()),
    }


def _spans(labels: Ints) -> Ints:
    """(S, 3) each run of a step: its label, its first row and the row after its last."""
    bounds = np.flatnonzero(np.diff(labels, prepend=-2, append=-2))
    spans = np.column_stack([labels[bounds[:-1]], bounds[:-1], bounds[1:]])
    return spans[spans[:, 0] != NO_LABEL]


def _edits(one: Ints, other: Ints) -> int:
    """Levenshtein's distance."""
    places = costs = np.arange(len(other) + 1)
    for done, label in enumerate(one, 1):
        costs = np.append(done, np.minimum(costs[1:] + 1, costs[:-1] + (other != label)))
        costs = np.minimum.accumulate(costs - places) + places
    return int(costs[-1])


def _hits(true: Ints, said: Ints) -> int:
    """How many true spans share half of their union with a said span of their label."""
    found = 0
    for label, first, stop in true:
        shared = np.minimum(said[:, 2], stop) - np.maximum(said[:, 1], first)
        union = np.maximum(said[:, 2], stop) - np.minimum(said[:, 1], first)
        found += bool(((said[:, 0] == label) & (2 * shared >= union)).any())
    return found
