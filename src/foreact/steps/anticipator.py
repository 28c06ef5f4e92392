"""Says the current step, the coming ones and the goal, from frames or from rows of features."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from foreact.core.arrays import Floats, softmax
from foreact.core.errors import DataError, ModelError
from foreact.core.frame import Frame
from foreact.core.model_folder import Model, Part
from foreact.core.results import Result, top_guesses
from foreact.steps.compact.predictor import CompactPredictor
from foreact.steps.config import StepsConfig, StepsFacts
from foreact.steps.encoder import FrameEncoder
from foreact.steps.procedure.alignment import Procedure
from foreact.steps.procedure.examples import EXAMPLES, Examples
from foreact.steps.steady import SteadyPredictor
from foreact.steps.tempagg.predictor import TempAggPredictor
from foreact.steps.temporal.predictor import TemporalPredictor

MAX_PAUSE_ROWS = 500  # a longer pause counts as this many rows, so that it ends quickly


class Predictor(Protocol):
    """One video's memory, in a bounded size."""

    @property
    def config(self) -> StepsConfig: ...

    @property
    def outputs(self) -> list[str]:
        """The next "action", and those it has of "verb", "noun", "now" and goal levels."""

    def add(self, row: Floats | None, time_s: float) -> None:
        """Take the next (D,) row, or None where it is missing."""

    def logits(self) -> dict[str, Floats]:
        """Of each output. A class after the last action says that there is none."""


def new_predictor(part: Part, facts: StepsFacts, device: str | None) -> Predictor:
    if part.record.kind == "tempagg":
        return TempAggPredictor(part, facts, device)
    has_one = EXAMPLES in part.model.manifest.files  # models of foreact 0.1 have none
    return steady_predictor(part, facts, device, _procedure(part.model) if has_one else None)


def steady_predictor(
    part: Part, facts: StepsFacts, device: str | None, procedure: Procedure | None
) -> SteadyPredictor:
    if part.record.kind == "compact-anticipator":
        return SteadyPredictor(CompactPredictor(part, facts, device), facts, procedure)
    if part.record.kind == "temporal-anticipator":
        return SteadyPredictor(TemporalPredictor(part, facts, device), facts, procedure)
    raise part.unknown_kind()


@lru_cache(4)
def _procedure(model: Model) -> Procedure:
    rate = StepsFacts.model_validate(model.manifest.parts["anticipator"].facts).features.rate
    return Procedure(Examples.load(model.read(EXAMPLES)), 1 / rate)


class Anticipator:
    """Between two rows it repeats its last answer, without the events."""

    def __init__(self, part: Part, device: str | None) -> None:
        self._model, self._device, self._facts = part.model, device, part.facts(StepsFacts)
        predictor = self._predictor = new_predictor(part, self._facts, device)
        self._follower = predictor.follower if isinstance(predictor, SteadyPredictor) else None
        self.has_events = self._follower is not None
        self.steps = self._facts.names.actions if "now" in predictor.outputs else ()
        self._encoder: FrameEncoder | None = None
        self._start_s: float | None = None
        self._rows = 0
        self._answer = Result(0, 0.0, ())

    def step(self, frame: Frame) -> Result:
        self._encoder = self._encoder or self._new_encoder()
        rows = self._encoder.step(frame)
        return self._result(rows, frame.index, frame.time_s)

    def step_features(self, row: ArrayLike, index: int, time_s: float) -> Result:
        """Take a row from the model's own encoder. Rows faster than its rate are skipped."""
        values, width = np.array(row, np.float32), self._facts.width
        if values.shape != (width,):
            raise DataError(
                f"The row at {time_s:g} s has the shape {values.shape}, but {self._model.folder} "
                f"reads {width} values from {self._facts.features.encoder}. Pass one such row."
            )
        if not np.isfinite(values).all():
            raise DataError(f"The row at {time_s:g} s holds a value that is not finite. Skip it.")
        start_s = time_s if self._start_s is None else self._start_s
        gap = int((time_s - start_s) * self._facts.features.rate + 0.25) - self._rows
        return self._result([(None, gap), (values, 1)] if gap >= 0 else [], index, time_s)

    def _result(
        self, rows: Sequence[tuple[Floats | None, int]], index: int, time_s: float
    ) -> Result:
        """Take each row as many times as it stands."""
        if self._start_s is None:
            self._start_s = time_s
        for row, count in rows:
            self._rows += count
            for place in range(self._rows - min(count, MAX_PAUSE_ROWS), self._rows):
                self._predictor.add(row, self._start_s + place / self._facts.features.rate)
        if rows:
            self._answer = self._asked()
        time, events = round(time_s, 6), None
        if self._follower:
            events = tuple(e._replace(frame=index, time=time) for e in self._follower.events)
            self._follower.events.clear()
        return replace(self._answer, frame=index, time=time, events=events)

    def _asked(self) -> Result:
        names, follower = self._facts.names, self._follower
        chances = {kind: softmax(logits) for kind, logits in self._predictor.logits().items()}
        count, now = len(names.actions), None
        if "now" in chances:
            is_idle = chances["now"].argmax() == count
            now = () if is_idle else top_guesses(names.actions, chances["now"][:count])
        level = next((level for level in names.goals if level in chances), None)
        return replace(
            self._answer,
            now=now,
            next=top_guesses(names.actions, chances["action"][:count]),
            goal=top_guesses(names.goals[level], chances[level]) if level else None,
            plan=follower.plan(chances["action"]) if follower else None,
            checklist=follower.checklist() if follower else None,
        )

    def _new_encoder(self) -> FrameEncoder:
        info = self._facts.features
        if info.side is None:
            raise ModelError(
                f"{self._model.folder}: trained on features from {info.encoder} that `foreact "
                "extract` did not make, so it cannot watch video. Run it on a feature file."
            )
        return FrameEncoder(self._model.graph("encoder", self._device), info)
