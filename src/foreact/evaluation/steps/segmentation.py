"""Scores `now` on every row, by the measures of action segmentation (Lea et al., 2017)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from foreact.core.arrays import Ints
from foreact.data.steps import NO_LABEL


class Track(NamedTuple):
    """One video's step on each row. -1 is none."""

    true: Ints
    said: Ints


def segmentation_scores(tracks: Sequence[Track]) -> dict[str, float]:
    """Accuracy is over the rows within a step. Edit is a mean over videos; F1 pools them."""
    true, said = map(np.concatenate, zip(*tracks, strict=True))
    busy = true != NO_LABEL
    if not busy.any():
        return {}
    spans = [(_spans(track.true), _spans(track.said)) for track in tracks]
    edits = [1 - _edits(a[:, 0], b[:, 0]) / max(len(a), len(b), 1) for a, b in spans]
    hits, count = sum(_hits(a, b) for a, b in spans), sum(len(a) + len(b) for a, b in spans)
    scores = {
        "now_frame_accuracy": np.mean(said[busy] == true[busy]),
        "now_edit": np.mean(edits),
        "now_f1@50": 2 * hits / count,
    }
    if not busy.all():
        scores["now_idle_accuracy"] = np.mean(said[~busy] == NO_LABEL)
    return {key: 100 * float(share) for key, share in scores.items()}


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
