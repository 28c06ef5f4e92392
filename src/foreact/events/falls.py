"""From the recogniser's chances to one `fall`, perhaps a `down`, and an `up`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foreact.core.arrays import Floats
from foreact.core.boxes import areas, intersections, sizes
from foreact.core.detections import ActionScores
from foreact.core.frame import Frame
from foreact.core.results import Event, EventKind
from foreact.tracking.track import Track

FALLEN_CHANCE, FALLEN_S = 0.5, 0.19  # a fall has been this likely for this long
VANISHED_CHANCE, VANISHED_S = 0.6, 1.0  # or its person fell out of sight this long ago
DOWN_S = 30.0
UPRIGHT = ("stand", "walk", "run", "jump", "wave")
UPRIGHT_CHANCE, UPRIGHT_S = 0.7, 0.7
RISEN = 0.3  # in box sizes: how much higher or further than where they lay they must also be
UNSEEN_S = 5.0  # someone is taken to lie there for this long after they were last seen
REMEMBERED_S = 60.0  # and whoever appears there within this time is taken for them


@dataclass
class _Person:
    box: Floats
    seen_s: float
    falling: float = 0.0  # the newest chance of a fall, under way or just over
    calm_s: float = -math.inf  # when a fall was last unlikely
    fell_s: float | None = None  # set from a fall until they are up
    resting: Floats | None = None  # their lowest box since
    low_s: float = -math.inf  # when they were last not upright
    armed: bool = True
    said_down: bool = False

    def update(self, time_s: float, box: Floats, fallen: float, upright: float) -> EventKind | None:
        self.box, self.seen_s = box, time_s
        if self.resting is None:
            self.armed |= fallen < FALLEN_CHANCE / 2
            if fallen < FALLEN_CHANCE or not self.armed:
                self.calm_s = time_s
            return self.fall(time_s) if time_s - self.calm_s >= FALLEN_S else None
        if upright < UPRIGHT_CHANCE:
            self.low_s, self.resting = time_s, box if box[1] > self.resting[1] else self.resting
        moved = max(self.resting[1] - box[1], abs(box - self.resting)[[0, 2]].min() / 2)
        if time_s - self.low_s >= UPRIGHT_S and moved >= RISEN * sizes(self.resting).max():
            self.fell_s, self.resting, self.said_down = None, None, False
            return "up"
        return None

    def fall(self, time_s: float) -> EventKind:
        self.fell_s, self.low_s, self.resting, self.armed = time_s, time_s, self.box, False
        return "fall"

    def wait(self, time_s: float) -> EventKind | None:
        unseen_s = time_s - self.seen_s
        if self.fell_s is None:
            vanished = self.armed and self.falling >= VANISHED_CHANCE and unseen_s >= VANISHED_S
            return self.fall(time_s) if vanished else None
        if not self.said_down and time_s - self.fell_s >= DOWN_S and unseen_s <= UNSEEN_S:
            self.said_down = True
            return "down"
        return None


class FallMonitor:
    def __init__(self, classes: Sequence[str]) -> None:
        self._upright, self._fall = np.isin(classes, UPRIGHT), list(classes).index("fall")
        self._people: dict[int, _Person] = {}

    @property
    def down(self) -> list[int]:
        """The ids of those who have fallen and are not up, also while they are out of sight."""
        return [who for who, person in self._people.items() if person.fell_s is not None]

    def step(self, frame: Frame, tracks: Sequence[Track], scores: ActionScores) -> list[Event]:
        time_s, shown = frame.time_s, {track.id for track in tracks}
        happened: list[tuple[EventKind | None, int]] = []
        for track, now, fallen in zip(tracks, scores.shown, scores.fallen, strict=True):  # type: ignore[arg-type]
            if track.id:
                person = self._people.get(track.id) or self._adopt(
                    track.id, track.box, time_s, shown
                )
                person.falling = max(fallen, now[self._fall])
                kind = person.update(time_s, track.box, fallen, now[self._upright].sum())
                happened.append((kind, track.id))
        for who, person in list(self._people.items()):
            happened.append((person.wait(time_s), who))
            if time_s - person.seen_s > (UNSEEN_S if person.fell_s is None else REMEMBERED_S):
                del self._people[who]
        return [
            Event(kind, None, who, frame.index, round(time_s, 6)) for kind, who in happened if kind
        ]

    def _adopt(self, who: int, box: Floats, time_s: float, shown: set[int | None]) -> _Person:
        """A new id where someone fell and was lost is the same person, and the same fall."""
        for old, person in self._people.items():
            shared = intersections(box, person.box) / min(areas(box), areas(person.box) + 1)
            if old not in shown and person.fell_s is not None and shared > 0.3:
                self._people[who] = self._people.pop(old)
                return person
        return self._people.setdefault(who, _Person(box, time_s, calm_s=time_s))
