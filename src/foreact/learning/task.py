"""What a part hands to the training loop."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from foreact.core.arrays import Ints
from foreact.core.progress import QUIET, Progress
from foreact.core.settings import Schedule


class NamedBatch(Protocol):
    """A batch is a named tuple of tensors, with each sample's name for error messages."""

    @property
    def names(self) -> Sequence[str]: ...


@dataclass(frozen=True)
class Run:
    """What one training job shares among the parts that it trains."""

    workdir: Path  # holds checkpoints and caches until the model folder is complete
    seed: int = 0
    device: str | None = None  # None takes CUDA when it is there
    progress: Progress = QUIET


class Task[Net: nn.Module, Batch: NamedBatch](ABC):
    """One network with its samples, loss and validation score."""

    name: str  # of the progress bar and the checkpoint
    network: Net
    schedule: Schedule
    half_precision = False  # bfloat16, on hardware that has it

    @abstractmethod
    def batch(self, index: int, rng: np.random.Generator) -> Batch:
        """Batch number `index`. It depends on the arguments alone, so that a run can resume."""

    @abstractmethod
    def loss(self, batch: Batch, step: int) -> dict[str, Tensor]:
        """Named terms, which the loop adds up. A term of shape (B,) is split by sample."""

    @abstractmethod
    def validate(self, network: Net) -> float | None:
        """A score of `network` (higher is better), or None without validation data."""

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(
            self.network.parameters(),
            self.schedule.learning_rate,
            weight_decay=self.schedule.weight_decay,
            fused=True,
        )

    def rate_factor(self, step: int) -> float:
        """The share of the learning rate at `step`: a linear warm-up, then a cosine decay."""
        warmup = min(self.schedule.warmup_steps, self.schedule.steps // 10)
        decay = (1 + math.cos(math.pi * step / self.schedule.steps)) / 2
        return min(1.0, (step + 1) / (warmup + 1)) * decay


class MuonAdamW(torch.optim.Optimizer):
    """PyTorch's Muon for the matrices in `hidden`, the part under the heads; AdamW for the rest."""

    def __init__(self, network: nn.Module, hidden: nn.Module, schedule: Schedule) -> None:
        matrices = [weight for weight in hidden.parameters() if weight.ndim == 2]
        taken = set(matrices)
        rest = [weight for weight in network.parameters() if weight not in taken]
        rate, decay = schedule.learning_rate, schedule.weight_decay
        self._parts = (
            torch.optim.Muon(matrices, rate, decay, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(rest, rate, weight_decay=decay, fused=True),
        )
        super().__init__([part.param_groups[0] for part in self._parts], {})

    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for part, group in zip(self._parts, self.param_groups, strict=True):
            part.param_groups, part.state = [group], self.state  # a checkpoint replaces both
            with _WithoutBfloat16():
                part.step()


class _WithoutBfloat16(TorchFunctionMode):
    """Muon asks for bfloat16, which makes a step 17 times as slow on a CPU that lacks it."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if kwargs and kwargs.get("dtype") == torch.bfloat16:
            kwargs = kwargs | {"dtype": torch.float32}
        return func(*args, **kwargs or {})


def epoch_batch(samples: int, size: int, index: int, seed: int) -> Ints:
    """The samples of batch `index`, when each epoch is a shuffle that drops its partial batch."""
    size = min(size, samples)
    epoch, place = divmod(index, samples // size)
    return np.random.default_rng([seed, epoch]).permutation(samples)[place * size :][:size]
