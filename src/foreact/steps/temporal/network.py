"""Two causal streams whose logits are averaged: one sees flow alone, the other looks and flow.

Looks tell steps apart but also people and sessions, so a single network leans on them too much.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from foreact.data.features import FLOW_CHANNELS, Grid
from foreact.steps.temporal.config import TemporalConfig

PHASES = 3  # each third of a step is a class of its own, which teaches the network its course
LOOKS = 24  # channels that a cell's features are reduced to
MARGIN = 1  # cells around the grid, within which training shifts it
STREAMS = 2


class Downsample(nn.Module):
    """A 3×3 convolution of stride 2. Its weight is kept as a matrix, which Muon needs."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, 9 * inputs) / (9 * inputs) ** 0.5)
        self.norm, self._shape = nn.BatchNorm2d(outputs), (outputs, 3, 3, inputs)

    def forward(self, maps: Tensor) -> Tensor:
        kernel = self.weight.view(self._shape).permute(0, 3, 1, 2)
        return F.relu(self.norm(F.conv2d(maps, kernel, stride=2, padding=1)))


class Trunk(nn.Module):
    """(B, T, side, side, C) maps to (B, T, width) embeddings that keep where things are."""

    def __init__(self, side: int, channels: Sequence[int], config: TemporalConfig) -> None:
        super().__init__()
        self.convolutions = nn.Sequential(*map(Downsample, channels, channels[1:], strict=False))
        for _ in self.convolutions:
            side = (side + 1) // 2
        self.embed = nn.Linear(side * side * channels[-1], config.width)
        self._dropout = config.dropout

    def forward(self, maps: Tensor) -> Tensor:
        cells = self.convolutions(maps.flatten(0, 1).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        cells = cells.reshape(*maps.shape[:2], -1)
        return self.embed(_steady_dropout(cells, self._dropout, self.training))


class TemporalNetwork(nn.Module):
    def __init__(
        self,
        grid: Grid,
        examples: Tensor,
        actions: int,
        goals: Sequence[int],
        config: TemporalConfig,
    ) -> None:
        """`goals` counts each level's classes. The (N, D) `examples` scale the rows."""
        super().__init__()
        self._grid, self._dropout, width = grid, config.dropout, config.width
        self._width = width
        self._sizes = [actions + 1, PHASES * actions + 1, *goals]
        looks, flow = self._split(examples)
        self.looks_mean = nn.Buffer(looks.mean(0))
        spread = looks.std(0, correction=0).square().mean((0, 1)).sqrt()
        self.looks_scale = nn.Buffer(1 / (spread + 0.1 * spread.mean() + 1e-6))
        self.flow_scale = nn.Buffer(1 / (flow.abs().mean() + 1e-3))

        side = grid.cells + 2 * MARGIN
        self.looks = nn.Linear(grid.channels, LOOKS, bias=False)
        self.flow = Trunk(side, (FLOW_CHANNELS, 48, 64), config)
        self.both = Trunk(side, (LOOKS + FLOW_CHANNELS, 48, 64), config)
        self.grus = nn.ModuleList(nn.GRU(width, width, batch_first=True) for _ in range(STREAMS))
        self.heads = nn.ModuleList(nn.Linear(2 * width, sum(self._sizes)) for _ in range(STREAMS))

    def blank_state(self, videos: int = 1) -> Tensor:
        return self.looks.weight.new_zeros(STREAMS, videos, self._width)

    def forward(self, rows: Tensor, state: Tensor) -> tuple[Tensor, ...]:
        """From (B, T, D) rows, the new state and the (B, T, classes) logits of `outputs`."""
        logits, state = self.streams(rows, state)
        coming, phases, *goals = self.outputs(logits.mean(0))
        return state, coming, step_logits(phases), *goals

    def outputs(self, logits: Tensor) -> list[Tensor]:
        """The next step or none, the phase of a step or none, and each level's goal."""
        return list(logits.split(self._sizes, -1))

    def streams(
        self, rows: Tensor, state: Tensor, shifts: Sequence[Sequence[int]] | None = None
    ) -> tuple[Tensor, Tensor]:
        """Each stream's (STREAMS, B, T, classes) logits, and the state after the last row."""
        looks, flow = self._split(rows)
        reduce = self.looks.weight * self.looks_scale
        looks = F.linear(looks, reduce) - F.linear(self.looks_mean, reduce)
        flow = _padded(_asinh(flow * self.flow_scale), shifts)
        both = torch.cat([_padded(looks, shifts), flow], -1)
        embeddings = self.flow(flow), self.both(both)
        logits, states = [], []
        for stream, embedding in enumerate(embeddings):
            seen = F.gelu(F.layer_norm(embedding, [self._width]))
            seen = F.dropout(seen, self._dropout / 2, self.training)
            remembered, last = self.grus[stream](seen, state[stream : stream + 1])
            joined = F.dropout(torch.cat([seen, remembered], -1), self._dropout, self.training)
            logits.append(self.heads[stream](joined))
            states.append(last)
        return torch.stack(logits), torch.cat(states)

    def _split(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Looks and flow. The pooled features are left out: they tell the session, not the step."""
        grid = self._grid
        cells = rows[..., -grid.size :].reshape(*rows.shape[:-1], *grid.shape)
        return cells[..., : grid.channels], cells[..., grid.channels :]


def step_logits(phases: Tensor) -> Tensor:
    """(..., A + 1) logits of each step and of none, from those of the steps' phases."""
    steps = phases[..., :-1].reshape(*phases.shape[:-1], -1, PHASES).logsumexp(-1)
    return torch.cat([steps, phases[..., -1:]], -1)


def _asinh(values: Tensor) -> Tensor:
    """Keeps slow motion beside fast. PyTorch's own cannot be exported."""
    return values.sign() * (values.abs() + (values.square() + 1).sqrt()).log()


def _padded(maps: Tensor, shifts: Sequence[Sequence[int]] | None) -> Tensor:
    if shifts is None:
        return F.pad(maps, (0, 0, *[MARGIN] * 4))
    margins = ((0, 0, MARGIN + x, MARGIN - x, MARGIN + y, MARGIN - y) for x, y in shifts)
    return torch.stack(list(map(F.pad, maps, margins, strict=True)))


def _steady_dropout(features: Tensor, share: float, training: bool) -> Tensor:
    """Drops the same of the (B, T, F) features on every row, or the GRU would average it away."""
    if not training:
        return features
    return features * F.dropout(torch.ones_like(features[:, :1]), share)
