"""Scores detections against labels by the ACT protocol. Never sees a model."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from foreact.core.arrays import Bools, Floats
from foreact.core.boxes import iou_matrix


class Scene(NamedTuple):
    """One frame's guesses and labels."""

    boxes: Floats  # (N, 4)
    scores: Floats  # (N,)
    truth: Floats  # (M, 4)
    ignore: Bools  # (M,)


def box_ap(scenes: Iterable[Scene], threshold: float = 0.5) -> float:
    """Average precision of boxes of one class. A guess on an ignored box does not count."""
    scores, hits, truths = [], [], 0
    for scene in scenes:
        overlaps = iou_matrix(scene.boxes, scene.truth)
        truths += int((~scene.ignore).sum())
        free = ~scene.ignore
        for guess in np.argsort(-scene.scores, kind="stable"):
            fits = overlaps[guess] * free
            hit = fits.max(initial=0) >= threshold
            if hit:
                free[fits.argmax()] = False
            if hit or overlaps[guess, scene.ignore].max(initial=0) < threshold:
                scores.append(scene.scores[guess])
                hits.append(hit)
    found = np.cumsum(np.array(hits, bool)[np.argsort(-np.array(scores), kind="stable")])
    precision = np.r_[1, found / np.arange(1, len(found) + 1)]
    return float(np.trapezoid(precision, np.r_[0, found / max(truths, 1)]))
