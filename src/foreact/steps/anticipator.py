"""Says the current step, the next one and the goal, from frames or from rows of features."""

from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from foreact.core.arrays import Floats, softmax
from foreact.core.errors import DataError, ModelError
from foreact.core.frame import Frame
from foreact.core.model_folder import Part
from foreact.core.results import Intent, top_guesses
from foreact.steps.compact.predictor import CompactPredictor
from foreact.steps.config import StepsConfig, StepsFacts
from foreact.steps.encoder import FrameEncoder
from foreact.steps.tempagg.predictor import TempAggPredictor

MAX_PAUSE_ROWS = 2000  # a longer pause counts as this many rows, so that it ends quickly


class Predictor(Protocol):
    """One video's memory, in a bounded size."""

    @property
    def config(self) -> StepsConfig: ...

    @property
    def outputs(self) -> list[str]:
        """The next "action", and those it has of "verb", "noun", "now" and goal levels."""

    def add(self, row: Floats | None) -> None:
        """Take the next (D,) float32 row, or None where it is missing."""

    def logits(self) -> dict[str, Floats]:
        """Of each output. A class after the last action says that there is none."""


def new_predictor(part: Part, facts: StepsFacts, device: str | None) -> Predictor:
    if part.record.kind == "compact-anticipator":
        return CompactPredictor(part, facts, device)
    if part.record.kind == "tempagg":
        return TempAggPredictor(part, facts, device)
    raise part.unknown_kind()


class Anticipator:
    """Between two rows it repeats its last answer."""

    def __init__(self, part: Part, device: str | None) -> None:
        self._model, self._device, self._facts = part.model, device, part.facts(StepsFacts)
        self._predictor = new_predictor(part, self._facts, device)
        self._encoder: FrameEncoder | None = None
        self._start_s: float | None = None
        self._rows = 0
        self._intent = Intent()

    def step(self, frame: Frame) -> Intent:
        self._encoder = self._encoder or self._new_encoder()
        if rows := self._encoder.step(frame):
            for row, count in rows:
                self._add(row, count)
            self._intent = self._answer()
        return self._intent

    def step_features(self, row: ArrayLike, time_s: float) -> Intent:
        """Take a row from the model's own encoder. Rows faster than its rate are skipped."""
        values, width = np.array(row, np.float32), self._facts.width
        if values.shape != (width,):
            raise DataError(
                f"The row at {time_s:g} s has the shape {values.shape}, but {self._model.folder} "
                f"reads {width} values from {self._facts.features.encoder}. Pass one such row."
            )
        if not np.isfinite(values).all():
            raise DataError(f"The row at {time_s:g} s holds a value that is not finite. Skip it.")
        if self._start_s is None:
            self._start_s = time_s
        place = int((time_s - self._start_s) * self._facts.features.rate + 0.25)
        if place >= self._rows:
            self._add(None, place - self._rows)
            self._add(values, 1)
            self._intent = self._answer()
        return self._intent

    def _add(self, row: Floats | None, count: int) -> None:
        self._rows += count
        for _ in range(min(count, MAX_PAUSE_ROWS)):
            self._predictor.add(row)

    def _answer(self) -> Intent:
        names, logits = self._facts.names, self._predictor.logits()
        count = len(names.actions)
        level = next((level for level in names.goals if level in logits), None)
        return Intent(
            top_guesses(names.actions, softmax(logits["now"])[:count]) if "now" in logits else None,
            top_guesses(names.actions, softmax(logits["action"])[:count]),
            top_guesses(names.goals[level], softmax(logits[level])) if level else None,
        )

    def _new_encoder(self) -> FrameEncoder:
        info = self._facts.features
        if info.side is None:
            raise ModelError(
                f"{self._model.folder}: trained on features from {info.encoder} that `foreact "
                "extract` did not make, so it cannot watch video. Run it on a feature file."
            )
        return FrameEncoder(self._model.graph("encoder", self._device), info)
