"""Resizing and cropping, done the same way in training and in a stream."""

from typing import cast

import cv2
import numpy as np

from foreact.core.arrays import Floats, Image


def resize(image: Image, width: int, height: int) -> Image:
    """Resize without aliasing. Exact halvings come first: OpenCV has a fast path for those."""
    while image.shape[1] >= 2 * width and image.shape[0] >= 2 * height:
        half = (image.shape[1] // 2, image.shape[0] // 2)
        image = cast(Image, cv2.resize(image, half, interpolation=cv2.INTER_LINEAR))
    if image.shape[:2] == (height, width):
        return image
    return cast(Image, cv2.resize(image, (width, height), interpolation=cv2.INTER_LINEAR))


def shrink_to(image: Image, max_side: int) -> Image:
    """The picture with its aspect ratio kept and its longer side at most `max_side`."""
    height, width = image.shape[:2]
    scale = min(1.0, max_side / max(height, width))
    return resize(image, max(1, round(width * scale)), max(1, round(height * scale)))


def to_jpeg(image: Image, max_side: int = 960) -> bytes:
    """For a page or a message."""
    small = cv2.cvtColor(shrink_to(image, max_side), cv2.COLOR_RGB2BGR)
    return bytes(cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 75])[1].data)


def square_crop(image: Image, box: Floats, margin: float, side: int) -> Image:
    """`side` pixels square, covering `margin` times the box's longer side. Edges are repeated.

    The cost does not depend on the picture's size.
    """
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
