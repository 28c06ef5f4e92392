"""A predictor with a steady `now`, and, where its model has a procedure, with a follower."""

import copy
from typing import Any, Protocol

import numpy as np

from foreact.core.arrays import Floats, softmax
from foreact.steps.config import StepsConfig, StepsFacts
from foreact.steps.procedure.alignment import Procedure
from foreact.steps.procedure.decoder import Decoder
from foreact.steps.procedure.follower import OPENER, Follower

FLOOR = 0.01  # spread over the classes that the order rules out
TRUSTED = 0.2  # the share of wrong steps up to which the follower may reset a memory
REWIND = 0.5  # median steps between two rewinds


class Recogniser(Protocol):
    """A predictor that names the step under way."""

    memory: Any  # all that it knows of the video; `copy.copy` gives one that shares nothing
    counts_time: bool  # it takes the stream's start for a cycle's, and keeps track of the order
    step_rows: float  # of the median step

    @property
    def config(self) -> StepsConfig: ...

    @property
    def outputs(self) -> list[str]: ...

    def add(self, row: Floats | None, time_s: float) -> None: ...

    def logits(self) -> dict[str, Floats]: ...


class SteadyPredictor:
    def __init__(self, inner: Recogniser, facts: StepsFacts, procedure: Procedure | None) -> None:
        self.config, self.outputs = inner.config, inner.outputs
        self._inner, self._facts, self._procedure = inner, facts, procedure
        self.follower = (
            Follower(procedure, facts.names, facts.calibration, 1 / facts.features.rate)
            if procedure
            else None
        )
        none = len(facts.names.actions)
        self.decoder = self.follower.decoder if self.follower else Decoder(none, inner.step_rows)
        self._blank = copy.copy(inner.memory)
        self._saved: Any = None
        self._rewound_s = -np.inf
        self.raw: dict[str, Floats] = {}  # the inner predictor's chances on the newest row

    def add(self, row: Floats | None, time_s: float) -> None:
        self._inner.add(row, time_s)
        self.raw = {
            kind: softmax(np.float64(1) * own) for kind, own in self._inner.logits().items()
        }
        if not (self.follower and self._procedure):
            self.decoder.step(self.raw["now"])
            return
        follower, durations = self.follower, self._procedure.durations
        cycles = follower.cycles_closed
        opening = self.raw["action"] @ (self._procedure.openers >= OPENER) > 0.5
        # One that counts time expects a first step whatever it sees, so only a long wait tells.
        rested = follower.age_s > durations.longest_s[-1]
        at_start = rested or (opening and not self._inner.counts_time)
        follower.step(self.raw["now"], time_s, at_start=bool(at_start))
        if self._inner.counts_time and self._facts.calibration.noise > TRUSTED:
            return  # its own record of the order is then better than the follower's

        # No training video has an endless step or wait, so the memory is kept from drifting in one.
        current = self.decoder.current
        if follower.cycles_closed > cycles:
            self._inner.memory, self._saved = copy.copy(self._blank), None
        elif follower.age_s < durations.usual_s[current] / 2:
            self._saved = None
        elif self._saved is None:
            self._saved = copy.copy(self._inner.memory)
        elif self._is_stuck(follower.age_s - durations.longest_s[current], time_s):
            self._inner.memory = copy.copy(self._saved)
            self._rewound_s = time_s + REWIND * durations.step_s

    def _is_stuck(self, excess_s: float, time_s: float) -> bool:
        return excess_s > 0 and time_s > self._rewound_s and not self.decoder.is_contested

    def logits(self) -> dict[str, Floats]:
        chances = self.raw | {"now": self.decoder.steadied(self.raw["now"])}
        if self.follower and self._procedure:
            weight = self._facts.calibration.order_weight
            chances["action"] = pooled(chances["action"], self.follower.next_chances(), weight)
            levels, level = list(self._facts.names.goals), self._procedure.examples.level
            if level >= 0 and levels[level] in chances and not self._inner.counts_time:
                seen = chances[levels[level]]
                by_order = np.append(self.follower.goal_chances(), np.zeros(len(seen)))
                chances[levels[level]] = pooled(seen, by_order[: len(seen)], 0.5)
        return {kind: np.log(own + 1e-30).astype(np.float32) for kind, own in chances.items()}


def pooled(seen: Floats, by_order: Floats, weight: float) -> Floats:
    """The weighted geometric mean of two (..., classes) distributions."""
    product = (seen + 1e-12) ** (1 - weight) * (by_order + FLOOR / seen.shape[-1]) ** weight
    return product / product.sum(-1, keepdims=True)
