"""From a track's history to its boxes, and their spreads, at any times ahead."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from foreact.motion.config import MotionConfig
from foreact.tracking.network import WINDOWS, TrackReader, mirrored

# The future is a broken line with these corners. After the last, the centre keeps its velocity.
KNOTS_S = (0.0, 0.15, 0.3, 0.5, 0.75, 1.0, 1.25, 1.5, 2.0, 3.0)
LEAST_SPREAD = 0.004  # in box sizes
_TO_CORNERS = [[1, 0, 1, 0], [0, 1, 0, 1], [-0.5, 0, 0.5, 0], [0, -0.5, 0, 0.5]]


class MotionNetwork(nn.Module):
    """Each stretch's velocity is a blend of past ones plus a correction, so that a speed that
    training never saw still carries on. Stretch 0 takes no time: it undoes the last box's error.
    """

    starts_s: Tensor
    lengths_s: Tensor
    to_corners: Tensor
    calibration: Tensor

    def __init__(self, config: MotionConfig) -> None:
        super().__init__()
        knots_s = torch.tensor([-0.1, *KNOTS_S])
        self.register_buffer("starts_s", knots_s[:-1].clone())
        self.register_buffer("lengths_s", knots_s.diff())
        self.register_buffer("to_corners", torch.tensor(_TO_CORNERS))
        self.register_buffer("calibration", torch.ones(1))
        self.reader = TrackReader(config.width, config.blocks)
        self.path = nn.Linear(config.width, len(KNOTS_S) * (len(WINDOWS) + 1) * 4)
        self.spread = nn.Linear(config.width, len(KNOTS_S) * 2)
        for layer in (self.path, self.spread):
            nn.init.zeros_(layer.weight)
            nn.init.zeros_(layer.bias)

    def forward(self, boxes: Tensor, context: Tensor, ahead_s: Tensor) -> tuple[Tensor, Tensor]:
        """(N, H, 4) boxes and (N, H, 2) spreads in pixels, `ahead_s` (N, H) after the last box.

        The answer is the mean of that for the history and that for its mirror image.
        """
        both = torch.cat([boxes, mirrored(boxes, context)])
        futures, spreads = self.one_way(both, *(torch.cat([x, x]) for x in (context, ahead_s)))
        ours, theirs = futures.reshape(2, -1, *futures.shape[1:]).unbind()
        spreads = spreads.reshape(2, -1, *spreads.shape[1:]).mean(0)
        return (ours + mirrored(theirs, context)) / 2, spreads * self.calibration

    def one_way(self, boxes: Tensor, context: Tensor, ahead_s: Tensor) -> tuple[Tensor, Tensor]:
        hidden, last, unit, velocities = self.reader(boxes, context)
        weights = self.path(hidden).reshape(-1, len(KNOTS_S), len(WINDOWS) + 1, 4)
        past = F.pad(velocities, (0, 0, 0, 1), value=0.5)
        speeds = (weights * past[:, None]).sum(2) / len(WINDOWS)
        growth = F.softplus(self.spread(hidden) - 1).reshape(-1, len(KNOTS_S), 2)

        spent_s = (ahead_s[..., None] - self.starts_s).clamp(min=0).minimum(self.lengths_s)
        beyond_s = (ahead_s[..., None] - KNOTS_S[-1]).clamp(min=0)
        unit, last = unit[:, None], last[:, None]
        shift, swell = (unit * (spent_s @ speeds)).split(2, -1)
        size_now = last[..., 2:].clamp(min=1)
        size = (size_now + swell).maximum(size_now / 5)
        # Someone who comes twice as near moves twice as many pixels.
        nearness = (size[..., 1:] / size_now[..., 1:]).clamp(0.3, 3)
        centre = last[..., :2] + nearness * (shift + unit * beyond_s * speeds[:, -1:, :2])
        spreads = unit * (LEAST_SPREAD + spent_s @ growth + beyond_s * growth[:, -1:])
        return torch.cat([centre, size], -1) @ self.to_corners, spreads
