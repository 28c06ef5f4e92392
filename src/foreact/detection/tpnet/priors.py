"""SSD's priors, boxes coded against them, and which prior learns which actor.

Boxes here are in shares of the picture's sides.
"""

from functools import cache

import numpy as np

from foreact.core.arrays import Floats, Ints
from foreact.core.boxes import centres, from_centres, iou, sizes
from foreact.detection.tpnet.config import PAPER_SIDE

SIDES = (30, 60, 111, 162, 213, 264, 315)  # of each map's priors, in 300ths; the last ends the list
RATIOS = ((2,), (2, 3), (2, 3), (2, 3), (2,), (2,))
PER_CELL = tuple(2 + 2 * len(ratios) for ratios in RATIOS)
SSD300_GRIDS, SSD300_STEPS = (38, 19, 10, 5, 3, 1), (8, 16, 32, 64, 100, 300)
CENTRE_UNIT, SIZE_UNIT = 0.1, 0.2
MAX_GROWTH = 10.0  # in log sizes: an untrained network's output must not overflow
MATCH_IOU = 0.5
UNMATCHED = -1


@cache
def priors_of(grids: tuple[int, ...]) -> Floats:
    """(P, 4) centres and sizes, by map, row, column and shape. `grids` are the six maps' sides."""
    steps = SSD300_STEPS if grids == SSD300_GRIDS else [PAPER_SIDE / grid for grid in grids]
    rows = []
    for grid, step, side, larger, ratios in zip(
        grids, steps, SIDES, SIDES[1:], RATIOS, strict=False
    ):
        shapes = [(side, side), (np.sqrt(side * larger),) * 2]
        for root in np.sqrt(ratios):
            shapes += [(side * root, side / root), (side / root, side * root)]
        middles = (np.arange(grid) + 0.5) * step
        rows += [(x, y, *shape) for y in middles for x in middles for shape in shapes]
    return (np.array(rows, np.float32) / PAPER_SIDE).clip(0, 1)


def encode(boxes: Floats, priors: Floats) -> Floats:
    """(N, K, 4) boxes against (N, 4) priors: a prior anchors every time step."""
    centre, size = priors[:, None, :2], priors[:, None, 2:]
    shift = (centres(boxes) - centre) / (CENTRE_UNIT * size)
    return np.concatenate([shift, np.log(sizes(boxes) / size) / SIZE_UNIT], -1)


def decode(codes: Floats, priors: Floats) -> Floats:
    centre, size = priors[:, None, :2], priors[:, None, 2:]
    growth = np.exp(np.minimum(codes[..., 2:] * SIZE_UNIT, MAX_GROWTH))
    return from_centres(centre + codes[..., :2] * CENTRE_UNIT * size, size * growth)


def match(micro_tubes: Floats, priors: Floats) -> Ints:
    """(P,) each prior's actor, or UNMATCHED. `micro_tubes` is (G, frames, 4)."""
    if not len(micro_tubes):
        return np.full(len(priors), UNMATCHED)
    corners = np.asfortranarray(from_centres(priors[:, :2], priors[:, 2:]))
    overlaps = np.array([np.mean([iou(corners, box) for box in tube], 0) for tube in micro_tubes])
    actors = np.where(overlaps.max(0) >= MATCH_IOU, overlaps.argmax(0), UNMATCHED)
    for actor in np.argsort(-overlaps.max(1), kind="stable"):
        best = overlaps[actor].argmax()
        actors[best], overlaps[:, best] = actor, -1  # two actors never claim the same prior
    return actors
