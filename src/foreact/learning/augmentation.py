"""Random changes of light and of camera, for training pictures."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import cv2
import numpy as np

from foreact.core.arrays import Floats, Image

GRAIN_SHIFT = 64


@dataclass(frozen=True, eq=False)
class Exposure:
    """One camera in one light."""

    colours: Floats  # (3, 4) saturation, white balance, contrast and brightness
    blur: tuple[int, int]
    noise: float  # grey levels

    @classmethod
    def random(cls, rng: np.random.Generator, poor_share: float) -> Self:
        """`poor_share` of the draws are each of infrared, dim and blurred."""
        infrared, dim, blurred = rng.random(3) < poor_share
        saturation = rng.uniform(0.5, 1.4)
        mix = saturation * np.eye(3) + (1 - saturation) / 3
        gain = rng.uniform(0.65, 1.35) * rng.uniform(0.92, 1.08, (3, 1))
        if infrared:  # grey, and dyes look lighter or darker than by day
            weights = rng.dirichlet([1, 1, 1]) * 1.6 - 0.2
            mix, gain = np.tile(weights, (3, 1)), np.full((3, 1), gain.mean())
        colours = np.column_stack([gain * mix, (1 - gain) * 80 + rng.uniform(-25, 25)])
        across, down = rng.choice([1, 3, 3, 5], 2).tolist() if blurred else (1, 1)
        noise = rng.uniform(1, 6) * (infrared or dim)
        return cls(colours * (rng.uniform(0.25, 0.6) if dim else 1), (across, down), noise)

    def __call__(self, image: Image, rng: np.random.Generator) -> Image:
        changed = cv2.transform(image, self.colours)
        if self.blur != (1, 1):
            changed = cv2.blur(changed, self.blur)
        if self.noise:
            (height, width), (top, left) = changed.shape[:2], rng.integers(GRAIN_SHIFT, size=2)
            grain = _grain(-(-max(height, width) // 256) * 256)[top:, left:][:height, :width]
            changed = cv2.addWeighted(changed, 1, grain, self.noise / 32, -4 * self.noise)
        return np.asarray(changed, np.uint8)


@cache
def _grain(side: int) -> Image:
    """Grey noise around 128 with a deviation of 32. Drawing it anew each time would be slow."""
    levels = np.random.default_rng(0).normal(128, 32, (side + GRAIN_SHIFT, side + GRAIN_SHIFT, 1))
    return levels.clip(0, 255).astype(np.uint8).repeat(3, 2)
