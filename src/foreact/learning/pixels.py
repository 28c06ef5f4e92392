"""The first step of every network that sees pictures, so that its graph takes plain bytes."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


class ImageModule(nn.Module):
    def __init__(self, mean: Sequence[float], spread: Sequence[float]) -> None:
        """Of each channel, with levels from 0 to 1, as pretrained networks state them."""
        super().__init__()
        self.mean = nn.Buffer(255 * torch.tensor(mean)[:, None, None])
        self.spread = nn.Buffer(255 * torch.tensor(spread)[:, None, None])

    def normalised(self, images: Tensor) -> Tensor:
        """(B, C, H, W) from (B, H, W, C) uint8."""
        return (images.permute(0, 3, 1, 2).float() - self.mean) / self.spread
