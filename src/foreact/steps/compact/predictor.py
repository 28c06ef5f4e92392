"""The compact anticipator in a stream."""

import numpy as np

from foreact.core.arrays import Floats
from foreact.core.model_folder import Part
from foreact.steps.compact.config import CompactConfig
from foreact.steps.compact.memory import Memory
from foreact.steps.compact.statistics import Knowledge
from foreact.steps.config import StepsFacts


class CompactPredictor:
    def __init__(self, part: Part, facts: StepsFacts, device: str | None) -> None:
        self.config = part.config(CompactConfig)
        self._knowledge = Knowledge.load(part.model.read("knowledge.npz"))
        self._graph = part.model.graph("anticipator", device, small=True)
        self._memory = Memory(self._knowledge)
        self._held: Floats = np.zeros(facts.width, np.float32)
        self._rows = 0
        self.outputs = ["action", "now", *(facts.names.goals if self.config.goals.head else ())]

    def add(self, row: Floats | None) -> None:
        if self._rows % self._knowledge.layout.stride == 0:
            self._held = self._held if row is None else row
            self._memory.add(self._knowledge.prototypes.scores(self._held[None]))
        self._rows += 1

    def logits(self) -> dict[str, Floats]:
        clues = [np.ascontiguousarray(clue) for clue in self._memory.clues() if clue.size]
        outputs = self._graph(*clues)
        return {name: logits[0] for name, logits in zip(self.outputs, outputs, strict=False)}
