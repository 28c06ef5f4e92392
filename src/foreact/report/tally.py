"""Counts and seconds by the hour, from a run's results or from a camera's events."""

import heapq
import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple, NotRequired, TypedDict

import numpy as np
from pydantic import TypeAdapter

from foreact.core.arrays import Floats
from foreact.core.results import Box, Event
from foreact.report.run_folder import RunRecord, read_lines

HOUR_S = 3600
LATEST_S = 15.0  # an event is told at most this long after it happened
GAP_S = 3.0  # without a frame for longer, nothing was watched
FORGET_S = 600.0  # an id that has been away for this long does not return
HEAT_CELLS = 64  # along the picture's longer side
ZONE_COUNTS = {"warning": "warnings", "entry": "entries", "exit": "exits", "lost": "lost"}
CROSSINGS = ("crossings_forward", "crossings_backward")

Hour = datetime | int  # of the clock, or of a video from 0
Key = tuple[str, str]  # a measure, and the zone, line, action or kind of event that it is of


@dataclass
class Figures:
    """Of one hour, or of several. A name of "" stands for the whole picture."""

    sums: dict[Key, float] = field(default_factory=lambda: defaultdict(int))
    peaks: dict[Key, float] = field(default_factory=lambda: defaultdict(int))

    def add(self, other: Figures) -> None:
        for key, value in other.sums.items():
            self.sums[key] += value
        for key, value in other.peaks.items():
            self.note_peak(key, value)

    def note_peak(self, key: Key, value: float) -> None:
        self.peaks[key] = max(self.peaks[key], value)

    def measures(self) -> dict[Key, float]:
        found: dict[Key, float] = {**self.sums, **self.peaks}
        for (measure, name), seconds in self.sums.items():
            if measure == "watched_s" and ("person_s", name) in self.sums and seconds:
                found["mean_occupancy", name] = self.sums["person_s", name] / seconds
                found.setdefault(("peak_occupancy", name), 0)
            elif measure == "dwell_s":
                del found[measure, name]
                found["mean_dwell_s", name] = seconds / self.sums["entries", name]
        return {key: round(value, 3) for key, value in found.items()}


