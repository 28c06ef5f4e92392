"""The forecaster's loss. Each term is (B,): a sample's share of the mean over labelled boxes."""

import torch
from torch import Tensor

from foreact.motion.config import COVERAGE


def path_loss(futures: Tensor, true: Tensor, labelled: Tensor, unit: Tensor) -> Tensor:
    """The root of each box's mean squared corner error, in `unit` (B,) pixels.

    futures, true (B, H, 4); labelled (B, H).
    """
    squares = ((futures - true) / unit[:, None, None]).square().mean(-1)
    return _share((squares + 1e-4).sqrt(), labelled)


def spread_loss(futures: Tensor, spreads: Tensor, true: Tensor, labelled: Tensor) -> Tensor:
    """Least for the smallest ellipses that hold the true centre as often as COVERAGE says."""
    log_area = spreads.log().sum(-1)
    outside = radii(futures.detach(), spreads, true).clamp(min=1).log()
    return _share(log_area + 2 * outside / (1 - COVERAGE), labelled)


def radii(futures: Tensor, spreads: Tensor, true: Tensor) -> Tensor:
    """(B, H) how far each true centre is from the forecast one; 1 is on the ellipse."""
    misses = (true - futures).unflatten(-1, (2, 2)).mean(-2)
    return torch.sqrt((misses / spreads).square().sum(-1) + 1e-12)


def _share(errors: Tensor, labelled: Tensor) -> Tensor:
    return (errors * labelled).sum(1) / labelled.sum().clamp(min=1)
