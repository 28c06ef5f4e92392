"""What a stream says about one frame. Fields are named as in `predictions.jsonl`."""

import json
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from foreact.core.arrays import Floats, Image
from foreact.core.skeleton import JOINTS
from foreact.core.tube import PERSON

Box = tuple[float, float, float, float]  # x1, y1, x2, y2 in source pixels
EventKind = Literal[
    "warning",
    "entry",
    "exit",
    "lost",
    "cross",
    "fall",
    "down",
    "up",
    "skipped",
    "misordered",
    "overdue",
    "done",
    "offline",
    "online",
]
Moment = tuple[int, float]  # a frame and its time
Direction = Literal["forward", "backward"]
Joint = tuple[float, float, float]  # x and y in source pixels, and a score

_NAME_KEYS = {"now": "action", "next": "action", "goal": "goal"}


class Guess(NamedTuple):
    name: str
    score: float


def top_guesses(names: Sequence[str], chances: Floats) -> tuple[Guess, ...]:
    """The five likeliest, best first. Ties go to the lower class, as in the metrics."""
    best = np.argsort(-chances, kind="stable")[:5]
    return tuple(Guess(names[index], round(float(chances[index]), 4)) for index in best)


class Intent(NamedTuple):
    """A steps model's top five of each kind. None where the model does not give that kind."""

    now: tuple[Guess, ...] | None = None
    next: tuple[Guess, ...] | None = None
    goal: tuple[Guess, ...] | None = None


class Planned(NamedTuple):
    """A coming step. Times are on the stream's clock."""

    action: str
    score: float  # the chance that it comes
    start: float
    earliest: float  # four times in five, it starts between these two
    latest: float


class Checklist(NamedTuple):
    """The cycle of a procedure that is under way, or that has just ended."""

    cycle: int  # from 1
    start: float
    done: tuple[str, ...]  # its last few steps, without the one under way
    missed: tuple[str, ...]


class Outlook(NamedTuple):
    """One person and one zone."""

    inside: bool
    chance: float  # of being inside at some time within the horizon
    eta: float | None  # seconds until then, should it happen; None when it is too unlikely to say
    warning: bool  # from a warning event until the entry, or until the danger has passed


class Event(NamedTuple):
    kind: EventKind
    zone: str | None
    id: int | None  # the actor's; None for a procedure's or a camera's event
    frame: int
    time: float
    chance: float | None = None  # of a warning, as in Outlook
    eta: float | None = None  # likewise
    line: str | None = None
    direction: Direction | None = None  # forward is from the line's left to its right
    action: str | None = None  # the step of a procedure
    camera: str | None = None
    at: str | None = None  # ISO 8601 with its offset, on live sources
    expected: str | None = None  # of that step, in words: "before stir"
    cycle: int | None = None  # of the procedure

    def to_dict(self) -> dict[str, Any]:
        """Without the fields that do not apply. A zone's events all have a chance and an eta."""
        return {
            name: value
            for name, value in self._asdict().items()
            if value is not None or (self.zone and name in ("chance", "eta"))
        }

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Self:
        return cls(*map(fields.get, cls._fields))  # type: ignore[arg-type]


@dataclass(frozen=True, slots=True)
class FutureBox:
    time: float  # seconds, on the video's clock
    box: Box
    # The half-width and half-height of an ellipse around the box's centre, in pixels.
    # It holds the true centre 80% of the time.
    spread: tuple[float, float] | None = None

    def to_dict(self) -> dict[str, Any]:
        spread = {} if self.spread is None else {"spread": list(self.spread)}
        return {"time": self.time, "box": list(self.box), **spread}

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Self:
        spread = fields.get("spread")
        return cls(fields["time"], tuple(fields["box"]), tuple(spread) if spread else None)


