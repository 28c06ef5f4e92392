"""A causal temporal convolution over a track's joints and boxes."""

import torch
from torch import Tensor, nn

from foreact.actions.everyday.config import LAGS, LAYERS
from foreact.core.skeleton import LIMBS

FACE = 5  # its joints count as one, the head
BONES = [(a - FACE + 1, b - FACE + 1) for a, b in LIMBS] + [(1, 0), (2, 0)]
FEATURES = 13 * 5 + 2 * len(BONES) + 4 * len(LAGS) + 11


class EverydayNetwork(nn.Module):
    """Layer n reaches back 2ⁿ⁺¹ steps."""

    def __init__(self, width: int, actions: int) -> None:
        super().__init__()
        self.entry = nn.Sequential(nn.Linear(FEATURES, width), nn.ReLU(), nn.Linear(width, width))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(LAYERS + 1))
        self.layers = nn.ModuleList(
            nn.Sequential(nn.Linear(3 * width, width), nn.ReLU(), nn.Linear(width, width))
            for _ in range(LAYERS)
        )
        self.head = nn.Linear(width, 2 * actions + 1)

    def every_moment(self, *window: Tensor) -> Tensor:
        """(N, T, 2A + 1) logits: each action now, each one next, and having just fallen.

        Nothing may be known at the first moment, which then stands for all earlier ones.
        """
        state = self.entry(features(*window)).float()
        for depth, (norm, layer) in enumerate(zip(self.norms, self.layers, strict=False)):
            normed = norm(state)
            taps = [_earlier(normed, 2**depth * back) for back in (2, 1, 0)]
            state = state + layer(torch.cat(taps, -1))
        return self.head(self.norms[-1](state))

    def forward(
        self, boxes: Tensor, poses: Tensor, ages_s: Tensor, picture: Tensor
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """At the last moment alone: chances (N, A) now, (N, A) next and (N,) of having just
        fallen, and the (N, width) state that they are read from. Strides skip what is not needed.
        """
        state = self.entry(features(boxes, poses, ages_s, picture)[:, max(LAGS) :])
        for norm, layer in zip(self.norms, self.layers, strict=False):
            normed = norm(state)
            taps = normed[:, :-2:2], normed[:, 1:-1:2], normed[:, 2::2]
            state = state[:, 2::2] + layer(torch.cat(taps, -1))
        state = self.norms[-1](state[:, 0])
        now, ahead, fallen = split_answers(self.head(state))
        return now.softmax(-1), ahead.softmax(-1), fallen.sigmoid(), state


def split_answers(logits: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    actions = int(logits.shape[-1]) // 2
    return logits[..., :actions], logits[..., actions:-1], logits[..., -1]


def features(boxes: Tensor, poses: Tensor, ages_s: Tensor, picture: Tensor) -> Tensor:
    """(N, T, FEATURES) from the fields of `Window`, and the (N, 4) box of the picture itself.

    Lengths are in the box's longer side. All are 0 before the track began.
    """
    known, posed = (ages_s >= 0).float().split(1, -1)
    sides = (boxes[..., 2:] - boxes[..., :2]).clamp(min=1)
    size = sides.amax(-1, keepdim=True)
    scores = poses[..., 2:]
    face = scores[:, :, :FACE].square() + 1e-6
    head = (poses[:, :, :FACE] * face).sum(2, keepdim=True) / face.sum(2, keepdim=True)
    joints = torch.cat([head, poses[:, :, FACE:]], 2)
    points, scores = (joints[..., :2] / size[..., None]).clamp(-0.8, 0.8), joints[..., 2:]
    trust = ((scores - 0.12) / 0.25).clamp(0, 1)
    speeds = _squashed(15 * (points - _earlier(points, 1))) * trust * _earlier(trust, 1)
    starts, ends = map(list, zip(*BONES, strict=True))
    bones = points[:, :, ends] - points[:, :, starts]
    bones = bones * (bones.square().sum(-1, keepdim=True) + 0.005).rsqrt()
    bones = bones * trust[:, :, starts] * trust[:, :, ends]
    moves = [
        _squashed(20 / lag**0.7 * (boxes - _earlier(boxes, lag)) / size) * _earlier(known, lag)
        for lag in LAGS
    ]
    cut_off = (1 - (boxes - picture[:, None]).abs() / (0.06 * size)).clamp(min=0)
    parts = [part.flatten(2) for part in (4 * points * trust, 2 * scores, speeds, bones)]
    parts += [*moves, cut_off, 3 * sides / size - 2, (size / 100).clamp(0.2, 1.5).log()]
    parts += [(4 * ages_s).clamp(0, 4).sqrt(), posed, known]
    return torch.cat(parts, -1) * known


def _earlier(values: Tensor, steps: int) -> Tensor:
    return torch.cat([values[:, :1]] * steps + [values[:, :-steps]], 1) if steps else values


def _squashed(values: Tensor) -> Tensor:
    """Keeps small motions apart, and large ones in range."""
    return values * (1 + values.abs()).rsqrt()
