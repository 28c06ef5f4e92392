"""From forecasts to something to act on: each person's outlook for each zone, and its events."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from foreact.core.arrays import Floats
from foreact.core.boxes import sizes
from foreact.core.frame import Frame
from foreact.core.results import Event, EventKind, Moment, Outlook
from foreact.core.zone import Zone, checked_zones, filled
from foreact.motion.config import COVERAGE
from foreact.motion.forecaster import Forecast
from foreact.tracking.track import Track

WARN_CHANCE = 0.5
CALM_CHANCE = 0.2  # a warning ends once the chance has stayed below this for CALM_S
CALM_S = 1.0
RISING_S = 0.25  # one begins no sooner after the chance left that calm, or a box's jerk would do
LEAVE_MARGIN = 0.1  # in box sizes: this far outside is no jitter of the box
LEAVE_S = 0.25  # beyond the margin for this long is an exit
SWAY_MARGIN = 0.04  # likewise: someone who stands still strays less than this
LAPSE_S = 2.0  # beyond that for this long is an exit too, and so is doing something else
SWAY_S = 1.0  # someone who lingers on the border longer leaves only when they move on
EDGE_MARGIN = 0.05  # in box sizes: a box this near the picture's edge is cut off by it
PATHS = 32
MOMENTS = 16  # on each path

Odds = tuple[float, float | None]  # a chance and an eta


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

    seen: Moment
    depth: float = -math.inf  # pixels inside the border
    since_s: float | None = None  # the start of their present stay
    due: Moment | None = None  # since when they have counted without a break, their stay served
    lapsed: Moment | None = None  # since when they have not counted
    left: Moment = (-1, -math.inf)  # their last exit
    near_s: float = -math.inf
    close_s: float = -math.inf
    likely_s: float = -math.inf
    unlikely_s: float = math.inf  # or when they were first seen
    leaving: bool = False  # when last seen: out of the zone, or walking out of the picture
    lingering: bool = False  # since their exit, they have stayed by the border
    inside: bool = False
    warning: bool = False
    armed: bool = True  # false from a warning or an entry until all is calm again

    def follow(self, now: Moment, depth: float, size: float, acts: bool, stay_s: float) -> bool:
        """Whether their stay is over. `size` is their box's; `acts` says their action counts."""
        self.seen, self.depth, time_s = now, depth, now[1]
        near, close = depth >= -LEAVE_MARGIN * size, acts and depth >= -SWAY_MARGIN * size
        self.near_s = time_s if near else self.near_s
        self.close_s = time_s if close else self.close_s
        self.lingering &= near
        if acts and depth >= SWAY_MARGIN * size * self.lingering:
            self.lapsed, self.lingering = None, False
            self.since_s = time_s if self.since_s is None else self.since_s
            if time_s - self.since_s >= stay_s - 1e-6:
                self.due = self.due or now
            return False
        self.due = None
        if self.lapsed is None or (close and time_s - self.lapsed[1] >= SWAY_S):
            self.lapsed = now
        if time_s - self.near_s < LEAVE_S and time_s - self.close_s < LAPSE_S:
            return False
        self.since_s = None
        self.lingering |= self.inside and near and depth < 0
        return self.inside

    def leave(self) -> Moment:
        self.inside, self.since_s, self.left = False, None, self.lapsed or self.seen
        return self.left

    def warns(self, time_s: float, chance: float) -> bool:
        if chance >= CALM_CHANCE:
            self.likely_s, self.unlikely_s = time_s, min(self.unlikely_s, time_s)
        elif time_s - self.likely_s >= CALM_S:
            self.warning, self.armed, self.unlikely_s = False, True, time_s
        has_lasted = time_s - self.unlikely_s >= RISING_S - 1e-6
        if self.armed and not self.inside and chance >= WARN_CHANCE and has_lasted:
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
    """Follows everyone's visits to the zones. An event is timed when it happened, which for an
    exit is a little before it is certain.
    """

    def __init__(self, zones: Zone | Sequence[Zone], ahead_s: Floats) -> None:
        """`ahead_s` are the times of the forecasts that `step` will get."""
        self._regions = [_Region(zone, ahead_s) for zone in checked_zones(zones)]
        self._ahead_s = ahead_s
        self._size: tuple[int, int] | None = None

    def redraw(self, zones: Sequence[Zone], first_size: tuple[int, int] | None) -> None:
        """Visits to a zone that stays go on. New corners are in pixels of `first_size`."""
        kept = {region.zone: region for region in self._regions}
        self._regions = [kept.get(zone) or _Region(zone, self._ahead_s) for zone in zones]
        if first_size:
            self._size = self._size or first_size
            for region in self._regions:
                if region.zone not in kept:
                    region.fit(self._size, first_size)
            self._fit(self._size)

    def step(
        self,
        frame: Frame,
        tracks: Sequence[Track],
        actions: Sequence[Collection[str | None]],
        forecast: Forecast,
    ) -> tuple[list[dict[str, Outlook]], list[Event]]:
        """The outlooks of each of the shown `tracks`, given what each does, and the events."""
        outlooks: list[dict[str, Outlook]] = [{} for _ in tracks]
        if not self._regions:
            return outlooks, []
        if frame.size != self._size:
            self._fit(frame.size)
        boxes = np.array([track.box for track in tracks]).reshape(-1, 4)
        now, events = (frame.index, round(frame.time_s, 6)), []
        walking_out = [
            not ("fall" in names or "lie" in names) and _leaves_picture(track, frame)
            for track, names in zip(tracks, actions, strict=True)
        ]
        ids, sides = [track.id or 0 for track in tracks], sizes(boxes).max(1).tolist()
        people = list(map(_Person, ids, sides, actions, walking_out, strict=True))
        # All exits come before any entry, so that nobody is in two neighbouring zones at once.
        for region in self._regions:
            events += region.follow(now, people, boxes)
        for region in self._regions:
            events += region.admit(now, people)
        for region in self._regions:
            found, warnings = region.look_ahead(now, people, forecast)
            events += warnings
            for own, outlook in zip(outlooks, found, strict=True):
                own[region.zone.name] = outlook
        return outlooks, events

    def _fit(self, size: tuple[int, int]) -> None:
        for region in self._regions:
            region.fit(size, self._size or size)
        for region in self._regions:
            region.neighbours = [other for other in self._regions if region.is_apart_from(other)]
        self._size = size


