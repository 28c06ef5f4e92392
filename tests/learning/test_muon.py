import copy

import torch

from foreact.core.settings import Schedule
from foreact.learning.task import MuonAdamW


def test_a_restored_optimizer_takes_the_same_steps():
    torch.manual_seed(0)
    inputs, first = torch.randn(16, 4), torch.nn.Linear(4, 3)

    def optimizer_of(layer):
        return MuonAdamW(layer, layer, Schedule(steps=1, batch=1, learning_rate=0.05))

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


def test_no_product_is_made_in_bfloat16():
    layer = torch.nn.Linear(4, 3)
    layer(torch.ones(4)).sum().backward()
    optimizer = MuonAdamW(layer, layer, Schedule(steps=1, batch=1, learning_rate=0.05))

    with torch.profiler.profile(record_shapes=True) as profile:
        optimizer.step()

    products = [event for event in profile.events() if event.name == "aten::addmm"]
    assert {event.input_dtypes[0] for event in products} == {"float"}
