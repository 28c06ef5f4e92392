"""Square crops around a person, at a cost that does not depend on the picture's size."""

from typing import cast

import cv2
import numpy as np

from foreact.core.arrays import Floats, Image
from foreact.video.pictures import resize


def square_crop(image: Image, box: Floats, margin: float, side: int) -> Image:
    """`side` pixels square, covering `margin` times the box's longer side. Edges are repeated."""
    x1, y1, x2, y2 = box.tolist()
    span = margin * max(x2 - x1, y2 - y1, 1)
    sampled = side * (2 if span > 1.5 * side else 1)  # sampled finer and halved, against aliasing
    step = span / sampled
    inset = (step - 1 - span) / 2
    matrix = np.array([[step, 0, (x1 + x2) / 2 + inset], [0, step, (y1 + y2) / 2 + inset]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    crop = cv2.warpAffine(
        image, matrix, (sampled, sampled), flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
    return resize(cast(Image, crop), side, side)
