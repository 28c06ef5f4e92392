"""The head's calibration, as the training loop sees it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from torch import Tensor
from torch.nn import functional as F

from foreact.actions.network import Calibration
from foreact.core.settings import Schedule
from foreact.learning.task import Task

PRIOR_SAMPLES = 3.0  # how firmly the starting weights hold: with few clips they should


class Batch(NamedTuple):
    names: Sequence[str]
    scores: Tensor  # (B, A) from fits that did not see these samples
    log_duration: Tensor  # (B, 1)
    actions: Tensor  # (B, A)


class CalibrationTask(Task[Calibration, Batch]):
    name = "recogniser"

    def __init__(self, samples: Batch, schedule: Schedule) -> None:
        self.network, self.schedule = Calibration(samples.actions.shape[1]), schedule
        self._samples = samples
        self._start = self.network.weights.detach().clone()

    def batch(self, index: int, rng: np.random.Generator) -> Batch:
        rows = rng.integers(len(self._samples.names), size=self.schedule.batch)
        names, *tensors = self._samples
        return Batch([names[row] for row in rows], *(tensor[rows] for tensor in tensors))

    def loss(self, batch: Batch, step: int) -> dict[str, Tensor]:
        network = self.network
        logits = network(batch.scores, batch.log_duration)
        errors = F.binary_cross_entropy_with_logits(logits, batch.actions, reduction="none")
        moved = (network.weights - self._start.to(logits.device)) / 4
        prior = moved.square().sum() + 4 * network.biases.square().sum()
        return {
            "action": errors.sum(1) / len(errors),
            "prior": prior * PRIOR_SAMPLES / len(self._samples.names),
        }

    def validate(self, network: Calibration) -> float | None:
        """The share of acting samples whose best class is right, in percent."""
        device = network.biases.device
        scores, log_duration, actions = (tensor.to(device) for tensor in self._samples[1:])
        right = actions.gather(1, network(scores, log_duration).argmax(1, keepdim=True))
        return 100 * float(right.sum() / actions.any(1).sum().clamp(min=1))
