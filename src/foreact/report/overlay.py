"""Draws a result on its frame."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from foreact.core.arrays import Floats, Image
from foreact.core.results import Actor, Event, Result
from foreact.core.scene import Scene
from foreact.core.tube import PERSON
from foreact.core.zone import ZoneLike
from foreact.report.colours import ALERT, INK, MUTED, PAPER, PEOPLE, SLATE, person_colour
from foreact.report.shapes import (
    draw_box,
    draw_gate,
    draw_line,
    draw_mask,
    draw_path,
    draw_pose,
    outlines,
    snapped,
)
from foreact.report.text import chip, chip_height, fitted_chip, paste

EVENT_SHOWN_S = 2.0
CROWD = 15  # with more people than this, a label without an action is only a number
MAX_LIFT = 2  # lines
EVENT_WORDS = {
    "warning": "is heading for",
    "entry": "entered",
    "exit": "left",
    "lost": "is no longer seen in",
    "cross": "crossed",
    "fall": "has fallen",
    "down": "is still down",
    "up": "is up again",
    "skipped": "was skipped",
    "misordered": "came too soon",
    "overdue": "is overdue",
    "done": "completed the cycle",
}
URGENT = ("warning", "fall", "down", "skipped", "misordered", "overdue")

_Area = tuple[int, int, int, int]


class Overlay:
    """Give it one video's results in order: it keeps recent events on the picture.

    It draws the `zones`, or all of a stream's `scene`: its zones, lines and masks.
    """

    def __init__(self, zones: Scene | ZoneLike | Iterable[ZoneLike] | None = None) -> None:
        self.scene = Scene.of(zones)
        self._crossings: Counter[tuple[str | None, str | None]] = Counter()
        self._first_size: tuple[int, ...] | None = None
        self._events: deque[tuple[float, Event]] = deque(maxlen=3)  # and when it was told
        self._category = PERSON  # kept, since an exit outlasts its actor

    def draw(self, image: Image, result: Result) -> Image:
        """A copy of `image`, an (H, W, 3) uint8 RGB array, with `result` on it."""
        canvas = image.copy()
        size = max(10, round(min(canvas.shape[:2]) / 46))  # of the lettering; all else follows
        width = max(1, round(size / 8))
        self._first_size = self._first_size or image.shape[1::-1]
        for event in result.events or ():
            if (result.time, event) not in self._events:  # a result may be drawn twice
                self._events.append((result.time, event))
                self._crossings[event.line, event.direction] += 1
        self._draw_scene(canvas, self._first_size, result, size, width)
        for actor in result.actors:
            colour = person_colour(actor.id)
            draw_box(canvas, actor.box, colour, width)
            draw_pose(canvas, actor, colour, width)
            draw_path(canvas, actor, colour, max(2, width))
        panel = (_draw_panel if result.plan is None else _draw_checklist)(canvas, result, size)
        _draw_labels(canvas, result.actors, size, width, [panel] if panel else [])
        self._draw_events(canvas, result, size)
        return canvas

    def _draw_scene(
        self, canvas: Image, first_size: tuple[int, ...], result: Result, size: int, width: int
    ) -> None:
        scale = np.divide(canvas.shape[1::-1], first_size)
        for mask in self.scene.masks:
            draw_mask(canvas, mask * scale)
        for name, corners in outlines(self.scene.zones, first_size, canvas.shape[1::-1]).items():
            _draw_zone(canvas, name, np.array(corners), result, size, width)
        for line in self.scene.lines:
            ends = line.ends * scale
            draw_gate(canvas, ends, width)
            forward, backward = (self._crossings[line.name, way] for way in ("forward", "backward"))
            label = chip(f"{line.name}: {forward} forward, {backward} back", size, INK, PAPER)
            left, top = ends[ends[:, 1].argmax()]
            paste(canvas, label, *_fit(canvas, left, top, label.shape[1], len(label))[:2])

    def _draw_events(self, canvas: Image, result: Result, size: int) -> None:
        if result.actors:
            self._category = result.actors[0].category
        recent = [
            event for told_s, event in self._events if 0 <= result.time - told_s < EVENT_SHOWN_S
        ]
        for row, event in enumerate(reversed(recent), 1):
            place = f"{event.line} {event.direction}" if event.line else event.zone or ""
            text = f"{self._category} {event.id} {EVENT_WORDS[event.kind]} {place}"
            text = step_words(event) if event.cycle else text.strip()
            ground = ALERT if event.kind in URGENT else INK
            label = fitted_chip(text, size, PAPER, ground, canvas.shape[1] - size)
            paste(canvas, label, size // 2, len(canvas) - size // 2 - row * (len(label) + 2))


def step_words(event: Event) -> str:
    """A procedure's event: "add milk was skipped: expected before stir"."""
    expected = f": expected {event.expected}" if event.expected else ""
    return f"{event.action} {EVENT_WORDS[event.kind]}{expected}"


