"""TPnet: an encoder of one frame, and heads that read the maps of two."""

from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor, nn

from foreact.detection.freezing import PartlyFrozen
from foreact.detection.tpnet.config import TpnetConfig
from foreact.detection.tpnet.priors import PER_CELL
from foreact.detection.tpnet.trunks import Trunk, xavier

MAPS = len(PER_CELL)


class Encoder(nn.Module):
    """A frame's maps do not depend on its partner, so a stream encodes each frame once."""

    def __init__(self, config: TpnetConfig) -> None:
        super().__init__()
        self.trunks = nn.ModuleDict({name: Trunk(config, name) for name in config.modalities})
        self._adds = config.streams == "sum"

    def forward(self, *images: Tensor) -> list[Tensor]:
        """One (B, side, side, channels) uint8 batch for each modality."""
        each = [trunk(batch) for trunk, batch in zip(self.trunks.values(), images, strict=True)]
        return [m[0] + m[1] if self._adds else torch.cat(m, 1) for m in zip(*each, strict=True)]


class Branch(nn.Module):
    """The three heads, on every map."""

    def __init__(self, config: TpnetConfig, channels: Sequence[int], classes: int) -> None:
        super().__init__()
        frames, boxes = config.timing.frames, len(config.timing.offsets)
        outputs = {"classes": classes + 1, "tube": 4 * frames, "others": 4 * (boxes - frames)}
        self.outputs = {name: count for name, count in outputs.items() if count}
        for name, count in self.outputs.items():
            layers = (
                nn.Conv2d(frames * inputs, priors * count, 3, padding=1)
                for inputs, priors in zip(channels, PER_CELL, strict=True)
            )
            self.add_module(name, nn.ModuleList(layers))
        xavier(self)

    def head(self, name: str) -> Sequence[nn.Conv2d]:
        return cast(Sequence[nn.Conv2d], self.get_submodule(name))

    def forward(self, maps: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        logits, *codes = (
            torch.cat(
                [
                    layer(features).permute(0, 2, 3, 1).reshape(features.shape[0], -1, count)
                    for layer, features in zip(self.head(name), maps, strict=True)
                ],
                1,
            )
            for name, count in self.outputs.items()
        )
        return logits, torch.cat(codes, -1).unflatten(-1, (-1, 4))


class Heads(nn.Module):
    """One branch, or under late fusion one for each modality."""

    def __init__(self, config: TpnetConfig, channels: Sequence[int], classes: int) -> None:
        super().__init__()
        names = ["fused"] if config.streams in ("concat", "sum") else config.modalities
        own = [count // len(names) for count in channels]
        self.branches = nn.ModuleDict({name: Branch(config, own, classes) for name in names})

    def raw(self, *maps: Tensor) -> list[tuple[Tensor, Tensor]]:
        """Each branch's logits (B, P, C+1) and codes (B, P, K, 4), from six maps a frame."""
        shares = [features.chunk(len(self.branches), 1) for features in maps]
        return [
            branch([torch.cat([frame[own] for frame in shares[m::MAPS]], 1) for m in range(MAPS)])
            for own, branch in enumerate(self.branches.values())
        ]

    def forward(self, *maps: Tensor) -> tuple[Tensor, ...]:
        """The branches' mean class probabilities (B, C+1, P), then each one's codes."""
        logits, codes = zip(*self.raw(*maps), strict=True)
        probs = torch.stack([each.transpose(1, 2).softmax(1) for each in logits]).mean(0)
        return probs, *codes


class TpnetNetwork(PartlyFrozen):
    def __init__(self, config: TpnetConfig, classes: int) -> None:
        super().__init__()
        self.config, self.encoder = config, Encoder(config)
        with torch.no_grad():
            maps = self.encoder.eval()(*self.example())
        self.grids = tuple(features.shape[-1] for features in maps)
        self.heads = Heads(config, [features.shape[1] for features in maps], classes)
        for trunk in self.trunks if config.frozen_stride else ():
            self.freeze(trunk.base, trunk.channels, config.side, config.frozen_stride)
        self.to(memory_format=torch.channels_last)

    @property
    def trunks(self) -> list[Trunk]:
        return cast(list[Trunk], list(self.encoder.trunks.values()))

    def example(self) -> list[Tensor]:
        """A frame of noise, as the encoder takes it."""
        shapes = [(1, self.config.side, self.config.side, trunk.channels) for trunk in self.trunks]
        return [torch.randint(256, shape, dtype=torch.uint8) for shape in shapes]

    def maps(self, images: Sequence[Tensor]) -> list[Tensor]:
        """What the heads take, from each modality's (frames, B, side, side, channels)."""
        maps = self.encoder(*(batch.flatten(0, 1) for batch in images))
        by_frame = zip(*(features.chunk(len(images[0])) for features in maps), strict=True)
        return [features for frame in by_frame for features in frame]
