"""The smallest task for the training loop: add up eight numbers."""

from typing import NamedTuple

import torch
from torch import nn

from foreact.core.settings import Schedule
from foreact.learning.task import Task, epoch_batch

SCHEDULE = Schedule(
    steps=40, batch=4, learning_rate=0.05, warmup_steps=4, averaging=0.9, validations=4
)


class Batch(NamedTuple):
    names: list[str]
    inputs: torch.Tensor
    targets: torch.Tensor


class Sums(Task):
    name, schedule = "adder", SCHEDULE

    def __init__(self, scores=None):
        torch.manual_seed(0)
        layers = nn.Conv2d(2, 4, 2), nn.Flatten(), nn.Dropout(0.1), nn.Linear(4, 1)
        self.network = nn.Sequential(*layers).to(memory_format=torch.channels_last)
        self.inputs = torch.randn(32, 2, 2, 2)
        self.targets = self.inputs.sum((1, 2, 3))
        self.scores, self.validated = scores, []

    def batch(self, index, rng):
        rows = epoch_batch(32, 4, index, seed=0)
        return Batch([f"row {row}" for row in rows], self.inputs[rows], self.targets[rows])

    def loss(self, batch, step):
        return {"error": (self.network(batch.inputs)[:, 0] - batch.targets).square() / 4}

    def validate(self, network):
        self.validated.append(weights(network))
        return self.scores.pop(0) if self.scores else None


def weights(network):
    return torch.cat([weight.detach().flatten() for weight in network.parameters()])
