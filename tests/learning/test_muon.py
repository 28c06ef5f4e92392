import copy

import pytest
import torch

from foreact.core.settings import Schedule
from foreact.learning.muon import Muon, orthogonal


@pytest.mark.parametrize("shape", [(8, 30), (30, 8)])
def test_an_update_keeps_its_directions_and_evens_out_their_sizes(shape):
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)

    even = left.T @ orthogonal(left * torch.logspace(0, -2, 8) @ right) @ right.T

    assert torch.allclose(even, even.diag().diag(), atol=1e-3)
    assert 0.6 < even.diag().min() < even.diag().max() < 1.25


def test_a_restored_optimizer_takes_the_same_steps():
    torch.manual_seed(0)
    inputs, first = torch.randn(16, 4), torch.nn.Linear(4, 3)

    def optimizer_of(layer):
        return Muon(layer, layer, Schedule(steps=1, batch=1, learning_rate=0.05))

    def train(layer, optimizer):
        for _ in range(10):
            (loss := layer(inputs).square().mean()).backward()
            optimizer.step()
            optimizer.zero_grad()
        return loss.item()

    early = train(first, optimizer := optimizer_of(first))
    restored = optimizer_of(second := copy.deepcopy(first))
    restored.load_state_dict(copy.deepcopy(optimizer.state_dict()))

    assert train(second, restored) == train(first, optimizer) < early
