"""A stream's people: from detections to actors with their actions, futures, intents and zones."""

import copy
import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from foreact.core.arrays import Bools, Floats
from foreact.core.boxes import areas, centres, intersections, sizes
from foreact.core.detections import Detections
from foreact.core.errors import SettingError, suggest
from foreact.core.frame import Frame
from foreact.core.results import Actor, Event, FutureBox, Intent, Outlook, top_guesses
from foreact.core.scene import Scene
from foreact.core.tube import PERSON
from foreact.core.zone import Zone
from foreact.events.falls import FallMonitor
from foreact.events.lines import LineMonitor
from foreact.events.zones import ZoneMonitor
from foreact.motion.scene import SceneForecaster
from foreact.stream.parts import Parts
from foreact.tracking.ground import locate
from foreact.tracking.track import Track
from foreact.tracking.tracker import Tracker

FUTURE_STEP_S = 0.25
SURE_ACTION = 0.5
SURE_EVERYDAY = {"stand": 0.4, "walk": 0.4}  # a slow walker's chance is shared between them
_QUARTERS = np.array([[-1, 0], [1, 0], [0, -1], [0, 1]]) / 4  # from a centre, in box sizes
_DECIMALS = np.array([10, 10, 100])  # to which a joint is rounded

Action = tuple[str | None, float | None]  # a name and its chance, when the recogniser is sure


class People:
    def __init__(self, parts: Parts, scene: Scene, horizon_s: float) -> None:
        check_actions(scene.zones, parts)
        self._scene = scene
        self._first_size: tuple[int, int] | None = None
        self.tracks: list[Track] = []
        self.tracker, self._parts = Tracker(parts.poses), parts
        self._classes = parts.recogniser.classes if parts.recogniser else ()
        self._ahead_s = np.linspace(0, horizon_s, 1 + math.ceil(horizon_s / FUTURE_STEP_S))[1:]
        self._forecaster = SceneForecaster(parts.forecaster, self._ahead_s, scene.ground)
        self._zones = ZoneMonitor(scene.zones, self._ahead_s)
        self._lines = {line: LineMonitor(line) for line in scene.lines}
        self._falls = FallMonitor(parts.everyday.classes) if parts.everyday else None
        self.has_events = bool(scene.zones or scene.lines or self._falls)

    @property
    def down(self) -> list[int]:
        return self._falls.down if self._falls else []

    def watch(self, scene: Scene) -> None:
        """Change to these zones, lines and masks, if they are others."""
        if scene is not self._scene:
            self._scene, size = scene, self._first_size
            self._zones.redraw(scene.zones, size)
            self._lines = {
                line: self._lines.get(line) or LineMonitor(line, size) for line in scene.lines
            }

    def step(
        self, frame: Frame, detections: Detections | None, step: str | None, *, trusted: bool
    ) -> tuple[tuple[Actor, ...], tuple[Event, ...] | None]:
        """`step` is the whole scene's, which everyone counts as doing."""
        if detections is None:
            return (), () if self.has_events else None
        parts = self._parts
        self._first_size = self._first_size or frame.size
        scale = np.divide(self._first_size, frame.size)  # to the pixels of the scene's shapes
        tracks = self.tracks = self._track(frame, detections, scale, trusted=trusted)
        shown = [track for track in tracks if track.id]
        actions, intents, events = self._actions(frame, tracks)
        resting = [_rests(intent) for intent in intents]
        if parts.intents:
            intents = parts.intents.step(frame, shown)
        forecast = self._forecaster.step(frame, shown, scale)
        for boxes, track, chance in zip(forecast.boxes, shown, resting, strict=True):
            boxes += chance * (track.box - boxes)  # the forecaster knows only people on their feet

        doing = [own | {step} for own in map(_doing, actions, intents, strict=True)]
        outlooks, happened = self._zones.step(frame, shown, doing, forecast)
        events += happened
        for line in self._lines.values():
            events += line.step(frame, shown)

        times_s = (frame.time_s + self._ahead_s).round(6).tolist()
        futures = map(
            partial(_future, times_s), *(a.round(1).tolist() for a in forecast), strict=True
        )
        actors = tuple(map(_actor, shown, actions, futures, outlooks, intents, strict=True))
        if ground := self._scene.ground:
            located = [locate(track, ground, scale) for track in shown]
            actors = tuple(map(_placed, actors, located, strict=True))
        return actors, tuple(events) if self.has_events else None

    def _track(
        self, frame: Frame, detections: Detections, scale: Floats, *, trusted: bool
    ) -> list[Track]:
        """Outside the masks. A track may coast or be followed into one, so both ends are sifted."""
        if not self._scene.masks:
            return self.tracker.step(frame, detections, trusted=trusted)
        is_masked = self._scene.is_masked
        detections = detections[~is_masked(centres(detections.boxes) * scale)]
        if not trusted:
            detections = detections[~_joins_reflection(detections, self._scene, scale)]
        tracks = self.tracker.step(frame, detections, trusted=trusted)
        return [t for t in tracks if not is_masked(centres(t.box[None].round(1)) * scale)[0]]

    def _actions(
        self, frame: Frame, tracks: Sequence[Track]
    ) -> tuple[list[Action], list[Intent], list[Event]]:
        """Of the shown tracks. The recogniser and the tubes follow the unsure ones too."""
        recogniser, tube_maker = self._parts.recogniser, self._parts.tube_maker
        rows = [row for row, track in enumerate(tracks) if track.id]
        if recogniser is None:
            return [(None, None)] * len(rows), [Intent()] * len(rows), []
        scores = recogniser.step(frame, tracks)
        if tube_maker:
            tube_maker.add(frame, tracks, scores.ranked)
        intents = [
            Intent(
                next=None if scores.ahead is None else top_guesses(self._classes, scores.ahead[row])
            )
            for row in rows
        ]
        events: list[Event] = []
        if self._falls and (everyday := self._parts.everyday):
            postures = scores if everyday is recogniser else everyday.step(frame, tracks)
            events = self._falls.step(frame, tracks, postures)
        sure = SURE_EVERYDAY if recogniser is self._parts.everyday else {}
        return [_action(self._classes, scores.shown[row], sure) for row in rows], intents, events


