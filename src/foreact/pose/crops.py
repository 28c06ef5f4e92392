"""The crop in which a person's joints are found. Its shape follows their box."""

from typing import NamedTuple, cast

import cv2
import numpy as np

from foreact.core.arrays import Floats, Image
from foreact.video.pictures import resize

MARGIN = 1.2
LARGE = ((96, 160), (128, 128), (160, 96))  # width and height
SMALL = ((64, 96), (96, 64))
SMALL_BELOW = 56  # pixels of the box's longer side
GREY = (114, 114, 114)


class Window(NamedTuple):
    shape: tuple[int, int]  # the crop's width and height
    corner: Floats  # (2,) its top left, in source pixels
    step: float  # source pixels to one of the crop's


def window_around(box: Floats) -> Window:
    x1, y1, x2, y2 = box.tolist()
    width, height = max(x2 - x1, 1), max(y2 - y1, 1)
    shapes = SMALL if max(width, height) < SMALL_BELOW else LARGE
    step, shape = min((MARGIN * max(width / w, height / h), (w, h)) for w, h in shapes)
    return Window(shape, np.array([x1 + x2 - step * shape[0], y1 + y2 - step * shape[1]]) / 2, step)


def crop(image: Image, window: Window, to_source: Floats | None = None) -> Image:
    """`to_source` is a (3, 3) map from the window's plane to the picture, if they differ."""
    to_source = np.eye(3) if to_source is None else to_source
    stretch = float(np.hypot(*to_source[0, :2]))
    fine = 2 if window.step * stretch > 1.5 else 1  # sampled finer and halved, against aliasing
    step, (left, top) = window.step / fine, window.corner
    matrix = np.array([[step, 0, left + step / 2], [0, step, top + step / 2], [0, 0, 1]])
    matrix = (to_source @ matrix)[:2]
    matrix[:, 2] -= 0.5  # OpenCV measures to pixel centres
    size = (window.shape[0] * fine, window.shape[1] * fine)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    sampled = cv2.warpAffine(image, matrix, size, flags=flags, borderValue=GREY)
    return resize(cast(Image, sampled), *window.shape)
