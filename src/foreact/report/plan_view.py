"""The layout of a run's ground as its page draws it, from above."""

import math
from typing import Any

import numpy as np

from foreact.core.results import Result
from foreact.core.scene import Scene

FURTHEST = 2.0  # in sizes of the ground's own points: beyond, a pixel is worth too many metres
MARGIN = 0.08


class PlanView:
    def __init__(self) -> None:
        self._low, self._high = [math.inf] * 2, [-math.inf] * 2

    def add(self, result: Result) -> None:
        if places := [actor.ground for actor in result.actors if actor.ground]:
            self._low = list(map(min, self._low, *places, strict=True))
            self._high = list(map(max, self._high, *places, strict=True))

    def layout(self, scene: Scene) -> dict[str, Any] | None:
        """Points are metres from the ground's origin, times `axes`, since SVG works in 32 bits."""
        if (ground := scene.ground) is None:
            return None
        # Y points whichever way keeps the plan from being the picture's mirror image.
        axes = np.array([1, np.sign(np.linalg.det(ground.homography))])
        given = np.array(ground.metres)
        reach = FURTHEST * np.ptp(given, axis=0).max()
        low = np.clip(self._low, given.min(0) - reach, given.min(0))
        high = np.clip(self._high, given.max(0), given.max(0) + reach)
        side = (high - low).max()
        ends = (np.array([low - MARGIN * side, high + MARGIN * side]) - ground.origin) * axes
        shapes = [("zone", zone.name, zone.corners) for zone in scene.zones]
        shapes += [("line", line.name, line.ends) for line in scene.lines]
        return {
            "homography": ground.homography.tolist(),
            "origin": ground.origin,
            "axes": axes.tolist(),
            "box": [*ends.min(0).tolist(), *np.ptp(ends, axis=0).tolist()],
            "grid": next(
                n * 10**power for power in range(9) for n in (1, 2, 5) if n * 10**power >= side / 25
            ),
            "shapes": [
                {"kind": kind, "name": name, "points": ((points - ground.origin) * axes).tolist()}
                for kind, name, pixels in shapes
                if np.isfinite(points := ground.to_metres(np.array(pixels))).all()
            ],
        }
