"""A run boiled down to what its page's timeline shows."""

from collections import defaultdict
from typing import Any

from foreact.core.results import Event, Intent, Result

Lane = str | int  # "now", "next" or "goal" of the scene, or a person's id


class Timeline:
    """Each lane is a list of spans: start, end, and an index into the names."""

    def __init__(self) -> None:
        self.events: list[Event] = []
        self._names: dict[str | None, int] = {None: 0}  # None is a person with no sure action
        self._spans: dict[Lane, list[tuple[float, float, int]]] = defaultdict(list)
        self._current: dict[Lane, str | None] = {}
        self._since: dict[Lane, float] = {}

    def add(self, result: Result) -> None:
        current: dict[Lane, str | None] = {
            actor.id: actor.now[0].name if actor.now else actor.action for actor in result.actors
        }
        for kind in Intent._fields:
            if guesses := getattr(result, kind):
                current[kind] = guesses[0].name
        self._change(current, result.time)
        self.events += result.events or ()

    def finish(self, end_s: float) -> dict[str, Any]:
        self._change({}, end_s)
        people = sorted(lane for lane in self._spans if isinstance(lane, int))
        return {
            "names": list(self._names),
            "scene": {kind: self._spans[kind] for kind in Intent._fields if kind in self._spans},
            "people": [(person, self._spans[person]) for person in people],
            "events": [event._asdict() for event in self.events],
        }

    def _change(self, current: dict[Lane, str | None], time_s: float) -> None:
        if current == self._current:
            return
        for lane, name in self._current.items():
            if (lane, name) not in current.items():
                index = self._names.setdefault(name, len(self._names))
                self._spans[lane].append((self._since.pop(lane), time_s, index))
        for lane in current:
            self._since.setdefault(lane, time_s)
        self._current = current
