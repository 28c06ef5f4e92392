"""Joins each frame's detections to the people so far, by motion and looks, blind to the action."""

import itertools
from collections.abc import Iterable

import numpy as np

from foreact.core.detections import Detections
from foreact.core.frame import Frame
from foreact.core.results import Box
from foreact.tracking.appearance import appearance_of
from foreact.tracking.assignment import best_pairs
from foreact.tracking.box_filter import centre_and_size
from foreact.tracking.person import Person, Sighting
from foreact.tracking.track import Track

# Strengths: scores as multiples of the detector's sure score. An id takes a confidence of 1.
FOLLOW = 0.3  # weaker boxes are dropped
START = 0.5  # weaker boxes only continue tracks
STAY = 0.75  # someone with an id is shown while their confidence is above this
NEWCOMER = 0.8  # of one sighting's strength is believed, where earlier frames showed no one
WEAK_BOXES = 4  # how many below STAY are followed, and one more for each four above it

KEEP_LOST_S = 4.0  # how long someone who was shown is waited for
KEEP_UNSURE_S = 0.5
SHOW_HIDDEN_S = 1.0  # how long someone is shown who is hidden behind other people
HIDDEN_COVER = 0.3  # the share of their box that those must cover
DOUBLE_COVER = 0.25  # a new box this far inside others' may be a double of them,
PROBATION_S = 1.0  # and must last this long to be shown


class Tracker:
    def __init__(self) -> None:
        self._people: list[Person] = []
        self._keys, self._ids = itertools.count(), itertools.count(1)
        self._last_s, self._size = -np.inf, (0, 0)

    def step(self, frame: Frame, detections: Detections) -> list[Track]:
        """The tracks on this frame, oldest first. Those with an id are sure enough to show."""
        time_s, period_s = frame.time_s, frame.time_s - self._last_s
        people, sightings = self._awaited(frame), _sightings(frame, detections)
        guesses = [person.guess(time_s) for person in people]
        pairs = best_pairs({i: p.evidence(guesses[i], sightings) for i, p in enumerate(people)})
        expected = {p: g.box for p, g in zip(people, guesses, strict=True) if p.track.id}

        seen = {people[place]: sightings[found] for place, found in pairs.items()}
        for person, sighting in seen.items():
            others = (box for other, box in expected.items() if other is not person)
            person.see(time_s, period_s, sighting, _cover(sighting.box, others))
        settled = [person.box for person in seen if person.track.id]
        for person in people:
            if person not in seen:
                _miss(person, expected.get(person), time_s, settled)

        taken = set(pairs.values())
        unclaimed = (s for found, s in enumerate(sightings) if found not in taken)
        for sighting in sorted(unclaimed, key=lambda sighting: sighting.row):
            if sighting.strength >= START:
                confidence = sighting.strength * (NEWCOMER if period_s <= KEEP_UNSURE_S else 1)
                people.append(Person(next(self._keys), time_s, sighting, confidence))
                seen[people[-1]] = sighting
        for person, sighting in seen.items():
            _note(person, detections, sighting, frame.size)
            self._show_or_not(person, settled)
        self._people, self._last_s, self._size = people, time_s, frame.size
        return [person.track for person in people if person in seen or person.track.id]

    def _awaited(self, frame: Frame) -> list[Person]:
        people = []
        for person in self._people:
            doubtful = person.number is None and person.missed
            if frame.time_s - person.seen_s <= (KEEP_UNSURE_S if doubtful else KEEP_LOST_S):
                people.append(person)
                if frame.size != self._size:
                    person.rescale(frame.size[0] / self._size[0], frame.size[1] / self._size[1])
        return people

    def _show_or_not(self, person: Person, settled: list[Box]) -> None:
        due = person.number is None and person.confidence >= 1
        if due and (person.age_s >= PROBATION_S or _cover(person.box, settled) < DOUBLE_COVER):
            person.number = next(self._ids)
        person.track.id = person.number if person.confidence >= STAY else None


def _sightings(frame: Frame, detections: Detections) -> list[Sighting]:
    """The strong detections and the best few weak ones, from left to right."""
    strengths = (detections.scores / detections.sure).tolist()
    rows = [row for row, strength in enumerate(strengths) if strength >= FOLLOW]
    strong = sum(strengths[row] >= STAY for row in rows)
    rows = sorted(rows, key=lambda row: -strengths[row])[: strong + strong // 4 + WEAK_BOXES]
    boxes = detections.boxes[rows].tolist()
    return sorted(
        Sighting(*centre_and_size(box), row, box, strengths[row], looks)
        for row, box, looks in zip(rows, boxes, appearance_of(frame.image, boxes), strict=True)
    )


def _note(
    person: Person, detections: Detections, sighting: Sighting, size: tuple[int, int]
) -> None:
    track, row = person.track, sighting.row
    track.see(person.seen_s, detections.boxes[row])
    track.box = np.array(_kept_in(person.box, sighting.box, size))
    track.score = float(detections.scores[row])
    track.acting = track.score if detections.acting is None else float(detections.acting[row])


def _miss(person: Person, expected: Box | None, time_s: float, settled: list[Box]) -> None:
    """Someone who was not detected stays shown for a moment, if other people explain why."""
    track, recent = person.track, time_s - person.seen_s <= min(SHOW_HIDDEN_S, person.age_s / 2)
    person.missed = True
    if expected and recent and _cover(expected, settled) >= HIDDEN_COVER:
        track.box = np.array(expected)
    else:
        track.id = None


def _kept_in(box: Box, seen: Box, size: tuple[int, int]) -> Box:
    """The filter overshoots at the picture's edge: go no further out than the `seen` box."""
    left, top, right, bottom = (
        min(seen[0], 0),
        min(seen[1], 0),
        *map(max, seen[2:], size, strict=True),
    )
    x1, y1, x2, y2 = max(box[0], left), max(box[1], top), min(box[2], right), min(box[3], bottom)
    return (x1, y1, x2, y2) if x1 < x2 and y1 < y2 else seen


def _cover(box: Box, others: Iterable[Box]) -> float:
    """Roughly the share of `box` that `others` cover."""
    x1, y1, x2, y2 = box
    shared = sum(
        (min(x2, right) - max(x1, left)) * (min(y2, bottom) - max(y1, top))
        for left, top, right, bottom in others
        if left < x2 and right > x1 and top < y2 and bottom > y1
    )
    return min(shared / max((x2 - x1) * (y2 - y1), 1), 1.0)
