"""The compact anticipator in a stream."""

import numpy as np

from foreact.core.arrays import Floats
from foreact.core.model_folder import Part
from foreact.steps.compact.config import CompactConfig
from foreact.steps.compact.memory import Memory
from foreact.steps.compact.statistics import Statistics
from foreact.steps.config import StepsFacts


class CompactPredictor:
    counts_time = True

    def __init__(self, part: Part, facts: StepsFacts, device: str | None) -> None:
        self.config = part.config(CompactConfig)
        self._statistics = Statistics.load(part.model.read("knowledge.npz"))
        self._graph = part.model.graph("anticipator", device, small=True)
        self.memory = Memory(self._statistics)
        self.step_rows = self._statistics.layout.step_rows * self._statistics.layout.stride
        self._held: Floats = np.zeros(facts.width, np.float32)
        self._rows = 0
        self.outputs = ["action", "now", *(facts.names.goals if self.config.goals.head else ())]

    def add(self, row: Floats | None, time_s: float) -> None:
        if self._rows % self._statistics.layout.stride == 0:
            self._held = self._held if row is None else row
            self.memory.add(self._statistics.prototypes.scores(self._held[None]))
        self._rows += 1

    def logits(self) -> dict[str, Floats]:
        features = [
            np.ascontiguousarray(feature) for feature in self.memory.features() if feature.size
        ]
        outputs = self._graph(*features)
        return {name: logits[0] for name, logits in zip(self.outputs, outputs, strict=False)}
