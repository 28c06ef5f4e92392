"""Training samples of the intent model: a history as a stream sees it, and its labels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from foreact.core.arrays import Ints
from foreact.data.steps import NO_LABEL
from foreact.steps.per_track.config import IntentConfig, IntentNames
from foreact.steps.per_track.labels import TrackSequence
from foreact.tracking.network import half_mirrored
from foreact.tracking.simulation import TrackPool, drawn

OTHERS_SHARE = 0.25  # of the samples, when the tracks without segments have a known goal


class Batch(NamedTuple):
    boxes: Tensor  # (B, L, 4) and
    context: Tensor  # (B, 4) as in `Histories`
    labels: Tensor  # (B, 2 + levels) now, next and the goals
    other: Tensor  # (B,) whether the track has no segments
    names: Sequence[str]


class Sampler:
    def __init__(
        self, sequences: Sequence[TrackSequence], config: IntentConfig, names: IntentNames
    ) -> None:
        self._config, self._pool = config, TrackPool([sequence.track for sequence in sequences])
        self.labels = np.concatenate([self._labels(sequence, names) for sequence in sequences])
        self.stepped = (self.labels[:, :2] != NO_LABEL).any(1)
        odds = self.stepped / max(self.stepped.sum(), 1) * (1 - OTHERS_SHARE)
        self._others = np.array([sequence.segments.is_empty() for sequence in sequences])[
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
        rows = drawn(self._odds, size, rng)
        seen = self._pool.seen(rows, np.ones(size), self._config.roughness, rng)
        boxes, context = map(torch.from_numpy, seen)
        boxes = half_mirrored(boxes, context, rng)
        names = list(map(self._pool.name, rows.tolist()))
        labels, other = (torch.from_numpy(each[rows]) for each in (self.labels, self._others))
        return Batch(boxes, context, labels, other, names)

    def _labels(self, sequence: TrackSequence, names: IntentNames) -> Ints:
        now_s = sequence.track.times_s
        asked = [("action", names.actions, now_s + gap_s) for gap_s in (0, self._config.gap_s)]
        asked += [(level, goals, now_s) for level, goals in names.goals.items()]
        labels = np.column_stack([sequence.labels(*question) for question in asked])
        return np.where(labels < [len(classes) for _, classes, _ in asked], labels, NO_LABEL)
