"""From forecasts to something to act on: each person's outlook for each zone, and its events."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from foreact.core.arrays import Floats
from foreact.core.errors import SettingError
from foreact.core.frame import Frame
from foreact.core.results import Event, EventKind, Outlook
from foreact.core.zone import Zone
from foreact.motion.config import COVERAGE
from foreact.motion.forecaster import Forecast
from foreact.tracking.track import Track

WARN_CHANCE = 0.5
CALM_CHANCE = 0.2  # a warning ends once the chance has stayed below this for CALM_S
CALM_S = 1.0
LEAVE_MARGIN = 0.1  # in box sizes: this far outside is no jitter of the box
LEAVE_S = 0.25  # beyond the margin for this long is an exit
LAPSE_S = 2.0  # and so is not counting for this long: just outside, or doing something else
EDGE_MARGIN = 0.05  # in box sizes: a box this near the picture's edge is cut off by it
PATHS = 32
MOMENTS = 16  # on each path


def _deviations() -> Floats:
    """(PATHS, 2) equally likely errors, in spreads: a sunflower with Student's heavy tails."""
    turns = np.arange(PATHS)
    outside = 1 - (turns + 0.5) / PATHS
    radii = np.sqrt((outside ** (-2 / 3) - 1) / ((1 - COVERAGE) ** (-2 / 3) - 1))
    angles = turns * math.pi * (3 - math.sqrt(5))
    return np.asarray(radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)]))


@dataclass
class _Visit:
    """One person and one zone. The times say when each thing was last true."""

    since_s: float | None = None  # the start of their present stay
    near_s: float = -math.inf
    counted_s: float = -math.inf
    likely_s: float = -math.inf
    seen_s: float = -math.inf
    leaving: bool = False  # when last seen: out of the zone, or walking out of the picture
    inside: bool = False
    warning: bool = False
    armed: bool = True  # false from a warning or an entry until all is calm again

    def update(self, time_s: float, counts: bool, near: bool, stay_s: float) -> EventKind | None:
        if near:
            self.near_s = time_s
        if counts:
            self.counted_s = time_s
            self.since_s = time_s if self.since_s is None else self.since_s
            if not self.inside and time_s - self.since_s >= stay_s - 1e-6:
                self.inside, self.warning, self.armed = True, False, False
                return "entry"
        elif time_s - self.near_s >= LEAVE_S or time_s - self.counted_s >= LAPSE_S:
            self.since_s = None
            if self.inside:
                self.inside = False
                return "exit"
        return None

    def warns(self, time_s: float, chance: float) -> bool:
        if chance >= CALM_CHANCE:
            self.likely_s = time_s
        elif time_s - self.likely_s >= CALM_S:
            self.warning, self.armed = False, True
        if self.armed and not self.inside and chance >= WARN_CHANCE:
            self.warning, self.armed = True, False
            return True
        return False


def _leaves_picture(track: Track, frame: Frame) -> bool:
    """Whether the box is at an edge, and its far side has moved toward that in the last second."""
    x1, y1, x2, y2 = track.box.tolist()
    gaps, size = (x1, y1, frame.size[0] - x2, frame.size[1] - y2), max(x2 - x1, y2 - y1)
    if min(gaps) > EDGE_MARGIN * size:
        return False
    moved = track.box - track.path[track.path[:, 0].searchsorted(frame.time_s - 1), 1:]
    outward = moved[[2, 3, 0, 1]] * [-1, -1, 1, 1]
    return bool((outward[np.less_equal(gaps, EDGE_MARGIN * size)] > 2 * EDGE_MARGIN * size).any())


