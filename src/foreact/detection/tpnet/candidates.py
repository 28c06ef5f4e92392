"""From one guess for each prior to a few micro-tubes for each class."""

from typing import NamedTuple

import numpy as np

from foreact.core.arrays import Floats, Ints
from foreact.core.boxes import iou
from foreact.detection.tpnet.priors import decode

BEFORE_NMS = 50
NMS_IOU = 0.45


class Candidates(NamedTuple):
    priors: Ints  # (N,)
    labels: Ints  # (N,) the row of scores that each was chosen by
    scores: Floats  # (N,)
    boxes: Floats  # (N, K, 4) in shares of the picture's sides


def select(
    scores: Floats, codes: Floats, priors: Floats, frames: int, min_score: float, most: int
) -> Candidates:
    """For each row of `scores` (C, P), the `most` best priors that suppression leaves.

    `codes` is (P, K, 4), and two micro-tubes overlap by the mean IoU of their first `frames` boxes.
    """
    labels = np.flatnonzero(scores.max(1) > min_score)
    rows, scores = np.arange(len(labels)), scores[labels]
    best = np.argpartition(scores, -min(BEFORE_NMS, len(priors)))[:, -BEFORE_NMS:]
    left = scores[rows[:, None], best]
    boxes = decode(codes[best.ravel()], priors[best.ravel()]).reshape(*best.shape, *codes.shape[1:])
    # (frames, C, 50, 4), with the corners outermost in memory, where NumPy compares them fastest.
    tubes = np.moveaxis(boxes[:, :, :frames].transpose(3, 2, 0, 1).copy(), 0, -1)
    kept = np.zeros(best.shape, bool)
    for _ in range(most):  # every class takes its next best at once
        picks = left.argmax(1)
        if not (found := left[rows, picks] > min_score).any():
            break
        kept[rows[found], picks[found]] = True
        left[iou(tubes, tubes[:, rows, picks, None]).mean(0) > NMS_IOU] = 0
        left[rows, picks] = 0
    chosen = kept.nonzero()[0]
    return Candidates(best[kept], labels[chosen], scores[chosen, best[kept]], boxes[kept])
