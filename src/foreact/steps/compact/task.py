"""The compact head, as the training loop sees it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from foreact.core.arrays import Floats, Ints
from foreact.evaluation.ranking import mean_recall
from foreact.learning.task import Task
from foreact.steps.compact.config import CompactConfig
from foreact.steps.compact.network import CompactNetwork
from foreact.steps.compact.samples import Samples
from foreact.steps.loss import cross_entropy, goal_terms


class Batch(NamedTuple):
    features: list[Tensor]
    next: Tensor
    now: Tensor
    goals: Tensor
    names: list[str]


class CompactTask(Task[CompactNetwork, Batch]):
    name = "anticipator"

    def __init__(
        self,
        network: CompactNetwork,
        config: CompactConfig,
        priors: Sequence[Floats],
        train: Samples,
        val: Samples | None,
    ) -> None:
        self.network, self.schedule, self._goals = network, config.schedule, config.goals
        self._priors = [torch.from_numpy(prior) for prior in priors]
        self._train, self._val = train, val
        self._onsets = np.flatnonzero(train.is_onset)

    def batch(self, index: int, rng: np.random.Generator) -> Batch:
        """Half are the paper's samples, and half are any rows: a stream answers on all of them."""
        size = self.schedule.batch
        others = rng.integers(len(self._train.next), size=size // 2)
        chosen = np.concatenate([rng.choice(self._onsets, size - size // 2), others])
        train = self._train
        labels = (
            torch.from_numpy(column[chosen]) for column in (train.next, train.now, train.goals)
        )
        return Batch._make([inputs_of(train, chosen), *labels, train.names[chosen].tolist()])

    def loss(self, batch: Batch, step: int) -> dict[str, Tensor]:
        coming, now, *goals = self.network(*batch.features)
        terms = {"next": cross_entropy(coming, batch.next), "now": cross_entropy(now, batch.now)}
        first_epoch = step < min(len(self._onsets) / self.schedule.batch, self.schedule.steps / 10)
        return terms | goal_terms(
            coming[:, :-1], goals, batch.goals, self._priors, self._goals, first_epoch=first_epoch
        )

    def validate(self, network: CompactNetwork) -> float | None:
        if self._val is None:
            return None
        device, count = network.goal_weight.device, len(self._val.next)
        logits = [
            network(*(feature.to(device) for feature in inputs_of(self._val, chosen)))[0]
            .cpu()
            .numpy()
            for chosen in np.array_split(np.arange(count), 1 + count // 256)
        ]
        return 100 * mean_recall(np.concatenate(logits)[:, :-1], self._val.next)


def inputs_of(samples: Samples, chosen: Ints) -> list[Tensor]:
    kinds = (samples.steps, samples.procedures, samples.goal_features)
    return [torch.from_numpy(kind[chosen]) for kind in kinds if kind.size]
