"""Resizing, done the same way in training and in a stream."""

from typing import cast

import cv2

from foreact.core.arrays import Image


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
