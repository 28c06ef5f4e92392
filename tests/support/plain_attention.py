"""TempAgg's non-local block as the paper writes it: to check and time the fast one against."""

import math
from types import MethodType

from foreact.steps.tempagg.attention import NonLocal


def plain_formula(block, x, y):
    query, key, value = (
        layer.weight @ snippets + layer.bias[:, None]
        for layer, snippets in ((block.query, x), (block.key, y), (block.value, y))
    )
    attended = (query @ key.mT / math.sqrt(query.shape[1])).softmax(-1) @ value
    return x + block.dropout(
        block.out.weight @ block.norm(attended).relu() + block.out.bias[:, None]
    )


def use_plain_formula(network):
    for block in network.modules():
        if isinstance(block, NonLocal):
            block.forward = MethodType(plain_formula, block)
    return network
