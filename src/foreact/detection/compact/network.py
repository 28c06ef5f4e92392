"""The compact detector's two networks: one finds people, the other says how each one moves."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from foreact.detection.compact.config import STRIDE, DetectorConfig
from foreact.detection.freezing import PartlyFrozen
from foreact.learning.hub import timm_model
from foreact.learning.pixels import ImageModule

KEPT_CHANNELS = 32
PROBES = 4  # a box is probed on a grid of this many points a side


class Found(NamedTuple):
    """One guess for each of the N cells of B pictures."""

    logits: Tensor  # (B, N, 2) a person; a person who does a labelled action
    boxes: Tensor  # (B, N, 4) input pixels
    cells: Tensor  # (N, 2) the cells' centres
    kept: Tensor  # (B, C, H, W) what the next frame is compared with


def _block(inputs: int, outputs: int, kernel: int, groups: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Finder(ImageModule):
    """A trunk, a top-down pyramid and one anchor-free head."""

    def __init__(self, config: DetectorConfig) -> None:
        trunk = timm_model(
            config.trunk, pretrained=config.pretrained, features_only=True, out_indices=(-3, -2, -1)
        )
        super().__init__(trunk.pretrained_cfg["mean"], trunk.pretrained_cfg["std"])
        self.trunk: Any = trunk
        fine, middle, coarse = self.trunk.feature_info.channels()
        narrow, wide = config.width, config.width * 3 // 2
        self.coarse = nn.Sequential(_block(coarse, wide, 1), _block(wide, wide, 3))
        self.middle_side = _block(middle, wide, 1)
        self.middle = nn.Sequential(_block(wide, wide, 3), _block(wide, narrow, 3))
        self.fine_side = _block(fine, narrow, 1)
        self.fine = nn.Sequential(
            _block(narrow, narrow, 3), _block(narrow, narrow, 3, narrow), _block(narrow, narrow, 1)
        )
        self.head = nn.Conv2d(narrow, 6, 1)
        self.keep = nn.Conv2d(fine, KEPT_CHANNELS, 1)
        nn.init.normal_(self.head.weight, std=0.01)
        rare = math.log(0.01)
        self.head.bias = nn.Parameter(torch.tensor([rare, rare, 0.7, 1.4, 0.7, 1.4]))

    def forward(self, images: Tensor) -> Found:
        """images (B, H, W, 3) uint8 RGB."""
        fine, middle, coarse = self.encode(images)
        merged = self.middle(self.middle_side(middle) + _doubled(self.coarse(coarse)))
        merged = self.fine(self.fine_side(fine) + _doubled(merged))
        # Eight bits of mantissa would round the edges of large boxes by several pixels.
        with torch.autocast(images.device.type, enabled=False):
            raw = self.head(merged.float()).flatten(2).transpose(1, 2)
        cells = _cell_centres(merged)
        reach = raw[..., 2:].clamp(max=6).exp() * STRIDE
        boxes = torch.cat([cells - reach[..., :2], cells + reach[..., 2:]], -1)
        return Found(raw[..., :2], boxes, cells, self.keep(fine))

    def encode(self, images: Tensor) -> list[Tensor]:
        return list(self.trunk(self.normalised(images)))


class Mover(nn.Module):
    """From two frames' kept features, each box on the earlier frame, in the past and ahead."""

    probes: Tensor
    offsets_s: Tensor

    def __init__(self, config: DetectorConfig) -> None:
        super().__init__()
        along = (torch.arange(PROBES) + 0.5) / PROBES
        self.register_buffer("probes", torch.cartesian_prod(along, along))
        self.register_buffer("offsets_s", torch.tensor(config.offsets_s))
        inputs = len(self.probes) * 9 + KEPT_CHANNELS + 3
        last = nn.Linear(128, 4 * (1 + len(config.offsets_s)))
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
        self.layers = nn.Sequential(
            nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), last
        )

    def forward(self, kept: Tensor, earlier: Tensor, boxes: Tensor, gap_s: Tensor) -> Tensor:
        """(B, N, K, 4) corner shifts in pixels: to the earlier frame, then to each of `offsets_s`.

        kept, earlier (B, C, H, W); boxes (B, N, 4) on the newer frame; gap_s (B,).
        """
        size = (boxes[..., 2:] - boxes[..., :2]).clamp(min=1)
        points = boxes[..., None, :2] + self.probes * size[..., None, :]
        now, before = _sample(kept, points, 0), _sample(earlier, points, 1)
        likeness = (now * before).sum(-1)
        likeness = 8 * (likeness - likeness.mean(-1, keepdim=True))
        gap_s = gap_s[:, None, None].expand(-1, boxes.shape[1], 1)
        looks = now.mean((2, 3))
        facts = torch.cat([likeness.flatten(2), looks, (size / 64).log(), (gap_s * 15).log()], -1)
        cells_a_gap = self.layers(facts).unflatten(-1, (-1, 4))
        gaps = torch.cat([-torch.ones_like(gap_s), self.offsets_s / gap_s], -1)
        return cells_a_gap * gaps[..., None] * STRIDE


class DetectorNetwork(PartlyFrozen):
    def __init__(self, config: DetectorConfig) -> None:
        super().__init__()
        self.finder, self.mover = Finder(config), Mover(config)
        self.to(memory_format=torch.channels_last)


def _doubled(features: Tensor) -> Tensor:
    return F.interpolate(features, scale_factor=2.0)


def _cell_centres(features: Tensor) -> Tensor:
    ys, xs = (torch.arange(count, device=features.device) for count in features.shape[2:])
    return (torch.stack(torch.meshgrid(xs, ys, indexing="xy"), -1).flatten(0, 1) + 0.5) * STRIDE


def _sample(features: Tensor, points: Tensor, reach: int) -> Tensor:
    """(B, N, P, S, C) unit vectors at points (B, N, P, 2), and up to `reach` cells around each.

    Bilinear. Gathering whole rows of channels is several times faster than ONNX's GridSample.
    """
    batch, channels, height, width = features.shape
    cells = points / STRIDE - 0.5
    corner = cells.floor()
    steps = torch.arange(-reach, reach + 2, device=points.device)
    xs, ys = (corner.long()[..., None] + steps).clamp(min=0).unbind(-2)
    pictures = torch.arange(batch, device=points.device).reshape(-1, 1, 1, 1)
    starts = (pictures * height + ys.clamp(max=height - 1)) * width
    rows = xs.clamp(max=width - 1)[..., None] + starts[..., None, :]
    patch = F.embedding(rows, features.permute(0, 2, 3, 1).reshape(-1, channels))
    right, down = (cells - corner)[..., None, None, None, :].unbind(-1)
    patch = patch[..., :-1, :, :] * (1 - right) + patch[..., 1:, :, :] * right
    sampled = (patch[..., :-1, :] * (1 - down) + patch[..., 1:, :] * down).flatten(3, 4)
    return sampled * (sampled.square().sum(-1, keepdim=True) + 1e-6).rsqrt()
