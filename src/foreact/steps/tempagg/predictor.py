"""TempAgg in a stream."""

from collections import deque

import numpy as np

from foreact.core.arrays import Floats
from foreact.core.model_folder import Part
from foreact.steps.config import StepsFacts
from foreact.steps.tempagg.config import TempAggConfig
from foreact.steps.tempagg.snippets import Snippets


class TempAggPredictor:
    """Remembers the rows of the spanning window."""

    def __init__(self, part: Part, facts: StepsFacts, device: str | None) -> None:
        self.config = config = part.config(TempAggConfig)
        self._graph = part.model.graph("anticipator", device)
        self._snippets = Snippets(config, facts.features.rate)
        self._rows: deque[Floats] = deque(maxlen=self._snippets.reach)
        self._present: deque[bool] = deque(maxlen=self._snippets.reach)
        self._blank = np.zeros(facts.width, np.float32)
        self.outputs = [
            "action",
            *(facts.names.parts if config.has_part_heads else ()),
            *(facts.names.goals if config.goals.head else ()),
        ]

    def add(self, row: Floats | None, time_s: float) -> None:
        self._rows.append(self._blank if row is None else row)
        self._present.append(row is not None)

    def logits(self) -> dict[str, Floats]:
        rows, present = np.array(self._rows), np.array(self._present)
        outputs = self._graph(self._snippets.pool(rows, present, len(rows) - 1)[None])
        return {name: logits[0] for name, logits in zip(self.outputs, outputs, strict=True)}
