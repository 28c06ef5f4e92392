"""The temporal network in a stream."""

import numpy as np

from foreact.core.arrays import Floats
from foreact.core.model_folder import Part
from foreact.steps.compact.config import CompactConfig
from foreact.steps.config import StepsFacts


class TemporalPredictor:
    counts_time = False

    def __init__(self, part: Part, facts: StepsFacts, device: str | None) -> None:
        self.config = part.config(CompactConfig)
        self._graph = part.model.graph("anticipator", device, small=True)
        self.memory: Floats = np.zeros((2, 1, self.config.video.width), np.float32)
        self._held: Floats = np.zeros(facts.width, np.float32)
        self._stride, self._rows = facts.stride, 0
        self.step_rows = float(self.config.video.step_rows * facts.stride)
        self._logits: list[Floats] = []
        self.outputs = ["action", "now", *(facts.names.goals if self.config.goals.head else ())]

    def add(self, row: Floats | None, time_s: float) -> None:
        if self._rows % self._stride == 0:
            self._held = self._held if row is None else row
            row = np.asarray(self._held[None, None], np.float32)
            self.memory, *self._logits = self._graph(row, self.memory)
        self._rows += 1

    def logits(self) -> dict[str, Floats]:
        return {name: row[0, 0] for name, row in zip(self.outputs, self._logits, strict=False)}