@dataclass(frozen=True, slots=True)
class Actor:
    id: int  # never reused within a stream
    box: Box
    score: float
    action: str | None  # None when the model is unsure
    action_score: float | None
    future: tuple[FutureBox, ...]  # the last is at the horizon
    zones: Mapping[str, Outlook] = field(default_factory=dict, hash=False)  # by the zone's name
    now: tuple[Guess, ...] | None = None  # from a steps model that reads tracks
    next: tuple[Guess, ...] | None = None  # from that, or the actions a second from now
    goal: tuple[Guess, ...] | None = None
    category: str = PERSON  # what the detector was asked to find
    pose: tuple[Joint, ...] | None = None  # in COCO's order; None when too small
    on_ground: bool = False  # whether the stream has a ground, and so gives the next two
    ground: tuple[float, float] | None = None  # the feet in metres; None above the horizon
    speed: float | None = None  # metres a second; None at first

    def to_dict(self) -> dict[str, Any]:
        zones = {name: outlook._asdict() for name, outlook in self.zones.items()}
        place = {"ground": self.ground and list(self.ground), "speed": self.speed}
        return {
            "id": self.id,
            **({} if self.category == PERSON else {"category": self.category}),
            "box": list(self.box),
            "score": self.score,
            "action": self.action,
            "action_score": self.action_score,
            "future": [future.to_dict() for future in self.future],
            "pose": self.pose and list(map(list, self.pose)),
            **(place if self.on_ground else {}),
            **({"zones": zones} if zones else {}),
            **_intent_fields(self),
        }

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Self:
        return cls(
            fields["id"],
            tuple(fields["box"]),
            fields["score"],
            fields["action"],
            fields["action_score"],
            tuple(map(FutureBox.from_dict, fields["future"])),
            {name: Outlook(**outlook) for name, outlook in fields.get("zones", {}).items()},
            *_intent_from(fields),
            fields.get("category", PERSON),
            tuple(map(tuple, pose)) if (pose := fields.get("pose")) else None,
            "ground" in fields,
            tuple(ground) if (ground := fields.get("ground")) else None,
            fields.get("speed"),
        )


class WeakPicture(weakref.ref[Image]):
    """Weak, so that a list of results does not keep a whole video in memory."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()  # results pass between processes without it


@dataclass(frozen=True, slots=True)
class Result:
    frame: int
    time: float  # seconds
    actors: tuple[Actor, ...]
    now: tuple[Guess, ...] | None = None
    next: tuple[Guess, ...] | None = None
    goal: tuple[Guess, ...] | None = None
    events: tuple[Event, ...] | None = None  # None where nothing could raise one
    picture: WeakPicture | None = field(default=None, compare=False, repr=False)
    plan: tuple[Planned, ...] | None = None  # from a model that follows a procedure
    checklist: Checklist | None = None  # likewise, from its first step on

    def to_dict(self) -> dict[str, Any]:
        events = {} if self.events is None else {"events": [e.to_dict() for e in self.events]}
        return {
            "frame": self.frame,
            "time": self.time,
            "actors": [actor.to_dict() for actor in self.actors],
            **_intent_fields(self),
            **({} if self.plan is None else {"plan": [step._asdict() for step in self.plan]}),
            **({"checklist": self.checklist._asdict()} if self.checklist else {}),
            **events,
        }

    def to_json(self) -> str:
        """One line of `predictions.jsonl`."""
        return json.dumps(self.to_dict(), ensure_ascii=False, separators=(",", ":"))

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Self:
        """The result that a parsed line of `predictions.jsonl` holds."""
        events, plan, listed = map(fields.get, ("events", "plan", "checklist"))
        return cls(
            fields["frame"],
            fields["time"],
            tuple(map(Actor.from_dict, fields["actors"])),
            *_intent_from(fields),
            None if events is None else tuple(map(Event.from_dict, events)),
            plan=None if plan is None else tuple(Planned(**step) for step in plan),
            checklist=listed
            and Checklist(
                listed["cycle"], listed["start"], tuple(listed["done"]), tuple(listed["missed"])
            ),
        )

    def to_supervision(self) -> Any:
        """The actors as `supervision.Detections`, with each action as the class name."""
        from supervision import Detections

        actors = self.actors
        return Detections(
            xyxy=np.array([actor.box for actor in actors], np.float32).reshape(-1, 4),
            confidence=np.array([actor.score for actor in actors], np.float32),
            class_id=np.zeros(len(actors), int),
            tracker_id=np.array([actor.id for actor in actors], int),
            data={"class_name": np.array([a.action or a.category for a in actors], str)},
        )

    def to_keypoints(self) -> Any:
        """The actors' joints as `supervision.KeyPoints`. Someone without any has scores of 0."""
        from supervision import KeyPoints

        if not self.actors:
            return KeyPoints.empty()
        missing = [(0, 0, 0)] * len(JOINTS)
        poses = np.array([actor.pose or missing for actor in self.actors], np.float32)
        return KeyPoints(poses[..., :2], np.zeros(len(poses), int), poses[..., 2])

    def _repr_png_(self) -> bytes:
        """What a notebook shows."""
        from foreact.report.notebook import png

        return png(self, self.picture() if self.picture else None)


def _intent_fields(holder: Actor | Result) -> dict[str, Any]:
    return {
        kind: [{key: guess.name, "score": guess.score} for guess in guesses]
        for kind, key in _NAME_KEYS.items()
        if (guesses := getattr(holder, kind)) is not None
    }


def _intent_from(fields: Mapping[str, Any]) -> Intent:
    return Intent(
        **{
            kind: tuple(Guess(guess[key], guess["score"]) for guess in fields[kind])
            for kind, key in _NAME_KEYS.items()
            if kind in fields
        }
    )
