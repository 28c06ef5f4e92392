"""A named region of the picture, as `--zone` spells it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import cv2
import numpy as np

from foreact.core.errors import SettingError, suggest

POINTS = ("feet", "centre")
_FORM = "Write NAME=x,y,x,y,... in pixels: two corners of a rectangle, or a polygon's corners."


@dataclass(frozen=True)
class Zone:
    name: str
    corners: tuple[tuple[float, float], ...]  # source pixels; two make a rectangle of four
    action: str | None = None  # only someone who does this counts
    stay: float = 0.0  # seconds inside before it counts as an entry
    point: str = "feet"  # of the box: the middle of its bottom edge, or its centre

    def __post_init__(self) -> None:
        try:
            corners = [(float(x), float(y)) for x, y in self.corners]
        except TypeError, ValueError:
            raise self._error(f"its corners are not pairs of numbers. {_FORM}") from None
        if len(corners) == 2:
            (x1, y1), (x2, y2) = corners
            corners = [(x1, y1), (x2, y1), (x2, y2), (x1, y2)]
        object.__setattr__(self, "corners", tuple(corners))
        if not self.name:
            raise SettingError(f"A zone has no name. {_FORM}")
        if len(corners) < 3 or not (np.abs(corners) < 1e6).all():
            raise self._error(f"it needs two or more finite corners. {_FORM}")
        if _crosses_itself(corners):
            raise self._error("its edges cross. List the corners in order around the zone.")
        if cv2.contourArea(np.array(corners, np.float32)) <= 1:
            raise self._error(f"it covers one pixel at most. {_FORM}")
        if not 0 <= self.stay < math.inf:
            raise self._error(f"stay is {self.stay:g}. Give 0 or more seconds.")
        if self.point not in POINTS:
            raise self._error(f"unknown point {self.point!r}. {suggest(self.point, POINTS)}")

    @classmethod
    def parse(cls, text: str) -> Self:
        """From `door=x,y,x,y,...`, then any of `:action=run`, `:stay=3` and `:point=centre`."""
        name, _, rest = text.partition("=")
        numbers, *options = rest.split(":")
        try:
            values = [float(number) for number in numbers.split(",")]
            corners = tuple(zip(values[::2], values[1::2], strict=True))
        except ValueError:
            raise SettingError(f"The zone {text!r} is malformed. {_FORM}") from None
        known: dict[str, Any] = {"action": str, "stay": float, "point": str}
        try:
            pairs = [[part.strip() for part in option.split("=", 1)] for option in options]
            chosen = {key: known[key](value) for key, value in pairs}
        except KeyError, ValueError:
            raise SettingError(
                f"The zone {text!r} has a malformed option. "
                "After the corners, write :action=NAME, :stay=SECONDS or :point=centre."
            ) from None
        return cls(name.strip(), corners, **chosen)

    def __str__(self) -> str:
        """What `parse` reads back."""
        numbers = ",".join(f"{value:.10g}" for corner in self.corners for value in corner)
        options = [
            f":action={self.action}" * bool(self.action),
            f":stay={self.stay:g}" * bool(self.stay),
            f":point={self.point}" * (self.point != POINTS[0]),
        ]
        return f"{self.name}={numbers}{''.join(options)}"

    def _error(self, problem: str) -> SettingError:
        return SettingError(f"The zone {self.name!r}: {problem}")


ZoneLike = Zone | str


def checked_zones(zones: ZoneLike | Iterable[ZoneLike] | None) -> tuple[Zone, ...]:
    given = [zones] if isinstance(zones, ZoneLike) else zones or ()
    parsed = tuple(zone if isinstance(zone, Zone) else Zone.parse(zone) for zone in given)
    names = [zone.name for zone in parsed]
    if twice := [name for name in names if names.count(name) > 1]:
        raise SettingError(f"Two zones are named {twice[0]!r}. Give each its own name.")
    return parsed


def _crosses_itself(corners: list[tuple[float, float]]) -> bool:
    starts = np.array([complex(*corner) for corner in corners])
    ends = np.roll(starts, -1)
    along = (ends - starts).conj()[:, None]
    # Whether edge j's two ends lie on opposite sides of edge i.
    apart = (along * (starts - starts[:, None])).imag * (along * (ends - starts[:, None])).imag < 0
    return bool((apart & apart.T).any())
