"""What a person looks like: the colours of the top, middle and bottom of their box."""

from collections.abc import Sequence

import cv2
import numpy as np

from foreact.core.arrays import Floats, Image

STRIPES = 3
PATCH = (8, 24)  # width and height of the sampled pixels
MARGINS = (0.25, 0.05)  # of the box's width and height: mostly background
_LEVELS = np.arange(256)
# Clothes are mostly dull, so the colour bins are narrow around grey.
_TINTS = np.digitize(_LEVELS, [114, 124, 132, 142])
_BIN_OF = np.stack([25 * np.digitize(_LEVELS, [30, 60, 100, 160]), 5 * _TINTS, _TINTS], -1)
_TABLE, _BINS = _BIN_OF.astype(np.uint8)[None], 125
_CHANNEL_SUM = np.ones((1, 3))


def appearance_of(image: Image, boxes: Sequence[Sequence[float]]) -> Floats:
    """(N, D) unit vectors. The product of two is 1 for the same colours and 0 for none shared."""
    count = len(boxes) * STRIPES
    if not count:
        return np.zeros((0, STRIPES * _BINS), np.float32)
    patches = np.concatenate([cv2.resize(_middle(image, box), PATCH) for box in boxes])
    places = _bins(patches).reshape(count, -1) + np.arange(0, count * _BINS, _BINS)[:, None]
    counts = np.bincount(places.ravel(), minlength=count * _BINS).reshape(len(boxes), -1)
    return np.sqrt(counts / (PATCH[0] * PATCH[1]), dtype=np.float32)


def colour_likeness(appearance: Floats, pixels: Image) -> float:
    """From 0 to 1, of one appearance and (N, 3) pixels, wherever on the body a colour is."""
    shares = np.bincount(_bins(pixels[None]).ravel(), minlength=_BINS) / len(pixels)
    return float(np.sqrt(np.square(appearance).reshape(STRIPES, -1).sum(0) * shares).sum())


def _bins(image: Image) -> Image:
    levels = cv2.LUT(cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb), _TABLE)
    return np.asarray(cv2.transform(levels, _CHANNEL_SUM), np.uint8)


def _middle(image: Image, box: Sequence[float]) -> Image:
    """At least one pixel, also of a box that lies outside the picture."""
    x1, y1, x2, y2 = box
    across, down = MARGINS[0] * (x2 - x1), MARGINS[1] * (y2 - y1)
    left = min(max(int(x1 + across), 0), image.shape[1] - 1)
    top = min(max(int(y1 + down), 0), image.shape[0] - 1)
    return image[top : max(int(y2 - down), top) + 1, left : max(int(x2 - across), left) + 1]
