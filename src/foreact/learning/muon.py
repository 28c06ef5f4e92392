"""Keller Jordan's Muon for a network's hidden matrices, and AdamW for the rest.

PyTorch's Muon takes matrices only, and works in bfloat16, which is very slow on many CPUs.
"""

from typing import Any

import torch
from torch import Tensor, nn

from foreact.core.settings import Schedule

MOMENTUM = 0.95
ADAM_RMS = 0.2  # the size of a usual AdamW update, so that one learning rate serves both


class Muon(torch.optim.AdamW):
    def __init__(self, network: nn.Module, hidden: nn.Module, plan: Schedule) -> None:
        """`hidden` is the part of `network` under its heads."""
        matrices = [weight for weight in hidden.parameters() if weight.ndim == 2]
        taken = set(matrices)
        rest = [weight for weight in network.parameters() if weight not in taken]
        groups = [{"params": matrices}, {"params": rest}]
        super().__init__(groups, plan.learning_rate, weight_decay=plan.weight_decay, fused=True)

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        group = self.param_groups[0]
        for weight in group["params"]:
            state = self.state[weight]
            if not state:  # AdamW reads a step count from every state that it loads
                state.update(step=weight.new_zeros(()), momentum=torch.zeros_like(weight))
            ahead = weight.grad.lerp(state["momentum"].lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM)
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.sub_(orthogonal(ahead), alpha=group["lr"] * ADAM_RMS * max(weight.shape) ** 0.5)
            weight.grad = None  # so AdamW leaves it alone
        return super().step(closure)


def orthogonal(matrix: Tensor) -> Tensor:
    """The same singular vectors with values near 1, by five Newton-Schulz steps."""
    if len(matrix) > matrix.shape[1]:
        return orthogonal(matrix.T).T
    matrix = matrix / (torch.linalg.matrix_norm(matrix) + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(
            gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445
        )
    return matrix
