"""One stage of TPnet's training, as the training loop sees it."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from foreact.core.errors import DataError
from foreact.detection.tpnet.loss import tpnet_loss
from foreact.detection.tpnet.network import TpnetNetwork
from foreact.detection.tpnet.priors import priors_of
from foreact.detection.tpnet.samples import Batch, Clip, Sampler, pairs_of
from foreact.learning.hardware import send_to_device
from foreact.learning.task import Task, epoch_batch

DROPS = (0.5, 0.7)  # shares of the steps at which the learning rate is divided by 10
VALIDATION_PAIRS = 200


class TpnetTask(Task[TpnetNetwork, Batch]):
    half_precision = True

    def __init__(
        self,
        network: TpnetNetwork,
        classes: Sequence[str],
        train: Sequence[Clip],
        val: Sequence[Clip],
        seed: int,
    ) -> None:
        config = network.config
        self.network, self.schedule, self._seed = network, config.schedule, seed
        self.name = "micro-tube network" if config.timing.gap else "single-frame network"
        self._sampler = Sampler(config, priors_of(network.grids))
        drop = config.incomplete == "drop"
        self._train, self._val = (
            [pair for clip in clips for pair in pairs_of(clip, classes, config.timing, drop)]
            for clips in (train, val)
        )
        if not any((pair.labels > 0).any() for pair in self._train):
            offsets = sorted(config.timing.offsets[: None if drop else config.timing.frames])
            frames = ", ".join(f"t{offset:+}" if offset else "t" for offset in offsets)
            raise DataError(
                f"No training actor has boxes on the frames {frames}. Label videos frame by frame, "
                "with a track for each actor, or use --preset tubes-compact."
            )

    def batch(self, index: int, rng: np.random.Generator) -> Batch:
        chosen = epoch_batch(len(self._train), self.schedule.batch, index, self._seed)
        pairs = [self._train[pair] for pair in chosen]
        return self._sampler.batch(pairs, rng if self.network.config.augment else None)

    def loss(self, batch: Batch, step: int) -> dict[str, Tensor]:
        return _loss(self.network, batch)

    def validate(self, network: TpnetNetwork) -> float | None:
        """The loss on pairs that are not augmented, negated."""
        pairs, size = self._val[:: 1 + len(self._val) // VALIDATION_PAIRS], self.schedule.batch
        device, losses = next(network.parameters()).device, []
        for first in range(0, len(pairs), size):
            batch = send_to_device(self._sampler.batch(pairs[first : first + size], None), device)
            losses.append(sum(float(term.sum()) for term in _loss(network, batch).values()))
        return -float(np.mean(losses)) if losses else None

    def optimizer(self) -> torch.optim.Optimizer:
        """Biases learn twice as fast and do not decay; the trunk learns half as fast."""
        groups: dict[tuple[bool, bool], list[Tensor]] = {}
        for name, parameter in self.network.named_parameters():
            if parameter.requires_grad:
                groups.setdefault((name.endswith("bias"), ".base." in name), []).append(parameter)
        rates = [
            {
                "params": parameters,
                "lr": self.schedule.learning_rate * (2 if bias else 1) * (0.5 if trunk else 1),
                "weight_decay": 0.0 if bias else self.schedule.weight_decay,
            }
            for (bias, trunk), parameters in groups.items()
        ]
        if self.network.config.optimizer == "sgd":
            return torch.optim.SGD(rates, momentum=0.9)
        return torch.optim.AdamW(rates, fused=True)

    def rate_factor(self, step: int) -> float:
        warmup = min(1.0, (step + 1) / (self.schedule.warmup_steps + 1))
        return warmup * 0.1 ** sum(step >= share * self.schedule.steps for share in DROPS)


def _loss(network: TpnetNetwork, batch: Batch) -> dict[str, Tensor]:
    """Under late fusion, the two networks' losses are added, and neither sees the other's."""
    each = [
        tpnet_loss(logits, codes, batch.labels, batch.codes, network.config.timing.frames)
        for logits, codes in network.heads.raw(*network.maps(batch.images))
    ]
    return {name: torch.stack([terms[name] for terms in each]).sum(0) for name in each[0]}
