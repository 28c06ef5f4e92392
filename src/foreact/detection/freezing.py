"""Keeps a pretrained trunk's early layers as they are, which makes training on a CPU cheaper."""

from typing import Self

import torch
from torch import Tensor, nn


class PartlyFrozen(nn.Module):
    """A network whose frozen layers stay in eval mode, so that their statistics are frozen too."""

    def __init__(self) -> None:
        super().__init__()
        self._frozen: list[nn.Module] = []

    def freeze(self, trunk: nn.Module, channels: int, side: int, stride: int) -> None:
        """Freeze the layers of `trunk` that run before its maps get coarser than `stride`."""
        coarser = False

        def note(layer: nn.Module, _: object, output: Tensor) -> None:
            nonlocal coarser
            cells = output.shape[-2] if output.ndim == 4 else 1
            coarser |= 1 < cells < side // stride  # a single cell is a squeeze, not a map
            if not coarser:
                self._frozen.append(layer.requires_grad_(False))

        leaves = [layer for layer in trunk.modules() if list(layer.parameters(recurse=False))]
        hooks = [layer.register_forward_hook(note) for layer in leaves if layer is not trunk]
        with torch.no_grad():
            trunk.eval()(torch.zeros(1, channels, side, side))
        for hook in hooks:
            hook.remove()

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for layer in self._frozen:
            layer.eval()
        return self
