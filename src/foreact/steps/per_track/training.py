"""Trains and exports a steps model that reads tracks."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from foreact.core.arrays import Ints
from foreact.core.errors import DataError, SettingError, suggest
from foreact.core.model_folder import Part, PartRecord
from foreact.data.dataset import Dataset
from foreact.data.splits import Split
from foreact.learning.export import export_graph, load_weights
from foreact.learning.hardware import send_to_device
from foreact.learning.loop import fit
from foreact.learning.muon import Muon
from foreact.learning.task import Run, Task
from foreact.steps.loss import cross_entropy, goal_terms
from foreact.steps.metrics import NO_LABEL, goal_given_action
from foreact.steps.per_track.config import IntentConfig, IntentNames
from foreact.steps.per_track.labels import Story, names_of, stories_of
from foreact.steps.per_track.network import IntentNetwork
from foreact.tracking.network import mirrored
from foreact.tracking.simulation import TrackPool

VALIDATION_SAMPLES = 4096
OTHERS_SHARE = 0.25  # of the samples, when the tracks without segments have a known goal


def train_intent(
    data: Sequence[tuple[Dataset, Split]],
    config: IntentConfig,
    run: Run,
    folder: Path,
    start: Part | None = None,
) -> PartRecord:
    """Write the graph into `folder`. Of `start`, the layers under the heads are kept."""
    train, val = ([s for pair in data for s in stories_of(*pair, p)] for p in ("train", "val"))
    if not any(len(story.segments) for story in train):
        path = data[0][0].root / "segments.csv"
        raise DataError(f"{path}: no training track has a step. Label some, or change --split.")
    names = names_of(train, config.goals.levels)
    if config.others_goal not in (None, *(goals := names.goals.get("goal", ()))):
        hint = suggest(str(config.others_goal), goals)
        raise SettingError(f"Setting others_goal: no segment has that goal. {hint}")
    torch.manual_seed(run.seed)
    network = IntentNetwork(config, names)
    if start:
        earlier = IntentNetwork(start.config(IntentConfig), start.facts(IntentNames))
        load_weights(earlier, start.model.read("intent.onnx"))
        network.reader.load_state_dict(earlier.reader.state_dict())
    task = IntentTask(network, config, names, train, val)
    history = fit(task, run)
    boxes, context, *_ = task.batch(0, np.random.default_rng(0))
    examples = [[boxes[:count], context[:count]] for count in (2, 3)]
    inputs = {"boxes": [0], "context": [0]}
    export_graph(network, folder / "intent.onnx", inputs, examples, halve=True)
    record = history.record("track-intent", config, "likelihood of the next step (%)")
    return record.model_copy(update={"classes": list(names.actions), "facts": names.model_dump()})


class Batch(NamedTuple):
    boxes: Tensor  # (B, L, 4) and
    context: Tensor  # (B, 4) as in `Histories`
    labels: Tensor  # (B, 2 + levels) now, next and the goals
    other: Tensor  # (B,) whether the track has no segments
    names: Sequence[str]


class _Sampler:
    def __init__(self, stories: Sequence[Story], config: IntentConfig, names: IntentNames) -> None:
        self._config, self._pool = config, TrackPool([story.track for story in stories])
        self.labels = np.concatenate([self._labels(story, names) for story in stories])
        self.stepped = (self.labels[:, :2] != NO_LABEL).any(1)
        odds = self.stepped / max(self.stepped.sum(), 1) * (1 - OTHERS_SHARE)
        self._others = np.array([story.segments.is_empty() for story in stories])[
            self._pool.track_of
        ]
        self.others_steps = list(range(len(names.actions)))  # those that their goal allows
        if config.others_goal is not None:
            goal = names.goals["goal"].index(config.others_goal)
            self.others_steps = np.unique(self.labels[self.labels[:, 2] == goal, 0]).tolist()
            self.labels[self._others, 2] = goal
            odds += self._others / max(self._others.sum(), 1) * OTHERS_SHARE
        self._odds = np.cumsum(odds)

    def batch(self, size: int, rng: np.random.Generator) -> Batch:
        rows = self._odds.searchsorted(np.sort(rng.random(size)) * self._odds[-1])
        seen = self._pool.seen(rows, np.ones(size), self._config.roughness, rng)
        boxes, context = map(torch.from_numpy, seen)
        flipped = torch.from_numpy(rng.random((size, 1, 1)) < 0.5)
        boxes = torch.where(flipped, mirrored(boxes, context), boxes)
        names = list(map(self._pool.name, rows.tolist()))
        labels, other = (torch.from_numpy(each[rows]) for each in (self.labels, self._others))
        return Batch(boxes, context, labels, other, names)

    def _labels(self, story: Story, names: IntentNames) -> Ints:
        now_s = story.track.times_s
        asked = [("action", names.actions, now_s + gap_s) for gap_s in (0, self._config.gap_s)]
        asked += [(level, goals, now_s) for level, goals in names.goals.items()]
        labels = np.column_stack([story.labels(*question) for question in asked])
        return np.where(labels < [len(classes) for _, classes, _ in asked], labels, NO_LABEL)


class IntentTask(Task[IntentNetwork, Batch]):
    name = "intent model"

    def __init__(
        self,
        network: IntentNetwork,
        config: IntentConfig,
        names: IntentNames,
        train: Sequence[Story],
        val: Sequence[Story],
    ) -> None:
        self.network, self.schedule, self._goals = network, config.schedule, config.goals
        self._sampler = _Sampler(train, config, names)
        if not self._sampler.stepped.any():
            raise DataError("No training track has a box during its steps. Give times in seconds.")
        _, later, *levels = self._sampler.labels.T
        self._priors = [
            torch.from_numpy(goal_given_action(later, goals, (len(names.actions), len(classes))))
            for goals, classes in zip(levels, names.goals.values(), strict=True)
        ]
        self._val = None
        if val and (sampler := _Sampler(val, config, names)).stepped.any():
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

    def optimizer(self) -> Muon:
        return Muon(self.network, self.network.reader, self.schedule)

    def validate(self, network: IntentNetwork) -> float | None:
        """The geometric mean of the chance that is given to the true next step, in percent."""
        if self._val is None:
            return None
        batch = send_to_device(self._val, network.heads.weight.device)
        logits = network.logits(batch.boxes, batch.context)[1]
        return 100 * float((-cross_entropy(logits, batch.labels[:, 1]).sum()).exp())
