"""MobileNetV2 with a feature pyramid and heat maps, laid out so that it can start from MoveNet."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from foreact.core.skeleton import JOINTS
from foreact.learning.pixels import ImageModule

STRIDE = 4  # pixels between the heat maps' cells
# Each stage's channels and repeats, grouped by stride: 4, 8, 16 and 32.
STAGES = (((24, 2),), ((32, 3),), ((64, 4),), ((96, 3), (160, 3), (320, 1)))


class Maps(NamedTuple):
    logits: Tensor  # (B, 17, N) over the N cells
    places: Tensor  # (B, 17, N, 2) where each cell puts the joint, in crop pixels
    cells: Tensor  # (N, 2) their centres
    person: Tensor  # (B,) the logit that the crop's box fits a person

    def best(self) -> tuple[Tensor, Tensor]:
        """(B, 17, 2) joints and (B, 17) their logits."""
        logits, cell = self.logits.max(-1)
        return self.places.gather(2, cell[..., None, None].expand(-1, -1, 1, 2))[:, :, 0], logits


class Conv(nn.Conv2d):
    """Each filter is a fixed gain times weights of size 1, so that one learning rate fits all."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> None:
        groups = inputs if kernel > 1 and inputs == outputs else 1
        super().__init__(inputs, outputs, kernel, stride, kernel // 2 * (stride == 1), 1, groups)
        self.gain = nn.Buffer(torch.ones(outputs, 1, 1, 1))
        self.assign(self.weight * 6**0.5, torch.zeros(outputs))

    @torch.no_grad()
    def assign(self, weight: Tensor, bias: Tensor) -> None:
        self.gain.copy_(weight.square().mean((1, 2, 3), keepdim=True).sqrt().clamp(min=1e-6))
        self.weight.copy_(weight / self.gain)
        self.bias = nn.Parameter(bias)

    def forward(self, input: Tensor) -> Tensor:
        padded = input if self.stride == (1, 1) else F.pad(input, (0, 1, 0, 1))
        return self._conv_forward(padded, self.weight * self.gain, self.bias)


class _Bottleneck(nn.Sequential):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        wide = 6 * inputs
        layers = Conv(inputs, wide), Conv(wide, wide, 3, stride), Conv(wide, outputs)
        super().__init__(layers[0], nn.ReLU6(True), layers[1], nn.ReLU6(True), layers[2])
        self._skips = inputs == outputs

    def forward(self, input: Tensor) -> Tensor:
        output: Tensor = super().forward(input)  # type: ignore[no-untyped-call]
        return output + input if self._skips else output


def _separable(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(Conv(inputs, inputs, 3), Conv(inputs, outputs), nn.ReLU(True))


class PoseNetwork(ImageModule):
    def __init__(self) -> None:
        super().__init__([0.5] * 3, [0.5] * 3)
        self.stem = nn.Sequential(
            Conv(3, 32, 3, 2), nn.ReLU6(True), Conv(32, 32, 3), nn.ReLU6(True), Conv(32, 16)
        )
        self.stages, width = nn.ModuleList(), 16
        for stage in STAGES:
            blocks = []
            for channels in (channels for channels, count in stage for _ in range(count)):
                halves = channels != width and channels not in (96, 320)
                blocks.append(_Bottleneck(width, channels, 1 + halves))
                width = channels
            self.stages.append(nn.Sequential(*blocks))
        self.top = nn.Sequential(Conv(320, 1280), nn.ReLU6(True), Conv(1280, 64))
        self.sides = nn.ModuleList(Conv(width, width) for width in (64, 32, 24))
        self.merges = nn.ModuleList(_separable(*pair) for pair in ((64, 32), (32, 24), (24, 24)))
        self.heat = nn.Sequential(_separable(24, 96), Conv(96, len(JOINTS)))
        self.offsets = nn.Sequential(_separable(24, 96), Conv(96, 2 * len(JOINTS)))
        # Where a cell lies in the crop tells the person in the box from their neighbours.
        self.position = nn.Conv2d(4, 64, 1, bias=False)
        nn.init.zeros_(self.position.weight)
        self.person = nn.Sequential(
            Conv(320, 96), nn.ReLU(True), nn.AdaptiveAvgPool2d(1), Conv(96, 1)
        )
        self.to(memory_format=torch.channels_last)

    def maps(self, crops: Tensor) -> Maps:
        """crops (B, H, W, 3) uint8 RGB, with sides that are multiples of 32."""
        features = self.stem(self.normalised(crops))
        levels: list[Tensor] = []
        for stage in self.stages:
            if len(levels) == len(self.sides):
                features = features + self.position(_position(features))
            levels.append(features := stage(features))
        merged = self.top(features)
        for side, merge, level in zip(self.sides, self.merges, levels[-2::-1], strict=True):
            merged = merge(F.interpolate(merged, scale_factor=2.0, mode="bilinear") + side(level))
        cells = _grid(merged).flatten(1).T
        offsets = self.offsets(merged).float().flatten(2).unflatten(1, (-1, 2)).transpose(2, 3)
        return Maps(
            self.heat(merged).float().flatten(2),
            (cells + offsets) * STRIDE,
            (cells + 0.5) * STRIDE,
            self.person(features).float().flatten(),
        )

    def forward(self, crop: Tensor) -> tuple[Tensor, Tensor]:
        """One crop's (17, 3) pose in its own pixels, and (1,) the chance that it is a person."""
        maps = self.maps(crop[None])
        joints, logits = maps.best()
        return torch.cat([joints[0], logits.sigmoid().T], 1), maps.person.sigmoid()


def _grid(features: Tensor) -> Tensor:
    """(2, H, W) each cell's column and row."""
    ys, xs = (torch.arange(count, device=features.device) for count in features.shape[2:])
    return torch.stack(torch.meshgrid(xs, ys, indexing="xy")).float()


def _position(features: Tensor) -> Tensor:
    grid = _grid(features)
    centred = 2 * grid / grid.amax((1, 2), keepdim=True) - 1
    return torch.cat([centred, centred.abs() - 0.5])[None]
