"""A named region of the picture, as `--zone` spells it, and the polygons that it is made of."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np

from foreact.core.arrays import Bools, Floats, Image
from foreact.core.errors import SettingError, suggest

Point = tuple[float, float]

POINTS = ("feet", "centre")
WATCHED = ("people", "steps")
MAX_PIXEL = 1e6
_FORM = "Write NAME=x,y,x,y,... in pixels: two corners of a rectangle, or a polygon's corners."


@dataclass(frozen=True)
class Zone:
    name: str
    corners: tuple[Point, ...]  # source pixels; two make a rectangle of four
    action: str | None = None  # only someone who does this counts
    stay: float = 0.0  # seconds inside before it counts as an entry
    point: str = "feet"  # of the box: the middle of its bottom edge, or its centre
    people: int = 1  # how many must be inside together before anyone counts
    watch: str = "people"  # or "steps": a whole-scene steps model sees only this zone

    def __post_init__(self) -> None:
        try:
            object.__setattr__(self, "corners", polygon(self.corners, _FORM))
        except ValueError as problem:
            raise self._error(str(problem)) from None
        if not self.name:
            raise SettingError(f"A zone has no name. {_FORM}")
        if not 0 <= self.stay < math.inf:
            raise self._error(f"stay is {self.stay:g}. Give 0 or more seconds.")
        if self.people < 1:
            raise self._error(f"people is {self.people}. Give a head count of 1 or more.")
        if self.point not in POINTS:
            raise self._error(f"unknown point {self.point!r}. {suggest(self.point, POINTS)}")
        if self.watch not in WATCHED:
            raise self._error(f"cannot watch {self.watch!r}. {suggest(self.watch, WATCHED)}")
        if self.watch == "steps" and (self.action or self.stay or self.people > 1):
            raise self._error(":watch=steps takes no other option. Add a second zone for people.")

    @classmethod
    def parse(cls, text: str) -> Self:
        """From `door=x,y,x,y,...`, then options such as `:action=run` or `:stay=3`."""
        name, _, rest = text.partition("=")
        numbers, *options = rest.split(":")
        try:
            corners = points_of(numbers)
        except ValueError:
            raise SettingError(f"The zone {text!r} is malformed. {_FORM}") from None
        known: dict[str, Any] = {"stay": float, "people": int}
        known |= dict.fromkeys(("action", "point", "watch"), str)
        try:
            pairs = [[part.strip() for part in option.split("=", 1)] for option in options]
            chosen = {key: known[key](value) for key, value in pairs}
        except KeyError, ValueError:
            raise SettingError(
                f"The zone {text!r} has a malformed option. "
                "After the corners, write :action=NAME, :stay=SECONDS, :people=COUNT, "
                ":point=centre or :watch=steps."
            ) from None
        return cls(name.strip(), corners, **chosen)

    def __str__(self) -> str:
        """What `parse` reads back."""
        options = [
            f":action={self.action}" * bool(self.action),
            f":stay={self.stay:g}" * bool(self.stay),
            f":point={self.point}" * (self.point != POINTS[0]),
            f":people={self.people}" * (self.people > 1),
            f":watch={self.watch}" * (self.watch != WATCHED[0]),
        ]
        return f"{self.name}={spelt(self.corners)}{''.join(options)}"

    def _error(self, problem: str) -> SettingError:
        return SettingError(f"The zone {self.name!r}: {problem}")


ZoneLike = Zone | str


def checked_zones(zones: ZoneLike | Iterable[ZoneLike] | None) -> tuple[Zone, ...]:
    given = [zones] if isinstance(zones, ZoneLike) else zones or ()
    parsed = tuple(zone if isinstance(zone, Zone) else Zone.parse(zone) for zone in given)
    names = [zone.name for zone in parsed]
    if twice := [name for name in names if names.count(name) > 1]:
        raise SettingError(f"Two zones are named {twice[0]!r}. Give each its own name.")
    if len(benches := [zone.name for zone in parsed if zone.watch == "steps"]) > 1:
        raise SettingError(
            f"The zones {benches[0]!r} and {benches[1]!r} both watch steps. "
            "A stream follows one bench: run each on its own."
        )
    return parsed


def points_of(given: Any) -> tuple[Point, ...]:
    """From `x,y,x,y,...` as text or as numbers, or from points. Raises Type- or ValueError."""
    values = np.array(given.split(",") if isinstance(given, str) else list(given), float)
    return tuple((x, y) for x, y in (values.reshape(-1, 2) if values.ndim < 2 else values).tolist())


def spelt(points: Iterable[Point]) -> str:
    return ",".join(f"{value:.10g}" for point in points for value in point)


def polygon(given: Any, form: str) -> tuple[Point, ...]:
    """Two corners make a rectangle. A ValueError says what is wrong, and the `form` to use."""
    try:
        corners = points_of(given)
    except TypeError, ValueError:
        raise ValueError(f"its corners are not pairs of numbers. {form}") from None
    if len(corners) == 2:
        (x1, y1), (x2, y2) = corners
        corners = (x1, y1), (x2, y1), (x2, y2), (x1, y2)
    if len(corners) < 3 or not np.abs(corners).max() < MAX_PIXEL:
        raise ValueError(f"it needs two or more finite corners. {form}")
    if _crosses_itself(corners):
        raise ValueError("its edges cross. List the corners in order around it.")
    if cv2.contourArea(np.array(corners, np.float32)) <= 1:
        raise ValueError(f"it covers one pixel at most. {form}")
    return corners


def filled(corners: Sequence[Point] | Floats, size: tuple[int, int]) -> Bools:
    """(H, W) the polygon's pixels on a picture of `size`. Two corners give a line's."""
    pixels = np.zeros(size[::-1], np.uint8)
    cv2.fillPoly(pixels, [np.round(corners).astype(np.int32)], 1)
    return pixels.view(bool)


def cut_out(image: Image, corners: Floats) -> Image:
    """The part of the picture around a polygon, grey outside it."""
    size = np.array(image.shape[1::-1])
    left, top = low = corners.min(0).round().astype(int).clip(0, size - 1)
    right, bottom = high = corners.max(0).round().astype(int).clip(low + 1, size)
    part = image[top:bottom, left:right].copy()
    part[~filled(corners - low, tuple((high - low).tolist()))] = 128
    return part


def _crosses_itself(corners: Sequence[Point]) -> bool:
    starts = np.array([complex(*corner) for corner in corners])
    ends = np.roll(starts, -1)
    along = (ends - starts).conj()[:, None]
    # Whether edge j's two ends lie on opposite sides of edge i.
    apart = (along * (starts - starts[:, None])).imag * (along * (ends - starts[:, None])).imag < 0
    return bool((apart & apart.T).any())
