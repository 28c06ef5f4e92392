"""Scores of ranked classes. A label of -1 is skipped, and ties go to the lower class."""

import numpy as np

from foreact.core.arrays import Bools, Floats, Ints

NO_LABEL = -1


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


def fuse_views(logits: Floats | Bools, segments: Ints) -> Floats:
    """(S, C) mean of the (N, C) logits of each segment's views. `segments` counts from 0 to S."""
    sums = np.zeros((segments.max() + 1, logits.shape[1]))
    np.add.at(sums, segments, logits)
    return sums / np.bincount(segments)[:, None]


def softmax(logits: Floats) -> Floats:
    weights = np.exp(logits - logits.max(-1, keepdims=True))
    return np.asarray(weights / weights.sum(-1, keepdims=True))


def marginal(action_logits: Floats, class_of_action: Ints, classes: int) -> Floats:
    """(N, classes) chances of verbs or nouns, for a model without heads for them."""
    return np.asarray(softmax(action_logits) @ (class_of_action[:, None] == np.arange(classes)))


def goal_given_action(actions: Ints, goals: Ints, shape: tuple[int, int]) -> Floats:
    """(A, G) co-occurrence prior of training labels. An action without counts keeps a zero row."""
    counts = np.zeros(shape, np.float32)
    labelled = (actions != NO_LABEL) & (goals != NO_LABEL)
    np.add.at(counts, (actions[labelled], goals[labelled]), 1)
    return np.asarray(counts / counts.sum(1, keepdims=True).clip(min=1))