def _draw_zone(
    canvas: Image, name: str, corners: Floats, result: Result, size: int, width: int
) -> None:
    outlooks = [actor.zones[name] for actor in result.actors if name in actor.zones]
    alert = any(outlook.warning or outlook.inside for outlook in outlooks)
    draw_line(canvas, corners, ALERT if alert else PAPER, width, closed=True)
    label = chip(name, size, PAPER, ALERT) if alert else chip(name, size, INK, PAPER)
    left, top = corners[corners[:, 1].argmax()]  # below the zone, it hides nobody inside
    paste(canvas, label, *_fit(canvas, left, top, label.shape[1], len(label))[:2])


def _draw_labels(
    canvas: Image, actors: tuple[Actor, ...], size: int, width: int, taken: list[_Area]
) -> None:
    """A label that would hide another is raised on a pole, or else shrinks to its number."""
    step = chip_height(size)
    placed = []
    # Warnings get their room first, then whoever came first, which keeps labels from jumping.
    for actor in sorted(actors, key=lambda a: (not _warned(a), a.id)):
        (left, top, _, feet), colour = snapped(canvas, actor.box), person_colour(actor.id)
        whole = list(_label_lines(actor, size, crowded=len(actors) > CROWD))
        least = whole if _warned(actor) else [chip(str(actor.id), size, INK, colour)]
        choices = [(whole, top - lift * (step + 1)) for lift in range(MAX_LIFT + 1)]
        for lines, bottom in [*choices, (least, top + step), (least, feet)]:
            across, height = max(line.shape[1] for line in lines), len(lines) * step
            x1, y1, x2, y2 = _fit(canvas, left, bottom - height, across, height)
            if not any(x1 < c and a < x2 and y1 < d and b < y2 for a, b, c, d in taken):
                break
        taken.append((x1, y1, x2, y2))
        canvas[y2:top, left : left + width] = colour
        placed += [(line, x1, y2 - row * step) for row, line in enumerate(lines, 1)]
    for line, x, y in reversed(placed):
        paste(canvas, line, x, y)


def _warned(actor: Actor) -> bool:
    return any(outlook.warning for outlook in actor.zones.values())


def _label_lines(actor: Actor, size: int, *, crowded: bool) -> Iterator[Image]:
    """From the box upwards."""
    doing = actor.now[0].name if actor.now else actor.action
    plain = str(actor.id) if crowded else f"{actor.category} {actor.id}"
    text = f"{actor.id} · {doing}" if doing else plain
    if doing and actor.next and not actor.now and not (crowded and actor.next[0].name == doing):
        text += f" → {actor.next[0].name}"
    yield chip(text, size, INK, person_colour(actor.id))
    if actor.now and actor.next and actor.next[0].name != doing:
        yield chip(f"next: {actor.next[0].name}", size, PAPER, INK)
    if actor.goal:
        yield chip(f"goal: {actor.goal[0].name}", size, PAPER, INK)
    for zone, outlook in actor.zones.items():
        if outlook.warning:
            when = "" if outlook.eta is None else f" in {outlook.eta:.1f} s"
            yield chip(f"→ {zone}{when}", size, PAPER, ALERT)


