"""The recogniser's networks: a frozen encoder of crops, and a head on each track's summary."""

from typing import Any

import torch
from torch import Tensor, nn

from foreact.actions.config import RecogniserConfig
from foreact.learning.hub import timm_model


class CropEncoder(nn.Module):
    """One (S, S, 3) uint8 crop to one vector."""

    mean: Tensor
    spread: Tensor

    def __init__(self, config: RecogniserConfig) -> None:
        super().__init__()
        self.trunk: Any = timm_model(config.encoder, pretrained=config.pretrained, num_classes=0)
        for name, key in (("mean", "mean"), ("spread", "std")):
            self.register_buffer(
                name, 255 * torch.tensor(self.trunk.pretrained_cfg[key])[:, None, None]
            )

    def forward(self, crop: Tensor) -> Tensor:
        maps = self.trunk.forward_features(
            (crop.permute(2, 0, 1)[None].float() - self.mean) / self.spread
        )
        vector = self.trunk.forward_head(maps, pre_logits=True)[0]
        if maps.ndim == 4 and maps.shape[1] == self.trunk.num_features:
            # The middle of the map is the person; the whole of it is mostly the scene.
            rows, columns = int(maps.shape[2]), int(maps.shape[3])
            middle = maps[
                0, :, rows // 7 : rows - rows // 7, 2 * columns // 7 : columns - 2 * columns // 7
            ]
            vector = torch.cat([vector, middle.mean((1, 2))])
        return vector.sign() * vector.abs().sqrt()  # type: ignore[no-any-return]


class Likeness(nn.Module):
    """A Gaussian kernel between summaries and the centres, which lie in a principal subspace."""

    mean: Tensor
    scale: Tensor
    basis: Tensor
    centres: Tensor

    def __init__(self, mean: Tensor, scale: Tensor, basis: Tensor, examples: Tensor) -> None:
        super().__init__()
        for name, value in (("mean", mean), ("scale", scale), ("basis", basis)):
            self.register_buffer(name, value)
        self.register_buffer("centres", (examples - mean) * scale @ basis)

    def forward(self, summaries: Tensor) -> Tensor:
        points = (summaries - self.mean) * self.scale
        # The whole length counts, so that what is unlike all training is far from every centre.
        lengths = points.square().sum(1, keepdim=True) + self.centres.square().sum(1)
        return self._kernel(lengths, points @ self.basis)

    def among_centres(self) -> Tensor:
        lengths = self.centres.square().sum(1)
        return self._kernel(lengths[:, None] + lengths, self.centres)

    def _kernel(self, lengths: Tensor, projected: Tensor) -> Tensor:
        return ((2 * nn.functional.linear(projected, self.centres) - lengths) / 3).exp()


class Calibration(nn.Module):
    """From raw class scores and the time watched, each class's own logit. Several may be high."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.tensor([8.0, -2.0, 0.0, 0.0, 0.0, 0.0, -3.0]))
        self.biases = nn.Parameter(torch.zeros(classes))

    def forward(self, scores: Tensor, log_watched: Tensor) -> Tensor:
        """scores (B, A); log_watched (B, 1)."""
        strength = (10 * scores.clamp(-1, 1.2)).exp()
        rival = ((strength.sum(1, keepdim=True) - strength).relu() + 1).log() / 10
        own, against, both, watched, own_watched, against_watched, bias = self.weights.unbind()
        return (
            scores * (own + own_watched * log_watched + both * rival)
            + rival * (against + against_watched * log_watched)
            + (watched * log_watched + bias + self.biases)
        )


class Head(nn.Module):
    """(B, D) summaries to (B, A) chances."""

    weights: Tensor

    def __init__(self, likeness: Likeness, weights: Tensor, calibration: Calibration) -> None:
        super().__init__()
        self.likeness, self.calibration = likeness, calibration
        self.register_buffer("weights", weights)

    def forward(self, summaries: Tensor) -> Tensor:
        scores = self.likeness(summaries) @ self.weights
        return self.calibration(scores, summaries[:, :1]).sigmoid()  # type: ignore[no-any-return]