class Tally:
    """One source's figures. Times are seconds since `origin`, or since a video's start."""

    def __init__(self, origin: datetime | None, zones: Iterable[str], lines: Iterable[str]) -> None:
        self._first_hour = origin and _hour_of(origin)
        self._offset_s = (origin - _hour_of(origin)).total_seconds() if origin else 0.0
        self._hours: dict[int, Figures] = defaultdict(Figures)
        self._zones, self._lines = set(zones), set(lines)
        self._waiting: list[tuple[float, int, Event]] = []  # to be taken in order of time
        self._order = itertools.count()
        self._inside: dict[str, dict[int | None, float]] = defaultdict(dict)  # each one's entry
        self._changed_s: dict[str, float] = {}  # when each zone's head count last changed

    def at(self, time_s: float) -> Figures:
        return self._hours[int((time_s + self._offset_s) // HOUR_S)]

    def spread(self, start_s: float, end_s: float) -> Iterator[tuple[Figures, float]]:
        """Each hour that the span touches, with the seconds that fall in it."""
        start_s, end_s = start_s + self._offset_s, end_s + self._offset_s
        for hour in range(int(start_s // HOUR_S), math.ceil(end_s / HOUR_S)):
            if (seconds := min(end_s, (hour + 1) * HOUR_S) - max(start_s, hour * HOUR_S)) > 1e-6:
                yield self._hours[hour], seconds

    def tell(self, event: Event, time_s: float) -> None:
        heapq.heappush(self._waiting, (time_s, next(self._order), event))
        self._take_until(time_s - LATEST_S)

    def stop(self, time_s: float) -> None:
        """The watching ends or breaks off, and so does every visit."""
        self._take_until(math.inf)
        for zone, inside in self._inside.items():
            for who in list(inside):
                self._leave(zone, who, time_s)

    def by_hour(self) -> dict[Hour, Figures]:
        """After `stop`. A zone or a line at which nothing happened gets zeros."""
        for figures in self._hours.values():
            for zone in self._zones:
                figures.sums["watched_s", zone] = figures.sums["watched_s", ""]
            zeros = itertools.product((*ZONE_COUNTS.values(), "person_s"), self._zones)
            for key in (*zeros, *itertools.product(CROSSINGS, self._lines)):
                figures.sums.setdefault(key, 0)
        first = self._first_hour
        return {first + timedelta(hours=n) if first else n: f for n, f in self._hours.items()}

    def _take_until(self, until_s: float) -> None:
        while self._waiting and self._waiting[0][0] <= until_s:
            time_s, _, event = heapq.heappop(self._waiting)
            if event.line:
                self._lines.add(event.line)
                key = f"crossings_{event.direction}", event.line
            elif (zone := event.zone) and event.kind in ZONE_COUNTS:
                self._zones.add(zone)
                key = ZONE_COUNTS[event.kind], zone
                if event.kind != "warning" and event.id in self._inside[zone]:
                    self._leave(zone, event.id, time_s)
                if event.kind == "entry":
                    self._count_heads(zone, time_s)
                    self._inside[zone][event.id] = time_s
            else:
                key = "events", event.kind
            self.at(time_s).sums[key] += 1

    def _leave(self, zone: str, who: int | None, time_s: float) -> None:
        self._count_heads(zone, time_s)
        entry_s = self._inside[zone].pop(who)
        figures, dwell_s = self.at(entry_s), max(time_s - entry_s, 0)
        figures.sums["dwell_s", zone] += dwell_s
        figures.note_peak(("longest_dwell_s", zone), dwell_s)

    def _count_heads(self, zone: str, time_s: float) -> None:
        since_s, heads = self._changed_s.get(zone, time_s), len(self._inside[zone])
        self._changed_s[zone] = max(time_s, since_s)
        for figures, seconds in self.spread(since_s, time_s) if heads else ():
            figures.sums["person_s", zone] += heads * seconds
            figures.note_peak(("peak_occupancy", zone), heads)


def _hour_of(moment: datetime) -> datetime:
    return moment.replace(minute=0, second=0, microsecond=0)


# Of a result, only what is counted: skipping the joints and forecasts is most of the speed.
class _Step(TypedDict):
    action: str


class _Actor(TypedDict):
    id: int
    box: Box
    action: str | None
    now: NotRequired[list[_Step]]


class _Line(TypedDict):
    time: float
    actors: list[_Actor]
    now: NotRequired[list[_Step]]
    events: NotRequired[list[dict[str, object]]]


class RunTally(NamedTuple):
    hours: dict[Hour, Figures]
    heat: Floats  # seconds that feet spent in each cell of the picture


def tally_run(folder: Path, record: RunRecord) -> RunTally:
    scene, size = record.scene(), record.size or (1, 1)
    tally = Tally(record.started, (z.name for z in scene.zones), (n.name for n in scene.lines))
    columns, rows = (max(1, round(HEAT_CELLS * side / max(size))) for side in size)
    heat, changes = np.zeros((rows, columns)), sorted(record.size_changes, reverse=True)
    seen_s: dict[int, float] = {}
    swept_s = end_s = 0.0
    for line, end_s in _lasting(read_lines(folder, TypeAdapter(_Line).validate_json), record):
        time_s, actors = line["time"], line["actors"]
        while changes and changes[-1][0] <= time_s:
            size = changes.pop()[1]
        if time_s - swept_s > FORGET_S:
            seen_s, swept_s = {who: s for who, s in seen_s.items() if s > swept_s}, time_s
        tally.at(time_s).sums["people", ""] += sum(a["id"] not in seen_s for a in actors)
        for actor in actors:
            seen_s[actor["id"]], (x1, _, x2, y2) = time_s, actor["box"]
            column, row = int((x1 + x2) / 2 / size[0] * columns), int(y2 / size[1] * rows)
            heat[min(max(row, 0), rows - 1), min(max(column, 0), columns - 1)] += end_s - time_s
        doing = [("action_s", actor["action"]) for actor in actors if actor["action"]]
        steps = (line.get("now"), *(actor.get("now") for actor in actors))
        doing += [("step_s", now[0]["action"]) for now in steps if now]
        for figures, seconds in tally.spread(time_s, end_s):
            figures.note_peak(("peak_occupancy", ""), len(actors))
            figures.sums["person_s", ""] += len(actors) * seconds
            for key in (("watched_s", ""), *doing):
                figures.sums[key] += seconds
        for event in map(Event.from_dict, line.get("events", ())):
            tally.tell(event, event.time)
    tally.stop(end_s)
    return RunTally(tally.by_hour(), heat)


def _lasting(lines: Iterator[_Line], record: RunRecord) -> Iterator[tuple[_Line, float]]:
    """Each line and its end, which is the next one's start unless there is a gap between."""
    period_s, line = 1 / record.rate, next(lines, None)
    while line:
        following = next(lines, None)
        lasts_s = following["time"] - line["time"] if following else math.inf
        yield line, line["time"] + (lasts_s if lasts_s <= max(GAP_S, 3 * period_s) else period_s)
        line = following


class CameraTally:
    """From the events alone. A camera counts as watched from one event to the next, unless it was
    offline or foreact was restarted between them.
    """

    def __init__(self, first: Event) -> None:
        self._origin = datetime.fromisoformat(first.at or "")
        self._tally = Tally(self._origin, (), ())
        self._until_s, self._is_online = 0.0, False
        self._zero_s: float | None = None  # when the stream's own clock began

    def add(self, event: Event) -> None:
        time_s = (datetime.fromisoformat(event.at or "") - self._origin).total_seconds()
        if event.kind not in ("offline", "online"):  # those carry the time of an earlier frame
            zero_s, self._zero_s = self._zero_s, time_s - event.time
            # A new stream began after the last event. A stream that only lags began before it.
            if zero_s is not None and self._zero_s > max(zero_s + LATEST_S, self._until_s):
                self._tally.stop(self._until_s)
                self._until_s = self._zero_s
        for figures, seconds in (
            self._tally.spread(self._until_s, time_s) if self._is_online else ()
        ):
            figures.sums["watched_s", ""] += seconds
        self._until_s, self._is_online = max(self._until_s, time_s), event.kind != "offline"
        self._tally.tell(event, time_s)
        if event.kind == "offline":
            self._tally.stop(time_s)

    def by_hour(self) -> dict[Hour, Figures]:
        self._tally.stop(self._until_s)
        return self._tally.by_hour()
