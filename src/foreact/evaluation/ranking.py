"""Scores of ranked classes. A label of -1 is skipped, and ties go to the lower class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from foreact.core.arrays import Bools, Floats, Ints, softmax
from foreact.data.steps import NO_LABEL
from foreact.evaluation.resampling import Resampled, resampled_mean


@dataclass(frozen=True, eq=False)
class Ranking:
    """Scores of one kind of label for N segments. -inf is no answer."""

    classes: Sequence[str]
    scores: Floats  # (N, C)


# By column of segments.csv. "now" ranks the actions for the middle of each segment.
Rankings = Mapping[str, Ranking]


def hits(scores: Floats, labels: Ints, k: int) -> Bools:
    """(N,) whether each label is among the `k` best of its (N, C) scores.

    A class scored -inf is never hit, and nor is a label of C or more: one that the model lacks.
    """
    known = (labels >= 0) & (labels < scores.shape[1])
    own = np.take_along_axis(scores, np.where(known, labels, 0)[:, None], 1)
    lower = np.arange(scores.shape[1]) < labels[:, None]
    ahead = ((scores > own) | ((scores == own) & lower)).sum(1)
    return np.asarray(known & (ahead < k) & (own[:, 0] > -np.inf))


def accuracy(scores: Floats, labels: Ints, k: int = 1) -> float:
    return float(hits(scores, labels, k)[labels != NO_LABEL].mean())


def class_recalls(scores: Floats, labels: Ints, k: int) -> dict[int, float]:
    """The top-`k` recall of each class that occurs among `labels`."""
    labelled = labels != NO_LABEL
    totals = np.bincount(labels[labelled])
    found = np.bincount(labels[labelled], hits(scores, labels, k)[labelled])
    return {int(label): float(found[label] / totals[label]) for label in np.flatnonzero(totals)}


def mean_recall(scores: Floats, labels: Ints, k: int = 5) -> float:
    return float(np.mean(list(class_recalls(scores, labels, k).values())))


def resampled_hits(
    scores: Floats, labels: Ints, videos: ArrayLike, k: int = 1, *, by_class: bool = False
) -> Resampled:
    """In percent: of `accuracy`, or with `by_class` of `mean_recall`."""
    rows = labels != NO_LABEL
    right, classes = 100 * hits(scores, labels, k)[rows], labels[rows] * by_class
    return resampled_mean(np.asarray(videos)[rows], right, 1, classes)


def fuse_views(logits: Floats | Bools, segments: Ints) -> Floats:
    """(S, C) mean of the (N, C) logits of each segment's views. `segments` counts from 0 to S."""
    sums = np.zeros((segments.max() + 1, logits.shape[1]))
    np.add.at(sums, segments, logits)
    return sums / np.bincount(segments)[:, None]


def marginal(action_logits: Floats, class_of_action: Ints, classes: int) -> Floats:
    """(N, classes) chances of verbs or nouns, for a model without heads for them."""
    return np.asarray(softmax(action_logits) @ (class_of_action[:, None] == np.arange(classes)))
