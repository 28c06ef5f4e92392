"""Trains and exports the temporal network."""

import math
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from foreact.core.model_folder import PartRecord
from foreact.core.settings import Schedule
from foreact.data.steps import NO_LABEL
from foreact.learning.export import export_graph
from foreact.learning.loop import fit
from foreact.learning.task import MuonAdamW, Run, Task
from foreact.steps.compact.config import CompactConfig
from foreact.steps.loss import cross_entropy, goal_terms
from foreact.steps.temporal.network import PHASES, STREAMS, TemporalNetwork, step_logits
from foreact.steps.temporal.samples import Batch, Windows, some_rows
from foreact.steps.timeline import Corpus, Timeline, goal_priors

SMOOTHING = 0.05  # of the labels
STEADINESS = 0.15  # the weight of MS-TCN's loss on changes from row to row
NEXT_WEIGHT, GOAL_WEIGHT = 0.5, 0.3
ROWS_AT_ONCE = 512
SCHEDULE = Schedule(
    steps=600,
    batch=12,
    learning_rate=1e-2,
    weight_decay=0.1,
    warmup_steps=20,
    averaging=0.98,
    clip_norm=2.0,
    validations=1,
)
LEAST_STEPS, MOST_STEPS = 250, 3000


class TemporalTask(Task[TemporalNetwork, Batch]):
    name = "anticipator"

    def __init__(self, corpus: Corpus, config: CompactConfig, seed: int) -> None:
        grid, names = corpus.facts.features.grid, corpus.facts.names
        assert grid is not None
        self._config, self.schedule = config, config.schedule
        step_rows = float(np.median(np.concatenate([t.stops - t.starts for t in corpus.train])))
        self.stride = max(
            math.ceil(corpus.facts.features.rate / config.max_rate),
            math.ceil(step_rows / config.video.step_rows),
        )
        train = [line.thinned(self.stride) for line in corpus.train if len(line.actions)]
        self._val = [line.thinned(self.stride) for line in corpus.val if len(line.actions)]
        self._windows = Windows(train, grid, len(names.actions), step_rows / self.stride)
        self._priors = [torch.from_numpy(prior) for prior in goal_priors(corpus)]
        self.examples = some_rows(train, ROWS_AT_ONCE)
        torch.manual_seed(seed)
        goals = [len(classes) for classes in names.goals.values()]
        self.network = TemporalNetwork(grid, self.examples, len(names.actions), goals, config.video)

    def optimizer(self) -> torch.optim.Optimizer:
        network = self.network
        hidden = nn.ModuleList([network.flow, network.both, network.grus])
        return MuonAdamW(network, hidden, self.schedule)

    def batch(self, index: int, rng: np.random.Generator) -> Batch:
        return self._windows.batch(self.schedule.batch, self._config.video.window, rng)

    def loss(self, batch: Batch, step: int) -> dict[str, Tensor]:
        """Each stream answers for itself, so that neither relies on the other."""
        state = self.network.blank_state(len(batch.rows))
        logits = self.network.streams(batch.rows, state, batch.shifts.tolist())[0]
        coming, phases, *goals = self.network.outputs(logits.flatten(0, 2))

        def repeated(labels: Tensor) -> Tensor:
            return torch.cat([labels.flatten(0, 1)] * STREAMS)

        steps, true = step_logits(phases), repeated(batch.phases)
        chances = steps.log_softmax(-1).unflatten(0, logits.shape[:3])
        jumps = (chances[:, :, 1:] - chances[:, :, :-1].detach()).square().clamp(max=16)
        foreseen = cross_entropy(coming, repeated(batch.next)) * repeated(batch.urgency)
        of_goals = goal_terms(
            coming[:, :-1],
            goals,
            repeated(batch.goals),
            self._priors,
            self._config.goals,
            first_epoch=step < self.schedule.steps / 10,
        )
        return {
            "now": F.cross_entropy(steps, true // PHASES, label_smoothing=SMOOTHING) / 2,
            "phase": F.cross_entropy(phases, true) / 2,
            "steadiness": STEADINESS * jumps.mean(),
            "next": NEXT_WEIGHT * foreseen.sum(),
        } | {name: GOAL_WEIGHT * term.sum() for name, term in of_goals.items()}

    def validate(self, network: TemporalNetwork) -> float | None:
        right = []
        for line in self._val:
            steps = line.step_now()
            said = read_through(network, line)[1].argmax(1).cpu().numpy()
            right.append((said == line.actions[steps])[steps != NO_LABEL])
        return 100 * float(np.concatenate(right).mean()) if right else None


def read_through(network: TemporalNetwork, line: Timeline) -> list[Tensor]:
    """Each output's (T, classes) logits."""
    state, rows, parts = network.blank_state(), line.read().rows, []
    for first in range(0, len(rows), ROWS_AT_ONCE):
        some = torch.tensor(rows[first : first + ROWS_AT_ONCE]).to(state)
        state, *logits = network(some[None], state)
        parts.append(logits)
    return [torch.cat(output, 1)[0] for output in zip(*parts, strict=True)]


def schedule_for(corpus: Corpus) -> Schedule:
    """More labelled steps need, and bear, longer training."""
    steps = 0.55 * sum(len(line.actions) for line in corpus.train)
    return SCHEDULE.changed({"steps": int(np.clip(steps, LEAST_STEPS, MOST_STEPS))})


def train_temporal(corpus: Corpus, config: CompactConfig, run: Run, folder: Path) -> PartRecord:
    task = TemporalTask(corpus, config, run.seed)
    history = fit(task, run)
    blank = task.network.blank_state()
    examples = [[task.examples[:1, None], blank], [task.examples[-1:, None], blank + 0.5]]
    export_graph(task.network, folder / "anticipator.onnx", {"row": [], "state": []}, examples)
    record = history.record("temporal-anticipator", config, "frame accuracy")
    record.facts = {"stride": task.stride}
    return record