def _joins_reflection(detections: Detections, scene: Scene, scale: Floats) -> Bools:
    """Boxes that reach far into a mask, and whose other half is someone found more surely."""
    boxes, scores = detections.boxes, detections.scores
    quarters = centres(boxes)[:, None] + sizes(boxes)[:, None] * _QUARTERS
    reaches = scene.is_masked(quarters.reshape(-1, 2) * scale).reshape(-1, len(_QUARTERS)).any(1)
    shared = intersections(boxes[:, None], boxes)
    holds = (shared >= 0.8 * areas(boxes)) & (shared >= 0.4 * areas(boxes)[:, None])
    return reaches & (holds & ~reaches & (scores > scores[:, None])).any(1)


def _action(classes: Sequence[str], chances: Floats, sure: dict[str, float]) -> Action:
    best = int(chances.argmax())
    return (
        (classes[best], round(float(chances[best]), 3))
        if chances[best] >= sure.get(classes[best], SURE_ACTION)
        else (None, None)
    )


def _rests(intent: Intent) -> float:
    """From 0 to 1, as it becomes likely that they will sit or lie. A doubt slows no walker."""
    chance = sum(guess.score for guess in intent.next or () if guess.name in ("sit", "lie"))
    return float(np.interp(chance, (0.5, 0.8), (0, 1)))


def _doing(action: Action, intent: Intent) -> set[str | None]:
    return {action[0], intent.now[0].name if intent.now else None}


def _future(
    times_s: list[float], boxes: list[list[float]], spreads: list[list[float]]
) -> tuple[FutureBox, ...]:
    return tuple(
        FutureBox(time_s, (x1, y1, x2, y2), (across, down))
        for time_s, (x1, y1, x2, y2), (across, down) in zip(times_s, boxes, spreads, strict=True)
    )


def _actor(
    track: Track,
    action: Action,
    future: tuple[FutureBox, ...],
    zones: dict[str, Outlook],
    intent: Intent,
) -> Actor:
    box = tuple(track.box.round(1).tolist())
    pose = None
    if (joints := track.pose) is not None:
        pose = tuple(map(tuple, ((joints * _DECIMALS).round() / _DECIMALS).tolist()))
    score = round(track.score, 3)
    return Actor(track.id or 0, box, score, *action, future, zones, *intent, PERSON, pose)


def _placed(actor: Actor, located: tuple[Floats, Floats]) -> Actor:
    (x, y), speed = located[0].round(3).tolist(), round(math.hypot(*located[1]), 2)
    return copy.replace(
        actor,
        on_ground=True,
        ground=None if math.isnan(x) else (x, y),
        speed=None if math.isnan(speed) else speed,
    )


def check_actions(zones: Sequence[Zone], parts: Parts) -> None:
    known = [
        *(parts.recogniser.classes if parts.recogniser else ()),
        *(parts.intents.classes["now"] if parts.intents else ()),
        *(parts.anticipator.steps if parts.anticipator else ()),
    ]
    for zone in zones:
        if zone.action is not None and zone.action not in known:
            hint = suggest(zone.action, known) if known else "Add a model that names actions."
            raise SettingError(f"The zone {zone.name!r}: no model knows {zone.action!r}. {hint}")
