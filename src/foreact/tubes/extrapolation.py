"""The future of a tube as a straight line, which is also the baseline of a learnt one."""

from dataclasses import replace

import numpy as np

from foreact.core.arrays import Floats, Ints
from foreact.tubes.table import TubeTable, origins, ranges

VELOCITY_FRAMES = 5


def inside(boxes: Floats, size: Floats) -> Floats:
    """The boxes within a picture of `size`, and at least a pixel wide and high."""
    corner = np.minimum(np.maximum(boxes[..., :2], 0), size - 1)
    return np.concatenate([corner, np.minimum(np.maximum(boxes[..., 2:], corner + 1), size)], -1)


def continued(seen: TubeTable, cuts: Ints, stops: Ints, sizes: Floats | None) -> TubeTable:
    """Tubes that reach their video's cut go on to its stop.

    They move at the velocity of their last frames within `sizes` (V, 2), or hold still without.
    """
    ends = np.where(seen.stops == cuts[seen.videos], stops[seen.videos], seen.stops)
    rows, frames = ranges(seen.starts, ends)
    last = seen.stops - 1
    boxes = seen.boxes.take(seen.origins[rows] + np.minimum(frames, last[rows]), axis=0)
    if sizes is not None:
        back = np.minimum(VELOCITY_FRAMES - 1, last - seen.starts)
        velocity = (seen.box_on(last) - seen.box_on(last - back)) / np.maximum(back, 1)[:, None]
        later = np.flatnonzero(frames > last[rows])
        rows = rows[later]
        moved = boxes[later] + velocity[rows] * (frames[later] - last[rows])[:, None]
        boxes[later] = inside(moved, sizes[seen.videos[rows]])
    places = origins(seen.starts, ends)
    return replace(seen, stops=ends, origins=places, boxes=boxes, box_scores=np.zeros(len(boxes)))
