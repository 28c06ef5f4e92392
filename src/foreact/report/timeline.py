"""A run as moments: its bouts, each person's stay and its events. Pages show and search these."""

import bisect
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from foreact.core.results import Event, Result
from foreact.report.alerts import actor_of, describe, zones_of
from foreact.report.bouts import Bout, Sighting, find_bouts, sightings
from foreact.report.run_folder import RunRecord

STAY = "person"  # the kind of a stretch in which someone is in view
GUESSES = ("next", "goal")
BOX_EVERY_S = 0.5
_VISIT = "in "


class Moment(NamedTuple):
    kind: str  # a bout's, an event's, STAY, or one of GUESSES
    action: str | None  # for an event, its step or what its person was doing
    person: int | None
    start: float
    end: float
    places: list[str]  # its zone or line, or the zones that its person was in meanwhile
    text: str | None = None  # of an event
    box: list[int] | None = None  # its person's, about its middle
    direction: str | None = None


class Timeline:
    """Its bouts are those of `bouts.csv` and the exports, since one function finds them all."""

    def __init__(self, results: Iterator[Result], record: RunRecord) -> None:
        self._category, self._has_one_size = record.detector_class, not record.size_changes
        self._events: list[Moment] = []
        self._boxes: dict[str, list[tuple[float, list[int]]]] = defaultdict(list)
        self._visits: dict[str, list[Bout]] = defaultdict(list)
        bouts: list[Bout] = []
        for bout in find_bouts(results, 1 / record.rate, self._sightings):
            (self._visits[bout.track] if bout.kind.startswith(_VISIT) else bouts).append(bout)
        found = sorted([*map(self._of_bout, bouts), *self._events], key=lambda each: each.start)
        self.moments = [moment for moment in found if moment.kind not in GUESSES]
        self.guesses = [moment for moment in found if moment.kind in GUESSES]

    def _sightings(self, result: Result) -> Iterator[Sighting]:
        yield from sightings(result)
        for track, holder in [("", result), *((str(actor.id), actor) for actor in result.actors)]:
            for kind in GUESSES:
                if guesses := getattr(holder, kind):
                    yield track, kind, guesses[0].name, guesses[0].score
        for actor in result.actors:
            track = str(actor.id)
            yield track, STAY, "", 0.0
            for zone in zones_of(actor):
                yield track, _VISIT + zone, zone, 0.0
            boxes = self._boxes[track]
            if not boxes or result.time - boxes[-1][0] >= BOX_EVERY_S:
                boxes.append((result.time, list(map(round, actor.box))))
        self._events += (self._of_event(event, result) for event in result.events or ())

    def _of_event(self, event: Event, result: Result) -> Moment:
        actor = actor_of(event, result)
        place = event.zone or event.line
        return Moment(
            event.kind,
            event.action or (actor.action if actor else None),
            event.id,
            event.time,
            event.time,
            [place] if place else zones_of(actor),
            describe(event, actor, self._category),
            self._box_of(str(event.id), event.time),
            event.direction,
        )

    def _of_bout(self, bout: Bout) -> Moment:
        start_s, end_s = round(bout.start_s, 6), round(bout.end_s, 6)
        moment = Moment(
            bout.kind,
            bout.action or None,
            int(bout.track) if bout.track else None,
            start_s,
            end_s,
            [],
        )
        if bout.kind in GUESSES:
            return moment
        visits = self._visits[bout.track]
        places = {v.action for v in visits if v.start_s < bout.end_s and bout.start_s < v.end_s}
        box = self._box_of(bout.track, (start_s + end_s) / 2)
        return moment._replace(places=sorted(places), box=box)

    def _box_of(self, track: str, time_s: float) -> list[int] | None:
        if not (self._has_one_size and (boxes := self._boxes.get(track))):
            return None
        after = bisect.bisect(boxes, time_s + BOX_EVERY_S / 2, key=lambda box: box[0])
        return boxes[max(after - 1, 0)][1]
