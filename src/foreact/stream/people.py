"""A stream's people: from detections to actors with their actions, futures, intents and zones."""

import math
from collections.abc import Sequence

import numpy as np

from foreact.core.arrays import Floats
from foreact.core.detections import Detections
from foreact.core.errors import SettingError, suggest
from foreact.core.frame import Frame
from foreact.core.results import Actor, Event, FutureBox, Intent, Outlook
from foreact.core.zone import Zone
from foreact.events.zones import ZoneWatcher
from foreact.stream.parts import Parts
from foreact.tracking.track import Track
from foreact.tracking.tracker import Tracker

FUTURE_STEP_S = 0.25
SURE_ACTION = 0.5

Action = tuple[str | None, float | None]  # a name and its chance, when the recogniser is sure


class People:
    def __init__(self, parts: Parts, zones: Sequence[Zone], horizon_s: float) -> None:
        _check_actions(zones, parts)
        self.tracks: list[Track] = []
        self._parts, self._tracker = parts, Tracker()
        self._ahead_s = np.linspace(0, horizon_s, 1 + math.ceil(horizon_s / FUTURE_STEP_S))[1:]
        self._watchers = {zone.name: ZoneWatcher(zone, self._ahead_s) for zone in zones}

    def step(
        self, frame: Frame, detections: Detections | None
    ) -> tuple[tuple[Actor, ...], tuple[Event, ...]]:
        if detections is None:
            return (), ()
        parts = self._parts
        tracks = self.tracks = self._tracker.step(frame, detections)
        shown = [track for track in tracks if track.id]
        actions = self._actions(frame, tracks)
        forecast = parts.forecaster.forecast(frame, shown, self._ahead_s)
        intents = parts.intents.step(frame, shown) if parts.intents else [Intent()] * len(shown)

        events: list[Event] = []
        outlooks: list[dict[str, Outlook]] = [{} for _ in shown]
        for name, watcher in self._watchers.items():
            found, happened = watcher.step(
                frame, shown, list(map(_doing, actions, intents, strict=True)), forecast
            )
            events += happened
            for own, outlook in zip(outlooks, found, strict=True):
                own[name] = outlook

        times_s = (frame.time_s + self._ahead_s).round(6).tolist()
        futures = map(
            _future, [times_s] * len(shown), *(a.round(1).tolist() for a in forecast), strict=True
        )
        return tuple(map(_actor, shown, actions, futures, outlooks, intents, strict=True)), tuple(
            events
        )

    def _actions(self, frame: Frame, tracks: Sequence[Track]) -> list[Action]:
        """Of the shown tracks. The recogniser and the tubes follow the unsure ones too."""
        recogniser, tube_maker = self._parts.recogniser, self._parts.tube_maker
        if recogniser is None:
            return [(None, None) for track in tracks if track.id]
        class_scores, chances = recogniser.step(frame, tracks)
        if tube_maker:
            tube_maker.add(frame, tracks, class_scores)
        return [
            _action(recogniser.classes, own)
            for track, own in zip(tracks, chances, strict=True)
            if track.id
        ]


def _action(classes: Sequence[str], chances: Floats) -> Action:
    best = int(chances.argmax())
    return (
        (classes[best], round(float(chances[best]), 3))
        if chances[best] >= SURE_ACTION
        else (None, None)
    )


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
    return Actor(track.id or 0, box, round(track.score, 3), *action, future, zones, *intent)


def _check_actions(zones: Sequence[Zone], parts: Parts) -> None:
    known = [
        *(parts.recogniser.classes if parts.recogniser else ()),
        *(parts.intents.classes["now"] if parts.intents else ()),
    ]
    for zone in zones:
        if zone.action is not None and zone.action not in known:
            hint = suggest(zone.action, known) if known else "Add a model that names actions."
            raise SettingError(f"The zone {zone.name!r}: no model knows {zone.action!r}. {hint}")
