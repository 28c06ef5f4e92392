"""Moves boxes from one frame to the next with the pixels inside them."""

from typing import cast

import cv2
import numpy as np

from foreact.core.arrays import Floats, Image
from foreact.video.pictures import shrink_to

MAX_SIDE = 640
# Where the points lie in a box: in its middle, which is seldom background.
_POINTS = np.array([(x, y) for x in (0.35, 0.5, 0.65) for y in (0.15, 0.3, 0.45, 0.6, 0.75)])


def grey_picture(image: Image) -> Image:
    return cast(Image, cv2.cvtColor(shrink_to(image, MAX_SIDE), cv2.COLOR_RGB2GRAY))


def carried(boxes: Floats, earlier: Image, later: Image, source_width: int) -> Floats:
    """`boxes` (N, 4) of the earlier grey picture, where they are on the later, in source pixels."""
    if not len(boxes):
        return boxes
    scale = earlier.shape[1] / source_width
    starts = boxes[:, None, :2] + _POINTS * (boxes[:, None, 2:] - boxes[:, None, :2])
    points = (starts * scale).reshape(-1, 2).astype(np.float32)
    ends, followed, _ = cv2.calcOpticalFlowPyrLK(
        earlier, later, points, points.copy(), winSize=(11, 11), maxLevel=2
    )
    shifts = np.where(followed, ends - points, 0).reshape(starts.shape)
    return cast(Floats, boxes + np.tile(np.median(shifts, 1) / scale, 2))
