"""Trains and exports TempAgg."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from foreact.core.arrays import Floats, Ints
from foreact.core.model_folder import PartRecord
from foreact.core.settings import Schedule
from foreact.evaluation.ranking import mean_recall
from foreact.learning.export import export_graph
from foreact.learning.loop import fit
from foreact.learning.task import Run, Task, epoch_batch
from foreact.steps.config import GoalLoss
from foreact.steps.loss import cross_entropy, goal_terms
from foreact.steps.tempagg.config import TempAggConfig
from foreact.steps.tempagg.network import Logits, Summed, TempAgg
from foreact.steps.tempagg.snippets import Snippets
from foreact.steps.timeline import Corpus, Timeline, goal_priors, onsets

KEPT_BYTES = 1e9  # of pooled samples; the others are pooled again in each epoch


class Batch(NamedTuple):
    snippets: Tensor  # (B, snippets, D)
    labels: Tensor  # (B, kinds) action, verb, noun
    goals: Tensor  # (B, levels)
    names: list[str]


class TempAggTask(Task[TempAgg, Batch]):
    name = "anticipator"

    def __init__(self, corpus: Corpus, config: TempAggConfig, seed: int) -> None:
        names = corpus.facts.names
        heads = {"action": names.actions} | (names.parts if config.has_part_heads else {})
        goals = [len(classes) for classes in names.goals.values()] if config.goals.head else []
        torch.manual_seed(seed)
        counts = {kind: len(classes) for kind, classes in heads.items()}
        self.network = TempAgg(corpus.facts.width, counts, goals, config)
        self._kinds, self._config, self._seed = list(heads), config, seed
        self._snippets = Snippets(config, corpus.facts.features.rate)
        self._pooled: dict[tuple[Timeline, int], Tensor] = {}
        self._train, self._val = onsets(corpus.train), onsets(corpus.val)
        self._priors = [torch.from_numpy(prior) for prior in goal_priors(corpus)]
        self._epoch_steps = max(1, len(self._train) // config.batch)
        self.schedule = Schedule(
            steps=config.epochs * self._epoch_steps,
            batch=config.batch,
            learning_rate=config.learning_rate,
            validations=config.epochs,
        )

    def batch(self, index: int, rng: np.random.Generator) -> Batch:
        chosen = epoch_batch(len(self._train), self.schedule.batch, index, self._seed)
        return self._batch([self._train[place] for place in chosen])

    def loss(self, batch: Batch, step: int) -> dict[str, Tensor]:
        logits, goals = self.network(batch.snippets), self._config.goal_loss
        first_epoch = step < self._epoch_steps
        return loss_terms(logits, batch, self._kinds, self._priors, goals, first_epoch=first_epoch)

    def rate_factor(self, step: int) -> float:
        fast_epochs = round(self._config.fast_share * self._config.epochs)
        return 1.0 if step // self._epoch_steps < fast_epochs else 0.1

    def validate(self, network: TempAgg) -> float | None:
        return 100 * mean_recall(*self.predict(network, self._val)) if self._val else None

    def predict(
        self, network: TempAgg, samples: Sequence[tuple[Timeline, int]]
    ) -> tuple[Floats, Ints]:
        """The samples' action logits, and their true actions."""
        device, size = next(network.parameters()).device, self.schedule.batch
        logits, labels = [], []
        for first in range(0, len(samples), size):
            batch = self._batch(samples[first : first + size])
            logits.append(network(batch.snippets.to(device)).branches[0].sum(0).cpu())
            labels.append(batch.labels[:, 0])
        return torch.cat(logits).numpy(), torch.cat(labels).numpy()

    def _batch(self, samples: Sequence[tuple[Timeline, int]]) -> Batch:
        return Batch(
            torch.stack([self._pool(*sample) for sample in samples]),
            torch.tensor([[line.actions[step], *line.parts[step]] for line, step in samples]),
            torch.from_numpy(np.stack([line.goals[step] for line, step in samples])),
            [f"{line.name}, step {step + 1}" for line, step in samples],
        )

    def _pool(self, line: Timeline, step: int) -> Tensor:
        if (pooled := self._pooled.get((line, step))) is None:
            features, last = line.read(), int(line.cutoffs[step])
            pooled = torch.from_numpy(self._snippets.pool(features.rows, features.present, last))
            if len(self._pooled) * pooled.nbytes < KEPT_BYTES:
                self._pooled[line, step] = pooled
        return pooled


def loss_terms(
    logits: Logits,
    batch: Batch,
    kinds: Sequence[str],
    priors: Sequence[Tensor],
    goals: GoalLoss,
    *,
    first_epoch: bool,
) -> dict[str, Tensor]:
    """Each branch pays for its own logits; the consistency is of their sum."""
    terms = {
        kind: torch.stack([cross_entropy(own, labels) for own in branches]).sum(0)
        for kind, branches, labels in zip(kinds, logits.branches, batch.labels.T, strict=False)
    }
    actions = logits.branches[0].sum(0)
    return terms | goal_terms(
        actions, logits.goals, batch.goals, priors, goals, first_epoch=first_epoch
    )


def train_tempagg(corpus: Corpus, config: TempAggConfig, run: Run, folder: Path) -> PartRecord:
    task = TempAggTask(corpus, config, run.seed)
    history = fit(task, run)
    snippets = task.batch(0, np.random.default_rng(0)).snippets
    examples = [[snippets[:1]], [snippets[-1:]]]
    export_graph(Summed(task.network), folder / "anticipator.onnx", {"snippets": []}, examples)
    return history.record("tempagg", config, "recall@5")