def _fit(canvas: Image, left: float, top: float, width: int, height: int) -> _Area:
    """The area, moved into the picture."""
    x = max(0, min(round(left), canvas.shape[1] - width))
    y = max(0, min(round(top), canvas.shape[0] - height))
    return x, y, x + width, y + height


def _draw_checklist(canvas: Image, result: Result, size: int) -> _Area:
    """The goal, then the steps: done, missed, under way and coming, as room allows."""
    room = 3 if len(canvas) >= 30 * size else 1
    done, missed = result.checklist[2:] if result.checklist else ((), ())
    rows = [
        *(("goal", guess.name, PAPER, INK) for guess in (result.goal or ())[:1]),
        *(("done", name, MUTED, INK) for name in done[-room - 1 :]),
        *(("missed", name, PAPER, ALERT) for name in missed[-room:]),
        ("now", result.now[0].name, INK, PEOPLE[0]) if result.now else ("now", "–", MUTED, INK),
        *(
            (f"in {max(step.start - result.time, 0):.0f} s", step.action, PAPER, INK)
            for step in (result.plan or ())[:room]
        ),
    ]
    gap, step = size // 2, chip_height(size)
    left, most = gap + round(4.6 * size), min(24 * size, canvas.shape[1] // 2)
    names = [fitted_chip(name, size, ink, ground, most) for _, name, ink, ground in rows]
    area = (gap, gap, left + max(name.shape[1] for name in names) + gap, 2 * gap + step * len(rows))
    cv2.rectangle(canvas, area[:2], area[2:], INK, cv2.FILLED)
    for row, ((state, *_), name) in enumerate(zip(rows, names, strict=True)):
        top = gap + size // 4 + row * step
        paste(canvas, chip(state, size, MUTED, INK), gap + size // 4, top)
        paste(canvas, name, left, top)
    return area


def _draw_panel(canvas: Image, result: Result, size: int) -> _Area | None:
    """The step now, the likeliest next ones and the goal, each with its score as a bar."""
    runners_up = 2 if len(canvas) >= 30 * size else 0
    rows = [
        ("" if rank else kind, guess)
        for kind, guesses, count in (
            ("now", result.now, 1),
            ("next", result.next, 1 + runners_up),
            ("goal", result.goal, 1),
        )
        for rank, guess in enumerate((guesses or ())[:count])
    ]
    if not rows:
        return None
    gap, bar = size // 2, max(2, size // 6)
    step = chip_height(size) + bar + size // 4
    left = gap + round(3.4 * size)
    right = min(left + 24 * size, round(canvas.shape[1] * 0.62) if runners_up else 20 * size)
    area = (gap, gap, right + gap, 2 * gap + step * len(rows))
    cv2.rectangle(canvas, area[:2], area[2:], INK, cv2.FILLED)
    for row, (kind, guess) in enumerate(rows):
        top, ink = gap + size // 4 + row * step, PAPER if kind else MUTED
        share = chip(f"{guess.score:.0%}", size, MUTED, INK)
        paste(canvas, chip(kind, size, MUTED, INK), gap + size // 4, top)
        name = guess.name if guess.score >= 0.05 else "–"  # after the last step, none is likely
        paste(canvas, fitted_chip(name, size, ink, INK, right - left - 3 * size), left, top)
        paste(canvas, share, right + size // 3 - share.shape[1], top)
        start, top = left + size // 3, top + chip_height(size)
        canvas[top : top + bar, start:right] = SLATE
        end = start + round(guess.score * (right - start))
        canvas[top : top + bar, start:end] = PEOPLE[0] if kind else MUTED
    return area
