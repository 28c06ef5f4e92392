"""Box arithmetic. A box is x1, y1, x2, y2, measured to pixel edges, in an array's last axis."""

import numpy as np

from foreact.core.arrays import Bools, Floats, Ints


def sizes(boxes: Floats) -> Floats:
    """(..., 2) width and height."""
    return boxes[..., 2:] - boxes[..., :2]


def centres(boxes: Floats) -> Floats:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def feet(boxes: Floats) -> Floats:
    """(..., 2) the middle of the bottom edge."""
    return centres(boxes[..., [0, 3, 2, 3]])


def areas(boxes: Floats) -> Floats:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def from_centres(centre: Floats, size: Floats) -> Floats:
    return np.concatenate([centre - size / 2, centre + size / 2], axis=-1)


def intersections(a: Floats, b: Floats) -> Floats:
    """The area shared by boxes at the same place in `a` and `b`, which broadcast."""
    # Side by side, since NumPy is slow along a last axis of two.
    width = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    height = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    shared: Floats = np.maximum(width, 0) * np.maximum(height, 0)
    return shared


def iou(a: Floats, b: Floats) -> Floats:
    """IoU of boxes at the same place in `a` and `b`, which broadcast. Two empty boxes give 0."""
    shared = intersections(a, b)
    return shared / np.maximum(areas(a) + areas(b) - shared, 1e-9)


def iou_matrix(a: Floats, b: Floats) -> Floats:
    """(N, M) IoU of every box of `a` (N, 4) with every box of `b` (M, 4)."""
    return iou(a[:, None], b[None])


def clip(boxes: Floats, width: float, height: float) -> Floats:
    return np.minimum(np.maximum(boxes, 0), np.array([width, height] * 2, boxes.dtype))


def suppress(overlaps: Floats, scores: Floats, threshold: float) -> Ints:
    """Greedy non-maximum suppression on (N, N) overlaps: the kept indices, best first."""
    clashes = overlaps > threshold
    dropped = np.zeros(len(scores), bool)
    kept = []
    for index in np.argsort(-scores, kind="stable").tolist():
        if not dropped[index]:
            kept.append(index)
            dropped |= clashes[index]
    return np.array(kept, np.int64)


def within_spread(futures: Floats, spreads: Floats, true: Floats) -> Bools:
    return np.asarray(np.square((centres(true) - centres(futures)) / spreads).sum(-1) <= 1)