class ZoneMonitor:
    """Follows everyone's visits to one zone."""

    def __init__(self, zone: Zone, ahead_s: Floats) -> None:
        """`ahead_s` are the times of the forecasts that `step` will get."""
        self._zone = zone
        self._corners = np.array(zone.corners, np.float32)  # follow the picture's size
        self._point = np.array([[0.5, 0], [0, 0.5], [0.5, 0], [0, 0.5]])
        if zone.point == "feet":
            self._point[:, 1] = 0, 0, 0, 1
        self._moments_s = np.linspace(0, ahead_s[-1], 1 + max(MOMENTS, len(ahead_s)))[1:]
        self._blend = np.column_stack(
            [np.interp(self._moments_s, [0, *ahead_s], row) for row in np.eye(1 + len(ahead_s))]
        )
        self._deviations = _deviations()[:, None]
        self._mask = np.zeros((0, 0), np.uint8)
        self._visits: dict[int, _Visit] = {}

    def step(
        self,
        frame: Frame,
        tracks: Sequence[Track],
        actions: Sequence[Collection[str | None]],
        forecast: Forecast,
    ) -> tuple[list[Outlook], list[Event]]:
        """An outlook for each of the shown `tracks`, given what each does, and the events."""
        zone, time_s = self._zone, frame.time_s
        self._fit(frame)
        boxes = np.array([track.box for track in tracks]).reshape(-1, 4)
        # Feet that the picture's edge cuts off count as being on its last row.
        points = np.clip(boxes @ self._point, 0, np.subtract(frame.size, 1))
        doing = [zone.action is None or zone.action in names for names in actions]
        events, visits = [], []

        def announce(kind: EventKind | None, who: int, *odds: float | None) -> None:
            if kind:
                events.append(Event(kind, zone.name, who, frame.index, round(time_s, 6), *odds))

        for track, point, acts, names in zip(tracks, points.tolist(), doing, actions, strict=True):
            visit = self._visits.setdefault(track.id or 0, _Visit())
            depth = cv2.pointPolygonTest(self._corners, point, measureDist=True)
            x1, y1, x2, y2 = track.box.tolist()
            near = depth >= -LEAVE_MARGIN * max(x2 - x1, y2 - y1)
            announce(visit.update(time_s, acts and depth >= 0, near, zone.stay), track.id or 0)
            walks_out = not ("fall" in names or "lie" in names) and _leaves_picture(track, frame)
            visit.seen_s, visit.leaving = time_s, depth < 0 or walks_out
            visits.append(visit)
        for who, visit in list(self._visits.items()):
            if time_s - visit.seen_s >= LAPSE_S and self._visits.pop(who).inside:
                announce("exit" if visit.leaving else "lost", who)

        stayed_s = np.array([0 if v.since_s is None else time_s - v.since_s for v in visits])
        outlooks = []
        for track, visit, acts, (chance, eta) in zip(
            tracks, visits, doing, self._odds(points, forecast, stayed_s), strict=True
        ):
            chance, eta = (1.0, 0.0) if visit.inside else (chance, eta) if acts else (0.0, None)
            announce("warning" if visit.warns(time_s, chance) else None, track.id or 0, chance, eta)
            outlooks.append(Outlook(visit.inside, chance, eta, visit.warning))
        return outlooks, events

    def _odds(
        self, points: Floats, forecast: Forecast, stayed_s: Floats
    ) -> list[tuple[float, float | None]]:
        """The share of each person's possible paths that count within the horizon, and how soon."""
        path = self._blend[:, :1] * points[:, None] + self._blend[:, 1:] @ (
            forecast.boxes @ self._point
        )
        spreads = self._blend[:, 1:] @ forecast.spreads
        height, width = self._mask.shape
        x, y = (
            (path[:, None, :, axis] + spreads[:, None, :, axis] * self._deviations[..., axis])
            .clip(0, side - 1)
            .astype(int)
            for axis, side in enumerate((width, height))
        )
        counts = self._mask[y, x].view(bool)  # (N, PATHS, moments)
        if self._zone.stay:
            stays_s = stayed_s[:, None, None] + counts.cumsum(-1) * self._moments_s[0]
            counts = counts & (stays_s >= self._zone.stay)
        reached = counts.any(-1)
        # It happens at some time between two moments.
        soonest_s = (self._moments_s[counts.argmax(-1)] - self._moments_s[0] / 2) * reached
        return [
            (round(paths / PATHS, 3), round(total_s / paths, 2) if paths else None)
            for paths, total_s in zip(
                reached.sum(1).tolist(), soonest_s.sum(1).tolist(), strict=True
            )
        ]

    def _fit(self, frame: Frame) -> None:
        if self._mask.shape == frame.image.shape[:2]:
            return
        if self._mask.size:
            self._corners *= np.divide(frame.size, self._mask.shape[::-1])
        mask = np.zeros(frame.image.shape[:2], np.uint8)
        cv2.fillPoly(mask, [self._corners.round().astype(np.int32)], 1)
        if not mask.any():
            raise SettingError(
                f"The zone {self._zone.name!r} lies outside the picture, which is "
                f"{frame.size[0]}×{frame.size[1]}. Give x,y in pixels from the top left corner."
            )
        self._mask = mask
