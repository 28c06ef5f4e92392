"""Joins micro-tubes into tubes online, class by class."""

import copy
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from foreact.core.arrays import Floats, Ints
from foreact.core.boxes import iou

GATE_IOU = 0.1
MAX_MISSES = 3  # steps in a row; an untrimmed tube ends there
PRIORITY_SCORES = 4


class Step(NamedTuple):
    """One pair of frames' N candidates."""

    frames: tuple[int, ...]  # the pair, or the one frame of a single-frame detector
    ahead: tuple[int, ...]  # the frames of the future boxes
    labels: Ints  # (N,)
    scores: Floats  # (N,)
    boxes: Floats  # (N, len(frames), 4) source pixels
    futures: Floats  # (N, len(ahead), 4)


class Chain(NamedTuple):
    """A tube in the making: its newest micro-tube, and the chain before. It never changes."""

    number: int
    label: int
    step: Step
    row: int
    step_index: int
    best_scores: tuple[float, ...]
    earlier: Chain | None

    def links(self) -> Iterator[Chain]:
        """The newest first."""
        link: Chain | None = self
        while link:
            yield link
            link = link.earlier


class Linker:
    def __init__(self, trimmed: bool) -> None:
        """In a `trimmed` video, tubes never end."""
        self.trimmed, self.steps = trimmed, 0
        self.live: list[Chain] = []
        self.ended: list[Chain] = []

    def fork(self) -> Self:
        """A linker that can take a step which this one will not."""
        fork = copy.copy(self)
        fork.live, fork.ended = list(self.live), list(self.ended)
        return fork

    def add(self, step: Step) -> None:
        scores, labels, taken = step.scores.tolist(), step.labels.tolist(), self._matches(step)
        for row, place in taken.items():
            chain = self.live[place]
            best = tuple(sorted((*chain.best_scores, scores[row]))[-PRIORITY_SCORES:])
            self.live[place] = Chain(chain.number, chain.label, step, row, self.steps, best, chain)
        for row, (label, score) in enumerate(zip(labels, scores, strict=True)):
            if row not in taken:
                number = len(self.live) + len(self.ended)
                self.live.append(Chain(number, label, step, row, self.steps, (score,), None))
        if not self.trimmed:
            self.ended += [c for c in self.live if self.steps - c.step_index >= MAX_MISSES]
            self.live = [c for c in self.live if self.steps - c.step_index < MAX_MISSES]
        self.steps += 1

    def _matches(self, step: Step) -> dict[int, int]:
        """The live tube that takes each candidate."""
        if not self.live:
            return {}
        labels = np.array([chain.label for chain in self.live])
        lasts = np.array([chain.step.boxes[chain.row, -1] for chain in self.live])
        priorities = np.array([sum(c.best_scores) / len(c.best_scores) for c in self.live])
        new = np.array([not c.earlier and c.step_index == self.steps - 1 for c in self.live])
        places, rows = (labels[:, None] == step.labels).nonzero()
        overlaps = iou(lasts[places], step.boxes[rows, 0])
        # By falling priority, each tube takes the best score. Overlap is a gate, and settles ties.
        order = np.lexsort((-overlaps, -step.scores[rows], -priorities[places], new[places]))
        order = order[overlaps[order] >= GATE_IOU]
        taken: dict[int, int] = {}
        served = set()
        for place, row in zip(places[order].tolist(), rows[order].tolist(), strict=True):
            if row not in taken and place not in served:
                taken[row] = place
                served.add(place)
        return taken
