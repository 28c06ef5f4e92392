"""The flat ground under a fixed camera, from the pairs that `--ground` spells."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import cv2
import numpy as np

from foreact.core.arrays import Floats
from foreact.core.errors import SettingError
from foreact.core.zone import Point, points_of, spelt

THINNEST = 0.01  # points nearer to a line than this share of their extent are on it
WORST_FIT = 0.05  # of the ground's extent: a pair that is further off than this is a mistake
_FORM = "Write x,y=X,Y: a point of the floor in pixels, then in metres."
_SPREAD = "Give four or more points that are spread over the floor, like a rectangle's corners."

PairLike = str | Sequence[Sequence[float]]
GroundLike = Mapping[Point, Point] | Iterable[PairLike]


@dataclass(frozen=True)
class Ground:
    pixels: tuple[Point, ...]
    metres: tuple[Point, ...]
    # From pixels to metres about `origin`. Its last row is positive below the horizon.
    homography: Floats = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        if len(self.pixels) < 4:
            raise SettingError(f"--ground has {len(self.pixels)} of the 4 pairs needed. {_FORM}")
        pixels, metres = np.array(self.pixels), np.array(self.metres) - self.origin
        for unit, points in (("pixels", pixels), ("metres", metres)):
            if _is_degenerate(points):
                raise SettingError(
                    f"--ground: in {unit}, the points coincide or lie on one line, or all but one "
                    f"do, so they fix no plane. {_SPREAD}"
                )
        homography = cv2.findHomography(pixels, metres)[0]
        scales = np.zeros(1) if homography is None else _scales(homography, pixels)
        if scales.min() * scales.max() <= 0:
            raise SettingError(
                "--ground: no camera could see a flat floor this way. "
                "Check that each point in pixels is paired with the same point in metres."
            )
        object.__setattr__(self, "homography", homography / scales.mean())
        misses = np.linalg.norm(self.to_metres(pixels) - self.metres, axis=1)
        if misses.max() > WORST_FIT * np.linalg.norm(np.ptp(metres, axis=0)):
            raise SettingError(
                f"--ground: no flat floor fits all the pairs. The best misses "
                f"{self.texts()[misses.argmax()]} by {misses.max():.2g} m. Check each pair."
            )

    @classmethod
    def of(cls, pairs: GroundLike | None) -> Self | None:
        """From texts such as `120,300=0,2.5`, or from pairs of points, or a mapping of them."""
        given = pairs.items() if isinstance(pairs, Mapping) else pairs
        listed = [given] if isinstance(given, str) else () if given is None else given
        parsed = list(map(_pair, listed))
        return cls(*zip(*parsed, strict=True)) if parsed else None

    @property
    def origin(self) -> Point:
        """OpenCV fits in 32 bits, too few for a map's coordinates unless they are shifted."""
        return self.metres[0]

    def texts(self) -> list[str]:
        return [f"{spelt([a])}={spelt([b])}" for a, b in zip(self.pixels, self.metres, strict=True)]

    def to_metres(self, pixels: Floats) -> Floats:
        """(..., 2) from (..., 2). NaN at the horizon and above it, where there is no ground."""
        return np.asarray(_mapped(self.homography, pixels) + self.origin)

    def to_pixels(self, metres: Floats) -> Floats:
        """NaN behind the camera."""
        return _mapped(np.linalg.inv(self.homography), metres - self.origin)

    def nearness(self, pixels: Floats) -> Floats:
        """The inverse of the distance from the camera: about 1 at the pairs, 0 at the horizon."""
        return _scales(self.homography, pixels)


def _pair(pair: Any) -> tuple[Point, Point]:
    try:
        (pixel,), (place,) = map(points_of, pair.split("=") if isinstance(pair, str) else pair)
    except TypeError, ValueError:
        raise SettingError(f"--ground {pair} is malformed. {_FORM}") from None
    if not all(abs(value) < 1e8 for value in (*pixel, *place)):
        raise SettingError(f"--ground {pair} is not finite. {_FORM}")
    return pixel, place


def _is_degenerate(points: Floats) -> bool:
    """Whether no four of them are in general position."""
    whitened, extents, _ = np.linalg.svd(points - points.mean(0), full_matrices=False)
    if extents[1] <= THINNEST * extents[0]:
        return True
    # The equations of a homography that keeps each point in place must leave only the identity.
    rows = np.column_stack([whitened * math.sqrt(len(points)), np.ones(len(points))])
    across = np.hstack([rows, 0 * rows, -rows[:, :1] * rows])
    down = np.hstack([0 * rows, rows, -rows[:, 1:2] * rows])
    strengths = np.linalg.svd(np.vstack([across, down]), compute_uv=False)
    return bool(strengths[7] <= THINNEST * strengths[0])


def _scales(homography: Any, points: Floats) -> Floats:
    return np.asarray(points @ homography[2, :2] + homography[2, 2])


def _mapped(homography: Floats, points: Floats) -> Floats:
    scales = _scales(homography, points)
    scales = np.where(scales > 1e-3, scales, np.nan)
    mapped = points @ homography[:2, :2].T + homography[:2, 2]
    return np.asarray(mapped / scales[..., None])
