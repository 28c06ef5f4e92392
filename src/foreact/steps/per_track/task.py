"""The intent model, as the training loop sees it."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from foreact.core.errors import DataError
from foreact.learning.hardware import send_to_device
from foreact.learning.task import MuonAdamW, Task
from foreact.steps.loss import cross_entropy, goal_terms
from foreact.steps.per_track.config import IntentConfig, IntentNames
from foreact.steps.per_track.labels import TrackSequence
from foreact.steps.per_track.network import IntentNetwork
from foreact.steps.per_track.samples import Batch, Sampler
from foreact.steps.timeline import goal_given_action

VALIDATION_SAMPLES = 4096


class IntentTask(Task[IntentNetwork, Batch]):
    name = "intent model"

    def __init__(
        self,
        network: IntentNetwork,
        config: IntentConfig,
        names: IntentNames,
        train: Sequence[TrackSequence],
        val: Sequence[TrackSequence],
    ) -> None:
        self.network, self.schedule, self._goals = network, config.schedule, config.goals
        self._sampler = Sampler(train, config, names)
        if not self._sampler.stepped.any():
            raise DataError("No training track has a box during its steps. Give times in seconds.")
        _, later, *levels = self._sampler.labels.T
        self._priors = [
            torch.from_numpy(goal_given_action(later, goals, (len(names.actions), len(classes))))
            for goals, classes in zip(levels, names.goals.values(), strict=True)
        ]
        self._val = None
        if val and (sampler := Sampler(val, config, names)).stepped.any():
            self._val = sampler.batch(VALIDATION_SAMPLES, np.random.default_rng(0))

    def batch(self, index: int, rng: np.random.Generator) -> Batch:
        return self._sampler.batch(self.schedule.batch, rng)

    def loss(self, batch: Batch, step: int) -> dict[str, Tensor]:
        now, later, *goals = self.network.logits(batch.boxes, batch.context)
        labels, warming_up = batch.labels, step < self.schedule.warmup_steps
        # Without this term, a bystander could be given any step, even one that their goal excludes.
        allowed = torch.stack([now, later]).log_softmax(-1)[..., self._sampler.others_steps]
        return {
            "others": -allowed.logsumexp(-1).sum(0) * batch.other / len(now),
            "now": cross_entropy(now, labels[:, 0]),
            "next": cross_entropy(later, labels[:, 1]),
        } | goal_terms(
            later, goals, labels[:, 2:], self._priors, self._goals, first_epoch=warming_up
        )

    def optimizer(self) -> MuonAdamW:
        return MuonAdamW(self.network, self.network.reader, self.schedule)

    def validate(self, network: IntentNetwork) -> float | None:
        """The geometric mean of the chance that is given to the true next step, in percent."""
        if self._val is None:
            return None
        batch = send_to_device(self._val, network.heads.weight.device)
        logits = network.logits(batch.boxes, batch.context)[1]
        return 100 * float((-cross_entropy(logits, batch.labels[:, 1]).sum()).exp())