class _Person(NamedTuple):
    id: int
    size: float  # the longer side of their box
    actions: Collection[str | None]
    walks_out: bool  # of the picture


class _Region:
    """One zone, and everyone's visits to it."""

    def __init__(self, zone: Zone, ahead_s: Floats) -> None:
        self.zone = zone
        self.neighbours: list[_Region] = []
        self._corners = np.array(zone.corners, np.float32)  # follow the picture's size
        self._point = np.array([[0.5, 0], [0, 0.5], [0.5, 0], [0, 0.5]])
        if zone.point == "feet":
            self._point[:, 1] = 0, 0, 0, 1
        self._moments_s = np.linspace(0, ahead_s[-1], 1 + max(MOMENTS, len(ahead_s)))[1:]
        self._blend = np.column_stack(
            [np.interp(self._moments_s, [0, *ahead_s], row) for row in np.eye(1 + len(ahead_s))]
        )
        self._deviations = _deviations()[:, None]
        self._visits: dict[int, _Visit] = {}

    def fit(self, size: tuple[int, int], size_before: tuple[int, int]) -> None:
        self._corners *= np.divide(size, size_before)
        self._mask = filled(self._corners, size)
        # A quarter of a thin strip's width: nobody gets much deeper into it.
        self._reach = cv2.contourArea(self._corners) / cv2.arcLength(self._corners, True) / 2

    def is_apart_from(self, other: _Region) -> bool:
        shared = np.count_nonzero(self._mask & other._mask)
        smaller = min(np.count_nonzero(self._mask), np.count_nonzero(other._mask))
        return self.zone.point == other.zone.point and shared < smaller / 2

    def follow(self, now: Moment, people: Sequence[_Person], boxes: Floats) -> list[Event]:
        """The exits, and who is lost."""
        # Feet that the picture's edge cuts off count as being on its last row.
        self._points = np.clip(boxes @ self._point, 0, np.subtract(self._mask.shape[::-1], 1))
        events = []
        for person, point in zip(people, self._points.tolist(), strict=True):
            visit = self._visits.setdefault(person.id, _Visit(now))
            depth = cv2.pointPolygonTest(self._corners, point, measureDist=True)
            if visit.follow(now, depth, person.size, self._acts(person), self.zone.stay):
                events.append(self._event("exit", person.id, visit.leave()))
            visit.leaving = depth < 0 or person.walks_out
        for who, visit in list(self._visits.items()):
            if now[1] - visit.seen[1] >= LAPSE_S and self._visits.pop(who).inside:
                kind: EventKind = "exit" if visit.leaving else "lost"
                events.append(
                    self._event(kind, who, visit.leave() if visit.leaving else visit.seen)
                )
        return events

    def admit(self, now: Moment, people: Sequence[_Person]) -> list[Event]:
        """The entries, and the exits from neighbours that they settle."""
        events, entrants, present = [], [], 0
        for person in people:
            visit = self._visits[person.id]
            if visit.inside:
                present += 1
            elif visit.due:
                holders = [other for other in self.neighbours if other._holds(person, visit.depth)]
                if holders and visit.depth < min(LEAVE_MARGIN * person.size, self._reach):
                    continue
                for other in holders:
                    events.append(other._event("exit", person.id, other._visits[person.id].leave()))
                exits = (other._visits[person.id].left for other in self.neighbours)
                entrants.append((person.id, max([visit.due, *exits])))
        if present + len(entrants) >= self.zone.people:
            for who, moment in entrants:
                visit = self._visits[who]
                visit.inside, visit.warning, visit.armed = True, False, False
                events.append(self._event("entry", who, moment if self.zone.people == 1 else now))
        return events

    def look_ahead(
        self, now: Moment, people: Sequence[_Person], forecast: Forecast
    ) -> tuple[list[Outlook], list[Event]]:
        """Each person's outlook, and the warnings."""
        visits, time_s = [self._visits[person.id] for person in people], now[1]
        stayed_s = np.array([0 if v.since_s is None else time_s - v.since_s for v in visits])
        odds = self._odds(self._points, forecast, stayed_s)
        for row, (person, visit) in enumerate(zip(people, visits, strict=True)):
            if visit.inside or not self._acts(person):
                odds[row] = (1.0, 0.0) if visit.inside else (0.0, None)
        if self.zone.people > 1:
            odds = _in_company(odds, self.zone.people)
        outlooks, warnings = [], []
        for person, visit, own in zip(people, visits, odds, strict=True):
            chance, eta = (1.0, 0.0) if visit.inside else own
            if visit.warns(time_s, chance):
                warnings.append(Event("warning", self.zone.name, person.id, *now, chance, eta))
            outlooks.append(Outlook(visit.inside, chance, eta, visit.warning))
        return outlooks, warnings

    def _holds(self, person: _Person, depth_elsewhere: float) -> bool:
        """Whether only the margin keeps them here, while they are that deep in a neighbour."""
        visit = self._visits[person.id]
        return visit.inside and depth_elsewhere <= 1e-3 - visit.depth

    def _acts(self, person: _Person) -> bool:
        return self.zone.action is None or self.zone.action in person.actions

    def _event(self, kind: EventKind, who: int, moment: Moment) -> Event:
        return Event(kind, self.zone.name, who, *moment)

    def _odds(self, points: Floats, forecast: Forecast, stayed_s: Floats) -> list[Odds]:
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
        counts = self._mask[y, x]  # (N, PATHS, moments)
        if self.zone.stay:
            stays_s = stayed_s[:, None, None] + counts.cumsum(-1) * self._moments_s[0]
            counts = counts & (stays_s >= self.zone.stay)
        reached = counts.any(-1)
        # It happens at some time between two moments.
        soonest_s = (self._moments_s[counts.argmax(-1)] - self._moments_s[0] / 2) * reached
        return [
            (round(paths / PATHS, 3), round(total_s / paths, 2) if paths else None)
            for paths, total_s in zip(
                reached.sum(1).tolist(), soonest_s.sum(1).tolist(), strict=True
            )
        ]


def _in_company(odds: Sequence[Odds], people: int) -> list[Odds]:
    """Nobody's entry is likelier, or sooner, than that of the last one needed to fill the count."""
    likeliest = sorted(odds, key=lambda own: -own[0])[:people]
    if len(likeliest) < people or not likeliest[-1][0]:
        return [(0.0, None)] * len(odds)
    full_s = max(eta or 0.0 for _, eta in likeliest)
    return [
        (min(chance, likeliest[-1][0]), None if eta is None else max(eta, full_s))
        for chance, eta in odds
    ]
