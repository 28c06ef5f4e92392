"""Trains and exports the everyday recogniser."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from foreact.actions.everyday.config import STEPS, EverydayConfig
from foreact.actions.everyday.network import EverydayNetwork, split_answers
from foreact.actions.everyday.samples import MOTION_S, UNKNOWN, Batch, batch_of
from foreact.core.model_folder import PartRecord
from foreact.data.figures.behaviour import simulate
from foreact.data.figures.body import Action, Motion
from foreact.learning.export import export_graph
from foreact.learning.loop import fit
from foreact.learning.task import Run, Task

VAL_MOTIONS = 300


def train_everyday(
    recorded: Sequence[Motion],
    recorded_val: Sequence[Motion],
    config: EverydayConfig,
    run: Run,
    folder: Path,
) -> PartRecord:
    """Learn from simulated motions and `recorded` ones, and write `everyday.onnx` into `folder`."""
    rng, count = np.random.default_rng(run.seed), config.motions + VAL_MOTIONS
    simulated = [
        simulate(MOTION_S, rng) for _ in run.progress.over(range(count), "Simulating", count)
    ]
    val = batch_of([*simulated[:VAL_MOTIONS], *recorded_val], rng, splice=False)
    torch.manual_seed(run.seed)
    task = _EverydayTask(simulated[VAL_MOTIONS:], recorded, val, config)
    history = fit(task, run)
    examples = [[part[:n, :STEPS] for part in val[1:4]] + [val.picture[:n]] for n in (2, 5)]
    inputs = {name: [0] for name in ("boxes", "poses", "ages_s", "picture")}
    export_graph(task.network, folder / "everyday.onnx", inputs, examples, halve=True)
    record = history.record("everyday", config, "accuracy")
    record.classes = [action.name.lower() for action in Action if action != Action.OTHER]
    return record


class _EverydayTask(Task[EverydayNetwork, Batch]):
    name = "actions"
    half_precision = True

    def __init__(
        self,
        simulated: Sequence[Motion],
        recorded: Sequence[Motion],
        val: Batch,
        config: EverydayConfig,
    ) -> None:
        self.network, self.schedule = EverydayNetwork(config.width, len(Action)), config.schedule
        self._simulated, self._recorded, self._val = simulated, recorded, val
        self._recorded_share = config.recorded_share * bool(recorded)

    def batch(self, index: int, rng: np.random.Generator) -> Batch:
        real = rng.random(self.schedule.batch) < self._recorded_share
        pools = [self._recorded if each else self._simulated for each in real]
        return batch_of([pool[rng.integers(len(pool))] for pool in pools], rng, splice=True)

    def loss(self, batch: Batch, step: int) -> dict[str, Tensor]:
        now, ahead, fallen = split_answers(self.network.every_moment(*batch[1:5]).float())
        judged = batch.fallen != UNKNOWN
        return {
            "now": F.cross_entropy(now.mT, batch.now, ignore_index=UNKNOWN),
            "next": 0.6 * F.cross_entropy(ahead.mT, batch.ahead, ignore_index=UNKNOWN),
            "fallen": 2
            * F.binary_cross_entropy_with_logits(fallen[judged], batch.fallen[judged].float()),
        }

    def validate(self, network: EverydayNetwork) -> float:
        """The share of moments whose action is right, in percent."""
        device = network.head.weight.device
        now = split_answers(network.every_moment(*(part.to(device) for part in self._val[1:5])))[0]
        right = now.argmax(-1).cpu() == self._val.now
        return 100 * float(right[self._val.now != UNKNOWN].float().mean())
