"""The layers that read a track's history, under the forecaster's and the intent model's heads."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from foreact.tracking.history import FINEST_S, LAGS_S

LAGS = len(LAGS_S)
WINDOWS = (2, 5, 9, 14, 18)  # places in LAGS_S: the velocities since these get most attention
_FEATURES = 9 * (LAGS - 1) + 6 * len(WINDOWS) + 14
_TO_CENTRES = [[0.5, 0, -1, 0], [0, 0.5, 0, -1], [0.5, 0, 1, 0], [0, 0.5, 0, 1]]


class Reading(NamedTuple):
    hidden: Tensor  # (N, width)
    last: Tensor  # (N, 4) the last box's centre, width and height, in pixels
    unit: Tensor  # (N, 1) its longer side
    velocities: Tensor  # (N, W, 4) of those four over each of WINDOWS, in units a second


class TrackReader(nn.Module):
    lags_s: Tensor
    steps_s: Tensor
    windows: Tensor
    to_centres: Tensor

    def __init__(self, width: int, blocks: int, dropout: float = 0.0) -> None:
        super().__init__()
        lags_s = torch.tensor(LAGS_S, dtype=torch.float32)
        self.register_buffer("lags_s", lags_s[1:].clone())
        self.register_buffer("steps_s", lags_s.diff()[:, None])
        self.register_buffer("windows", torch.tensor(WINDOWS) - 1)
        self.register_buffer("to_centres", torch.tensor(_TO_CENTRES))
        self.first = nn.Linear(_FEATURES, width)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.LayerNorm(width),
                nn.Linear(width, width),
                nn.GELU(),
                nn.Dropout(dropout),
                nn.Linear(width, width),
            )
            for _ in range(blocks)
        )
        self.norm = nn.LayerNorm(width)

    def forward(self, boxes: Tensor, context: Tensor) -> Reading:
        """The arguments are those of `history.Histories`."""
        known_s, period_s, picture = context.split([1, 1, 2], 1)
        shapes = boxes @ self.to_centres
        last = shapes[:, 0]
        size = last[:, 2:].clamp(min=1)
        unit = size.amax(1, keepdim=True)
        offsets = (last[:, None] - shapes) / unit[:, None]
        spans_s = self.lags_s.minimum(known_s.clamp(min=FINEST_S))
        velocities = offsets[:, 1:] / spans_s[..., None]
        steps = (offsets[:, 1:] - offsets[:, :-1]) / self.steps_s
        main = velocities.index_select(1, self.windows)
        # A turning camera moves everyone by the same pixels, whatever their size.
        in_picture = main * (8 * unit / picture[:, 1:])[:, None]
        # The distance from the camera's axis, in heights, stays the same when the camera nears.
        aside = (last[:, :2] - picture / 2) / size[:, 1:]
        on_ground = main[..., :2] - aside[:, None] * main[..., 3:]
        corners = (boxes[:, 0] / torch.cat([picture, picture], 1)).clamp(0, 1)
        motions = (velocities, steps, in_picture, on_ground, aside / 8)
        features = [
            _squashed(torch.cat([part.flatten(1) for part in motions], 1)),
            spans_s / self.lags_s - 1,
            4 * corners - 2,
            (-50 * corners.minimum(1 - corners)).exp(),  # the picture's edge cuts a box
            (4 * size / picture[:, 1:]).log(),
            (period_s.clamp(min=FINEST_S) / FINEST_S).log(),
            3 * (size[:, :1] / size[:, 1:]).log() + 2.5,
        ]
        hidden = self.first(torch.cat(features, 1))
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return Reading(self.norm(hidden), last, unit, main)


def mirrored(boxes: Tensor, context: Tensor) -> Tensor:
    """(N, T, 4) boxes as the picture's mirror image has them."""
    x1, y1, x2, y2 = boxes.split(1, -1)
    width = context[:, None, 2:3]
    return torch.cat([width - x2, y1, width - x1, y2], -1)


def half_mirrored(boxes: Tensor, context: Tensor, rng: np.random.Generator) -> Tensor:
    """Each of the N paths is `mirrored` with a chance of a half."""
    flipped = torch.from_numpy(rng.random((len(boxes), 1, 1)) < 0.5)
    return torch.where(flipped, mirrored(boxes, context), boxes)


def _squashed(values: Tensor) -> Tensor:
    """Keeps both a shuffle and a sprint in range."""
    return values * (values.abs() + 0.1).rsqrt() * 1.5
