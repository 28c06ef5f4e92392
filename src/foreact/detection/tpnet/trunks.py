"""From a picture to SSD's six maps: by SSD300's own layers on VGG16, or on any timm trunk."""

from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from foreact.detection.tpnet.config import FLOWS, Modality, TpnetConfig
from foreact.detection.tpnet.flow_images import STILL
from foreact.learning.hub import timm_model
from foreact.learning.pixels import ImageModule

CONV4_3, POOL3 = 23, 16  # places among VGG16's layers
FLOW_SPREAD = 58.0  # in levels, about that of a colour


class Trunk(ImageModule):
    def __init__(self, config: TpnetConfig, modality: Modality) -> None:
        channels = 3 if modality == "rgb" else 3 * FLOWS
        # For more than three channels, timm tiles the first kernel and scales it down to match.
        kind: Any = _Vgg if config.is_vgg else _AnyTrunk
        base = kind(config, channels)
        if modality == "rgb":
            super().__init__(base.pretrained_cfg["mean"], base.pretrained_cfg["std"])
        else:
            super().__init__([STILL / 255] * channels, [FLOW_SPREAD / 255] * channels)
        self.channels, self.base, self.extras = channels, base, base.extras()

    def forward(self, images: Tensor) -> list[Tensor]:
        """images (B, side, side, channels) uint8."""
        maps: list[Tensor] = self.base(self.normalised(images))
        # In bfloat16, oneDNN gives wrong gradients for a strided convolution of a single cell.
        with torch.autocast(images.device.type, enabled=False):
            for extra in self.extras:
                maps.append(extra(maps[-1].float()))
        return maps


class _Vgg(nn.Module):
    def __init__(self, config: TpnetConfig, channels: int) -> None:
        super().__init__()
        # Without weights to load, the classifier's 120M parameters need never be made.
        with torch.device("cpu" if config.pretrained else "meta"):
            vgg: Any = timm_model(config.trunk, pretrained=config.pretrained, in_chans=channels)
        self.pretrained_cfg = vgg.pretrained_cfg
        layers = list(vgg.features)[:-1]
        layers[POOL3] = nn.MaxPool2d(2, ceil_mode=True)
        fc6, fc7 = nn.Conv2d(512, 1024, 3, padding=6, dilation=6), nn.Conv2d(1024, 1024, 1)
        self.early = nn.Sequential(*layers[:CONV4_3])
        self.late = nn.Sequential(
            *layers[CONV4_3:], nn.MaxPool2d(3, 1, 1), fc6, nn.ReLU(True), fc7, nn.ReLU(True)
        )
        if config.pretrained:  # SSD's last two layers are VGG's dense ones, thinned out
            first, second = vgg.pre_logits.fc1, vgg.pre_logits.fc2
            fc6.load_state_dict({"weight": first.weight[::4, :, ::3, ::3], "bias": first.bias[::4]})
            fc7.load_state_dict({"weight": second.weight[::4, ::4], "bias": second.bias[::4]})
        else:
            self.to_empty(device="cpu")
            xavier(self, nn.init.calculate_gain("relu"))
        self.gain = nn.Parameter(torch.full((512, 1, 1), 20.0))

    def extras(self) -> nn.ModuleList:
        shapes = [(1024, 512, 2), (512, 256, 2), (256, 256, 1), (256, 256, 1)]
        return nn.ModuleList(_extra(*shape) for shape in shapes)

    def forward(self, images: Tensor) -> list[Tensor]:
        conv4_3 = self.early(images)
        return [self.gain * F.normalize(conv4_3), self.late(conv4_3)]


class _AnyTrunk(nn.Module):
    """Its last three stages are the first three maps."""

    def __init__(self, config: TpnetConfig, channels: int) -> None:
        super().__init__()
        fixed = getattr(timm.get_pretrained_cfg(config.trunk), "fixed_input_size", False)
        self.stages: Any = timm_model(
            config.trunk,
            pretrained=config.pretrained,
            in_chans=channels,
            features_only=True,
            out_indices=(-3, -2, -1),
            **({"img_size": config.side} if fixed else {}),
        )
        self.pretrained_cfg, self._width = self.stages.pretrained_cfg, config.width
        self._channels_last = getattr(self.stages, "output_fmt", None) == "NHWC"
        # Stages differ widely in scale and width, and the heads read each channel nine times over.
        *early, last = self.stages.feature_info.channels()
        shapes = [*((count, min(count, config.width)) for count in early), (last, config.width)]
        self.necks = nn.ModuleList(
            nn.Sequential(nn.Conv2d(*shape, 1, bias=False), nn.BatchNorm2d(shape[1]), nn.ReLU(True))
            for shape in shapes
        )

    def extras(self) -> nn.ModuleList:
        return nn.ModuleList(_extra(self._width, self._width, 2) for _ in range(3))

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = [m.permute(0, 3, 1, 2) if self._channels_last else m for m in self.stages(images)]
        return [neck(features) for neck, features in zip(self.necks, maps, strict=True)]


def xavier(network: nn.Module, gain: float = 1.0) -> None:
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d) and layer.bias is not None:
            nn.init.xavier_uniform_(layer.weight, gain)
            nn.init.zeros_(layer.bias)


def _extra(inputs: int, outputs: int, stride: int) -> nn.Sequential:
    """Halves a map, or at stride 1 takes a cell off each of its edges."""
    squeeze = nn.Conv2d(inputs, outputs // 2, 1)
    spread = nn.Conv2d(outputs // 2, outputs, 3, stride, padding=stride - 1)
    extra = nn.Sequential(squeeze, nn.ReLU(True), spread, nn.ReLU(True))
    xavier(extra)
    return extra
