"""Feet that cross a line, counted once however they waver on it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foreact.core.boxes import feet, sizes
from foreact.core.frame import Frame
from foreact.core.results import Event, Moment
from foreact.core.scene import Line
from foreact.tracking.track import Track

CLEAR_MARGIN = 0.1  # in box sizes: this far beyond the line is no jitter of the box
CLEAR_S = 0.25  # if they are still beyond it this long after they passed it
UNSEEN_S = 2.0  # someone who vanishes just beyond the line has crossed it
REMEMBERED_S = 10.0  # someone who was hidden for less may have crossed meanwhile


@dataclass
class _Walker:
    """One person and one line. Their place is along it in lengths, and to its right in pixels."""

    place: complex
    seen_s: float
    right: bool  # the side that they are known to be on
    passed: Moment | None = None  # when they last stepped over it, if between its ends
    passed_s: float = -math.inf  # the same between two frames, which may be seconds apart

    def move(self, place: complex, now: Moment) -> None:
        before, before_s, self.place, self.seen_s = self.place, self.seen_s, place, now[1]
        if (before.imag > 0) != (place.imag > 0):
            share = before.imag / (before.imag - place.imag)
            along = before.real + share * (place.real - before.real)
            self.passed = now if 0 <= along <= 1 else None
            self.passed_s = before_s + share * (now[1] - before_s)

    def settle(self) -> Moment | None:
        """Take the side that they are on as known. The crossing, if that makes one."""
        was_right, self.right = self.right, self.place.imag > 0
        return self.passed if self.right != was_right else None


class LineMonitor:
    """A crossing is timed when it happened, which is a little before it is certain."""

    def __init__(self, line: Line, first_size: tuple[int, int] | None = None) -> None:
        self._name, (self._start, end) = line.name, (complex(*end) for end in line.ends)
        self._length = abs(end - self._start)
        self._heading = (end - self._start) / self._length
        self._first_size = first_size
        self._walkers: dict[int, _Walker] = {}

    def step(self, frame: Frame, tracks: Sequence[Track]) -> list[Event]:
        """Of the shown `tracks`."""
        self._first_size = self._first_size or frame.size
        boxes = np.array([track.box for track in tracks]).reshape(-1, 4)
        boxes = boxes * np.tile(np.divide(self._first_size, frame.size), 2)
        now, clear = (frame.index, round(frame.time_s, 6)), set()
        for track, (x, y), size in zip(tracks, feet(boxes), sizes(boxes).max(1), strict=True):
            # With y pointing down, a positive angle turns to the right.
            turned = (complex(x, y) - self._start) / self._heading
            place = complex(turned.real / self._length, turned.imag)
            walker = self._walkers.setdefault(track.id or 0, _Walker(place, now[1], place.imag > 0))
            walker.move(place, now)
            if abs(place.imag) >= CLEAR_MARGIN * size and now[1] - walker.passed_s >= CLEAR_S:
                clear.add(track.id)
        events = []
        for who, walker in list(self._walkers.items()):
            unseen_s = now[1] - walker.seen_s
            if (who in clear or unseen_s >= UNSEEN_S) and (moment := walker.settle()):
                event = Event("cross", None, who, *moment, line=self._name)
                events.append(event._replace(direction="forward" if walker.right else "backward"))
            if unseen_s > REMEMBERED_S:
                del self._walkers[who]
        return events
