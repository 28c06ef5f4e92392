"""Rewrites a transformer's graph to multiply in 8 bits, which CPUs do three times as fast."""

from pathlib import Path

import numpy as np
import onnx
from onnx.helper import make_node
from onnx.numpy_helper import from_array, to_array

from foreact.core.graph import QUANTISED_PRODUCT

# Not 127: without VNNI, x86 adds pairs of products in 16 bits, and larger weights would overflow.
LARGEST_WEIGHT = 63
_DOMAIN = "com.microsoft"


def quantise_linear_layers(path: Path) -> None:
    """Each output channel gets its own scale, and so does each token: a few tokens of a vision
    transformer are far larger than the rest. It needs no calibration data.
    """
    model = onnx.load(path)
    graph = model.graph
    stored = {entry.name: entry for entry in graph.initializer}
    transposed = {
        node.output[0]: stored[node.input[0]]
        for node in graph.node
        if node.op_type == "Transpose" and node.input[0] in stored
    }
    nodes = []
    for node in graph.node:
        if node.op_type == "MatMul" and (entry := transposed.get(node.input[1])):
            weight, name, tokens = to_array(entry).T, entry.name, node.input[0]
            scale = np.abs(weight).max(0) / LARGEST_WEIGHT + 1e-12
            entry.CopyFrom(from_array((weight / scale).round().astype(np.int8), name))
            graph.initializer.append(from_array(scale, f"{name}.scale"))
            size, largest, unit, product = (f"{name}.{step}" for step in range(4))
            nodes += [
                make_node("Abs", [tokens], [size]),
                make_node("ReduceMax", [size, "last_axis"], [largest]),
                make_node("Div", [tokens, largest], [unit]),
                make_node(
                    QUANTISED_PRODUCT,
                    [unit, name, f"{name}.scale"],
                    [product],
                    domain=_DOMAIN,
                ),
                make_node("Mul", [product, largest], node.output),
            ]
        elif node.output[0] not in transposed:
            nodes.append(node)
    graph.initializer.append(from_array(np.array([-1]), "last_axis"))
    del graph.node[:]
    graph.node.extend(nodes)
    model.opset_import.append(onnx.helper.make_opsetid(_DOMAIN, 1))
    onnx.save(model, path)
