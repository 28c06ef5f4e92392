"""SSD's augmentation, with one draw for all the pictures of a sample."""

from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from foreact.core.arrays import Bools, Floats, Image
from foreact.core.boxes import centres, iou
from foreact.detection.tpnet.flow_images import STILL

MEAN_COLOUR = (123, 117, 104)
CROP_IOUS = (None, 0.0, 0.1, 0.3, 0.5, 0.7, 0.9)  # None is no crop
CROP_TRIES = 50
_MIRRORED_FLOW = np.array([[-1, 0, 0, 2 * STILL], [0, 1, 0, 0], [0, 0, 1, 0]], float)


@dataclass(frozen=True, eq=False)
class View:
    """The part of a picture that the network sees. Past the picture's edges it is plain."""

    window: Floats  # (4,) in shares of the picture's sides, like every box here
    mirrored: bool = False

    def boxes(self, boxes: Floats) -> Floats:
        corner, size = self.window[:2], self.window[2:] - self.window[:2]
        moved = (boxes - np.tile(corner, 2)) / np.tile(size, 2)
        return moved[..., [2, 1, 0, 3]] * [-1, 1, -1, 1] + [1, 0, 1, 0] if self.mirrored else moved

    def picture(self, image: Image, side: int, fill: tuple[int, ...] = MEAN_COLOUR) -> Image:
        pixels = np.array(image.shape[1::-1])
        scale = side / ((self.window[2:] - self.window[:2]) * pixels)
        # OpenCV measures to pixel centres, and boxes to pixel edges.
        shift = (0.5 - self.window[:2] * pixels) * scale - 0.5
        matrix = np.column_stack([np.diag(scale), shift])
        if self.mirrored:
            matrix[0] = [0, 0, side - 1] - matrix[0]
        return cast(Image, cv2.warpAffine(image, matrix, (side, side), borderValue=fill))

    def flow(self, image: Image, side: int) -> Image:
        moved = self.picture(image, side, (STILL,) * 3)
        return cast(Image, cv2.transform(moved, _MIRRORED_FLOW)) if self.mirrored else moved


WHOLE = View(np.array([0.0, 0.0, 1.0, 1.0]))


def random_view(micro_tubes: Floats, aspect: float, rng: np.random.Generator) -> View:
    """A zoom out, a crop and a mirror. `micro_tubes` is (G, frames, 4); `aspect` is w / h."""
    zoom = rng.uniform(1, 4) if rng.random() < 0.5 else 1.0
    corner = -rng.uniform(0, zoom - 1, 2)
    window = np.r_[corner, corner + zoom]
    while (least := CROP_IOUS[rng.integers(len(CROP_IOUS))]) is not None:
        sides = rng.uniform(0.3, 1, (CROP_TRIES, 2))
        corners = corner + zoom * (1 - sides) * rng.random((CROP_TRIES, 2))
        crops = np.hstack([corners, corners + zoom * sides])
        fine = abs(np.log2(aspect * sides[:, 0] / sides[:, 1])) <= 1
        if len(micro_tubes):
            fine &= (iou(crops[:, None, None], micro_tubes).mean(-1) >= least).all(1)
            fine &= centres_inside(micro_tubes, crops[:, None, None]).any(1)
        if fine.any():
            window = crops[fine.argmax()]
            break
    return View(window, rng.random() < 0.5)


def centres_inside(micro_tubes: Floats, window: Floats) -> Bools:
    """The actors whose centre is inside on every frame."""
    middles = centres(micro_tubes)
    return np.asarray(((middles > window[..., :2]) & (middles < window[..., 2:])).all((-2, -1)))


def photometric_distortion(images: list[Image], rng: np.random.Generator) -> list[Image]:
    """Each with a chance of a half: brightness, contrast, saturation, hue, a channel shuffle."""
    chosen = rng.random(5) < 0.5
    drawn = rng.uniform([-32, 0.5, 0.5, -18], [32, 1.5, 1.5, 18])
    brightness, contrast, saturation, hue = np.where(chosen[:4], drawn, [0, 1, 1, 0])
    levels = np.arange(256)
    sheet = cv2.LUT(np.vstack(images), _table((levels + brightness) * contrast))
    if chosen[2] or chosen[3]:
        turned = (levels + round(hue / 2)) % 180  # OpenCV's hue is in units of two degrees
        table = _table(np.column_stack([turned, levels * saturation, levels]))[None]
        hsv = cv2.LUT(cv2.cvtColor(sheet, cv2.COLOR_RGB2HSV), table)
        sheet = cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)
    if chosen[4]:
        sheet = cv2.transform(sheet, np.eye(3)[rng.permutation(3)])
    return np.split(cast(Image, sheet), len(images))


def _table(levels: Floats) -> Image:
    return levels.round().clip(0, 255).astype(np.uint8)
