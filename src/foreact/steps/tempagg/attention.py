"""TempAgg's non-local block, computed without its large matrices.

The paper forms queries, keys and values of L × D numbers each from a handful of snippets, so
they have rank at most 6. Multiplying in another order, and normalising from the factors, gives the
same result. One L × D array is left, which is made for a few samples at a time and never kept.
"""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

EPSILON = 1e-5
VALUES_AT_ONCE = 2**19  # in a temporary array, so that it stays in the processor's cache


class NonLocal(nn.Module):
    def __init__(self, queries: int, keys: int, width: int, latent: int, dropout: float) -> None:
        """For (B, `queries`, `width`) snippets that attend to (B, `keys`, `width`) ones."""
        super().__init__()
        self.query = nn.Linear(queries, latent)
        self.key, self.value = nn.Linear(keys, latent), nn.Linear(keys, latent)
        for layer in (self.query, self.key, self.value):
            nn.init.normal_(layer.weight, std=0.01)
            nn.init.zeros_(layer.bias)
        self.norm = nn.LayerNorm((latent, width), EPSILON)  # only holds the gain and the offset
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
        if torch.jit.is_tracing():  # the graph has a batch of one
            mixed = self.out.weight @ (factors[0] @ factors[1] * factors[2] + factors[3]).relu()
        else:
            mixed = _Expand.apply(*factors)
        result: Tensor = x + self.dropout(mixed + self.out.bias[:, None])
        return result


def _with_ones(snippets: Tensor) -> Tensor:
    return F.pad(snippets, (0, 0, 0, 1), value=1.0)


def _samples_at_once(values_each: int, like: Tensor) -> int:
    return max(1, (VALUES_AT_ONCE if like.is_cpu else 2**26) // values_each)


def _attend(queries: Tensor, key: Tensor, value: Tensor) -> Tensor:
    if torch.jit.is_tracing():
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
        size = _samples_at_once(gain.numel(), gain)
        buffer = gain.new_empty(min(size, len(left)), *gain.shape)
        result = gain.new_empty(len(left), len(out), gain.shape[1])
        for lefts, rights, results in zip(
            *(t.split(size) for t in (left, right, result)), strict=True
        ):
            wide = torch.bmm(lefts, rights, out=buffer[: len(lefts)])
            torch.addcmul(offset, wide, gain, out=wide).relu_()
            torch.bmm(out.expand(len(wide), -1, -1), wide, out=results)
        return result

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, ...]:
        left, right, gain, offset, out = context.saved_tensors
        size = _samples_at_once(gain.numel(), gain)
        of_gain, of_offset, of_out = map(torch.zeros_like, (gain, offset, out))
        of_lefts, of_rights = [], []
        chunks = (t.split(size) for t in (left, right, gradients[0].contiguous()))
        for lefts, rights, of_result in zip(*chunks, strict=True):
            normal = lefts @ rights
            active = torch.addcmul(offset, normal, gain).relu_()
            of_out += (of_result @ active.mT).sum(0)
            of_active = out.T.expand(len(lefts), -1, -1) @ of_result
            of_active = torch.ops.aten.threshold_backward(of_active, active, 0)
            of_offset += _over_samples(of_active)
            of_gain += _over_samples(normal.mul_(of_active))
            of_normal = of_active.mul_(gain)
            of_lefts.append(of_normal @ rights.mT)
            of_rights.append(lefts.mT @ of_normal)
        return torch.cat(of_lefts), torch.cat(of_rights), of_gain, of_offset, of_out


def _over_samples(values: Tensor) -> Tensor:
    return values[0] if len(values) == 1 else values.sum(0)
