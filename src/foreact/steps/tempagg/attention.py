"""TempAgg's non-local block, computed without its large matrices.

The paper forms queries, keys and values of L × D numbers each from a handful of snippets, so
they have rank at most 6. Multiplying in another order, and normalising from the factors, gives the
same result. One L × D array is left, which is made in small tiles and never kept.
"""

import math
from collections.abc import Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

EPSILON = 1e-5
VALUES_AT_ONCE = 2**17  # of a temporary array, for each thread: they stay in its core's cache
SAMPLES_AT_LEAST = 8  # that share one reading of the gains


class NonLocal(nn.Module):
    def __init__(self, queries: int, keys: int, width: int, latent: int, dropout: float) -> None:
        """For (B, `queries`, `width`) snippets that attend to (B, `keys`, `width`) ones."""
        super().__init__()
        self.query = nn.Linear(queries, latent)
        self.key, self.value = nn.Linear(keys, latent), nn.Linear(keys, latent)
        for layer in (self.query, self.key, self.value):
            nn.init.normal_(layer.weight, std=0.01)
            nn.init.zeros_(layer.bias)
        self.norm = nn.LayerNorm([latent, width], EPSILON)  # only holds the gain and the offset
        self.out = nn.Linear(latent, queries)
        self.dropout = nn.Dropout(dropout)

    def forward(self, x: Tensor, y: Tensor) -> Tensor:
        query, key, value = (
            torch.cat([layer.weight, layer.bias[:, None]], 1)
            for layer in (self.query, self.key, self.value)
        )
        overlap = _with_ones(x) @ _with_ones(y).transpose(1, 2)
        mix = _attend(query @ overlap / math.sqrt(len(key)), key, value)  # (B, L, keys + 1)

        # The attended array is mix @ [y; 1]. Its mean and variance follow from these factors.
        weights, means = mix[..., :-1], y.mean(2, keepdim=True)
        centred = y - means
        levels = weights @ means + mix[..., -1:]
        levels = levels - levels.mean(1, keepdim=True)
        covariance = centred @ centred.transpose(1, 2) / y.shape[2]
        spread = ((weights @ covariance) * weights).sum(2, keepdim=True)
        variance = (spread + levels**2).mean(1, keepdim=True)
        left = torch.cat([weights, levels], 2) * (variance + EPSILON).rsqrt()

        factors = (left, _with_ones(centred), self.norm.weight, self.norm.bias, self.out.weight)
        if _is_tracing():  # the graph has a batch of one
            mixed = self.out.weight @ (factors[0] @ factors[1] * factors[2] + factors[3]).relu()
        else:
            mixed = _Expand.apply(*factors)
        result: Tensor = x + self.dropout(mixed + self.out.bias[:, None])
        return result


def _with_ones(snippets: Tensor) -> Tensor:
    return F.pad(snippets, (0, 0, 0, 1), value=1.0)


def _is_tracing() -> bool:
    return bool(torch.jit.is_tracing())  # type: ignore[attr-defined, no-untyped-call]


def _attend(queries: Tensor, key: Tensor, value: Tensor) -> Tensor:
    if _is_tracing():
        return (queries @ key.t()).softmax(2) @ value
    # The fused kernel works in tiles, and keeps no L × L array for the backward pass.
    keys, values = (matrix.expand(len(queries), 1, -1, -1) for matrix in (key, value))
    return F.scaled_dot_product_attention(queries[:, None], keys, values, scale=1.0)[:, 0]


class _Expand(torch.autograd.Function):
    """out @ relu((left @ right) * gain + offset), recomputed in the backward pass."""

    @staticmethod
    def forward(
        context: Any, left: Tensor, right: Tensor, gain: Tensor, offset: Tensor, out: Tensor
    ) -> Tensor:
        context.save_for_backward(left, right, gain, offset, out)
        result = gain.new_zeros(len(left), len(out), gain.shape[1])
        for samples, rows in _tiles(len(left), gain):
            wide = torch.bmm(left[samples, rows], right[samples])
            torch.addcmul(offset[rows], wide, gain[rows], out=wide).relu_()
            result[samples].baddbmm_(out[:, rows].expand(len(wide), -1, -1), wide)
        return result

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, ...]:
        left, right, gain, offset, out = saved = context.saved_tensors
        of_left, of_right, of_gain, of_offset, of_out = (t.new_zeros(t.shape) for t in saved)
        of_result = gradients[0].contiguous()
        for samples, rows in _tiles(len(left), gain):
            lefts, rights, of_results = left[samples, rows], right[samples], of_result[samples]
            normal = torch.bmm(lefts, rights)
            active = torch.addcmul(offset[rows], normal, gain[rows]).relu_()
            of_out[:, rows].add_(torch.bmm(of_results, active.mT).sum(0))
            of_active = torch.bmm(out.T[rows].expand(len(lefts), -1, -1), of_results)
            of_active.mul_(active.sign_())
            of_offset[rows].add_(of_active.sum(0))
            of_gain[rows].add_(normal.mul_(of_active).sum(0))
            of_normal = of_active.mul_(gain[rows])
            of_left[samples, rows] = torch.bmm(of_normal, rights.mT)
            of_right[samples].baddbmm_(lefts.mT, of_normal)
        return of_left, of_right, of_gain, of_offset, of_out


def _tiles(batch: int, gain: Tensor) -> Iterator[tuple[slice, slice]]:
    """Samples and latent rows. The rows change slowest, so their gains stay in the cache."""
    latent, width = gain.shape
    lines = max(1, (VALUES_AT_ONCE * torch.get_num_threads() if gain.is_cpu else 2**26) // width)
    rows = min(latent, max(1, lines // min(batch, SAMPLES_AT_LEAST)))
    samples = lines // rows
    for row in range(0, latent, rows):
        for sample in range(0, batch, samples):
            yield slice(sample, sample + samples), slice(row, row + rows)
