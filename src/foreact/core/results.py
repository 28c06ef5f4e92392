"""What a stream says about one frame. Fields are named as in `predictions.jsonl`."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple

Box = tuple[float, float, float, float]  # x1, y1, x2, y2 in source pixels


class Guess(NamedTuple):
    name: str
    score: float


class Intent(NamedTuple):
    """A steps model's top five of each kind. None where the model does not give that kind."""

    now: tuple[Guess, ...] | None = None
    next: tuple[Guess, ...] | None = None
    goal: tuple[Guess, ...] | None = None


@dataclass(frozen=True, slots=True)
class FutureBox:
    time: float  # seconds, on the video's clock
    box: Box

    def to_dict(self) -> dict[str, Any]:
        return {"time": self.time, "box": list(self.box)}


@dataclass(frozen=True, slots=True)
class Actor:
    id: int  # never reused within a stream
    box: Box
    score: float
    action: str | None  # None when the model is unsure
    action_score: float | None
    future: tuple[FutureBox, ...]  # the last is at the horizon

    def to_dict(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "box": list(self.box),
            "score": self.score,
            "action": self.action,
            "action_score": self.action_score,
            "future": [future.to_dict() for future in self.future],
        }


@dataclass(frozen=True, slots=True)
class Result:
    frame: int
    time: float  # seconds
    actors: tuple[Actor, ...]
    now: tuple[Guess, ...] | None = None
    next: tuple[Guess, ...] | None = None
    goal: tuple[Guess, ...] | None = None

    def to_dict(self) -> dict[str, Any]:
        actors = [actor.to_dict() for actor in self.actors]
        return {"frame": self.frame, "time": self.time, "actors": actors} | _intent_fields(
            Intent(self.now, self.next, self.goal)
        )

    def to_json(self) -> str:
        """One line of `predictions.jsonl`."""
        return json.dumps(self.to_dict(), ensure_ascii=False, separators=(",", ":"))


def _intent_fields(intent: Intent) -> dict[str, Any]:
    return {
        kind: [{key: guess.name, "score": guess.score} for guess in guesses]
        for kind, key, guesses in zip(
            Intent._fields, ("action", "action", "goal"), intent, strict=True
        )
        if guesses is not None
    }
