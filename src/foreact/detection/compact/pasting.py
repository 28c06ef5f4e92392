"""Postures that photographs lack: cut-out people laid down, and people behind furniture."""

from collections.abc import Sequence

import cv2
import numpy as np

from foreact.core.arrays import Floats, Image
from foreact.core.boxes import sizes

LYING_SHARE = 0.65


def paste_person(image: Image, cutouts: Sequence[Image], rng: np.random.Generator) -> Floats:
    """Draws someone on `image`, and returns their box, which may reach past the picture."""
    height, width = image.shape[:2]
    cutout = cutouts[rng.integers(len(cutouts))]
    lying = rng.random() < LYING_SHARE
    degrees = rng.choice([90, -90]) + rng.normal(0, 35) if lying else rng.normal(0, 8)
    scale = np.exp(rng.uniform(np.log(0.15), np.log(0.75))) * max(width, height) / max(cutout.shape)
    turn = cv2.getRotationMatrix2D((0, 0), float(degrees), scale)[:, :2]
    turn[1] *= rng.uniform(0.55, 1) if lying else 1  # the floor is seen at a slant
    turn[:, 0] *= rng.choice([-1, 1])
    centre = rng.uniform([0.1, 0.45 if lying else 0.3], [0.9, 0.95]) * [width, height]
    return _paste(image, cutout, turn, centre)


def paste_decoy(image: Image, texture: Image, rng: np.random.Generator) -> None:
    """A ragged patch of `texture`, so that a pasted edge alone does not mean a person."""
    blob = np.zeros(texture.shape[:2], np.uint8)
    corners = rng.uniform(0.05, 0.95, (6, 2)) * texture.shape[1::-1]
    cv2.polylines(blob, [corners.astype(np.int32)], True, (255,), len(blob) // 4)
    turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), rng.uniform(0.15, 0.45))[:, :2]
    _paste(image, np.dstack([texture, blob]), turn, rng.random(2) * image.shape[1::-1])


def hide_part(image: Image, box: Floats, texture: Image, rng: np.random.Generator) -> None:
    """Covers up to a third of the box's middle, as a table or a blanket would."""
    size = sizes(box)
    start, length = rng.uniform(0.3, 0.55), rng.uniform(0.15, 0.35)
    shares = np.array([-0.3, start, 1.3, start + length])
    shares = shares[[1, 0, 3, 2]] if size[0] > size[1] else shares
    x1, y1, x2, y2 = (np.tile(box[:2], 2) + shares * np.tile(size, 2)).clip(0).astype(int)
    if (covered := image[y1:y2, x1:x2]).size:
        covered[:] = cv2.resize(texture, covered.shape[1::-1])


def _paste(image: Image, rgba: Image, turn: Floats, centre: Floats) -> Floats:
    outline = cv2.findNonZero(rgba[::2, ::2, 3] // 128).reshape(-1, 2) * 2 @ turn.T
    low, high = outline.min(0), outline.max(0) + 1
    box = np.r_[centre - (high - low) / 2, centre + (high - low) / 2]
    x1, y1, x2, y2 = box.clip(0).astype(int)
    if (under := image[y1:y2, x1:x2]).size:
        matrix = np.column_stack([turn, box[:2] - low - [x1, y1]])
        laid = cv2.warpAffine(rgba, matrix, under.shape[1::-1])
        cover = laid[..., 3].astype(np.float32) / 255
        under[:] = cv2.blendLinear(np.ascontiguousarray(laid[..., :3]), under, cover, 1 - cover)
    return box
