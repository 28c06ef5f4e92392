"""Training windows: stretches of rows at another pace, with pauses, cuts and another scene."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from foreact.core.arrays import Floats, Ints
from foreact.data.features import Grid
from foreact.data.steps import NO_LABEL
from foreact.steps.temporal.network import MARGIN, PHASES
from foreact.steps.timeline import Timeline

PACE = 2.0  # a window runs up to this many times faster or slower
CUT_SHARE = 0.25  # of windows jump elsewhere, so that a step out of order is seen, not assumed
PAUSE_SHARE = 0.15  # of windows stand still for a while
MEAN_ROWS = 64  # that a video's mean is taken from


class Batch(NamedTuple):
    rows: Tensor  # (B, T, D)
    shifts: Tensor  # (B, 2) cells
    phases: Tensor  # (B, T) the class after the last phase means none
    next: Tensor  # (B, T) likewise; -1 inside the forbidden gap
    urgency: Tensor  # (B, T) the weight of `next`: highest on the last row that may foresee it
    goals: Tensor  # (B, T, levels)
    names: list[str]


class RowLabels(NamedTuple):
    phases: Ints
    next: Ints
    urgency: Floats
    goals: Ints


def row_labels(line: Timeline, actions: int, step_rows: float) -> RowLabels:
    rows, current = np.arange(line.length), line.step_now()
    starts, lengths = np.append(line.starts, 0), np.append(line.stops - line.starts, 1).clip(min=1)
    phase = (PHASES * (rows - starts[current]) // lengths[current]).clip(0, PHASES - 1)
    phases = PHASES * np.append(line.actions, actions)[current] + phase * (current != NO_LABEL)
    coming, goals = line.targets(rows, line.step_next(), actions)
    left = np.append(line.cutoffs, np.inf)[line.step_next()] - rows
    urgency = 0.3 + 2 * np.exp(-left / (0.2 * step_rows))
    return RowLabels(phases, coming, urgency.astype(np.float32), goals)


class Windows:
    def __init__(
        self, lines: Sequence[Timeline], grid: Grid, actions: int, step_rows: float
    ) -> None:
        self._lines, self._grid = lines, grid
        self._labels = [row_labels(line, actions, step_rows) for line in lines]
        self._scenes = [self._mean_looks(line) for line in lines]
        self._kinds = np.array([line.goals[0, :1].sum() for line in lines])
        lengths = np.array([line.length for line in lines])
        self._shares = lengths / lengths.sum()

    def batch(self, size: int, length: int, rng: np.random.Generator) -> Batch:
        rows = torch.empty(size, length, len(self._scenes[0]))
        labels, names = [], []
        for window in rows:
            cut = int(rng.integers(1, length)) if rng.random() < CUT_SHARE else length
            video = int(rng.choice(len(self._lines), p=self._shares))
            pieces = [self._fill(piece, video, rng) for piece in window.split([cut, length - cut])]
            labels.append(list(map(np.concatenate, zip(*pieces, strict=True))))
            names.append(self._lines[video].name)
        shifts = torch.from_numpy(rng.integers(-MARGIN, MARGIN + 1, (size, 2)))
        columns = (torch.from_numpy(np.stack(column)) for column in zip(*labels, strict=True))
        return Batch._make([rows, shifts, *columns, names])

    def _fill(self, piece: Tensor, video: int, rng: np.random.Generator) -> RowLabels:
        """Write some of the video's rows into the (T, D) `piece`."""
        line, count = self._lines[video], len(piece)
        paces = np.full(count, PACE ** rng.uniform(-1, 1))
        if rng.random() < PAUSE_SHARE:
            paces[slice(*np.sort(rng.integers(count + 1, size=2)))] = 0
        # Windows may hang over the ends, where the picture then stands still.
        first = rng.uniform(-0.5, 0) * paces.sum() + rng.uniform(-0.25, 0.25) * count
        times = first + rng.uniform(0, line.length) + paces.cumsum()
        paces[(times < 0) | (times >= line.length)] = 0
        places = times.clip(0, line.length - 1).astype(np.int64)
        piece.copy_(torch.from_numpy(line.read().rows[places]))
        other = rng.choice(np.flatnonzero(self._kinds == self._kinds[video]))
        piece += rng.random() * (self._scenes[other] - self._scenes[video])
        self._flow(piece).mul_(torch.from_numpy(paces).float()[:, None, None, None])
        return RowLabels._make(column[places] for column in self._labels[video])

    def _mean_looks(self, line: Timeline) -> Tensor:
        mean = some_rows([line], MEAN_ROWS).mean(0)
        self._flow(mean).zero_()
        return mean

    def _flow(self, rows: Tensor) -> Tensor:
        grid = self._grid
        return rows[..., -grid.size :].unflatten(-1, grid.shape)[..., grid.channels :]


def some_rows(lines: Sequence[Timeline], count: int) -> Tensor:
    """About `count` rows, evenly spread."""
    every = 1 + sum(line.length for line in lines) // count
    rows = [line.read().rows[min(every, line.length) // 2 :: every] for line in lines[:count]]
    return torch.from_numpy(np.concatenate(rows)).float()
