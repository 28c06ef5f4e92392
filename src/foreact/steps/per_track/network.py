"""Heads for the step, the next step and the goals, on the layers that read a track."""

import torch
from torch import Tensor, nn

from foreact.steps.per_track.config import IntentConfig, IntentNames
from foreact.tracking.network import TrackReader, mirrored


class IntentNetwork(nn.Module):
    def __init__(self, config: IntentConfig, names: IntentNames) -> None:
        super().__init__()
        goals = names.goals.values() if config.goals.head else ()
        self._counts = [len(names.actions), len(names.actions), *map(len, goals)]
        self.reader = TrackReader(config.width, config.blocks, config.dropout)
        self.heads = nn.Linear(config.width, sum(self._counts))

    def forward(self, boxes: Tensor, context: Tensor) -> tuple[Tensor, ...]:
        """The chances of `logits`, averaged with those for the mirror image."""
        both = self.logits(torch.cat([boxes, mirrored(boxes, context)]), torch.cat([context] * 2))
        return tuple(head.softmax(1).reshape(2, -1, head.shape[1]).mean(0) for head in both)

    def logits(self, boxes: Tensor, context: Tensor) -> list[Tensor]:
        """(N, classes) for now, for next, and for each level of goals."""
        return list(self.heads(self.reader(boxes, context).hidden).split(self._counts, 1))
