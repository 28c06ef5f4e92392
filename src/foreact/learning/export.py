"""Writes a network as an ONNX graph that is checked against PyTorch, and reads its weights back."""

import io
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from foreact.core.errors import TrainingError
from foreact.core.graph import Graph

TOLERANCE = 2e-3  # of an output's largest value
MIN_HALVED_SIZE = 4096
NEGLIGIBLE = 1e-15  # dead channels hold smaller weights, whose products are subnormal and slow


def export_graph(
    network: nn.Module,
    path: Path,
    inputs: Mapping[str, Sequence[int]],
    examples: Sequence[Sequence[Tensor]],
    *,
    halve: bool = False,
    unordered: bool = False,
) -> None:
    """Trace `network` on the first example, and check the graph on all of them.

    `inputs` gives each input's name and the axes that may vary; the examples should differ in
    those. Weights keep their names and are not folded, so that `load_weights` can read them.
    `halve` rounds the network's large weights to 16 bits and stores them so; it computes in 32.
    `unordered` lets each output's rows come in any order: detectors rank near ties differently.
    """
    for weight in network.state_dict().values():
        if weight.is_floating_point():
            weight.masked_fill_(weight.abs() < NEGLIGIBLE, 0)
        if halve and _fits_half(weight.numpy()):
            weight.copy_(weight.half())
    file = io.BytesIO()
    free = {name: {axis: f"{name}{axis}" for axis in axes} for name, axes in inputs.items() if axes}
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        # Tracing takes a twentieth of the time of torch.export, and its graphs run faster.
        torch.onnx.export(
            network.eval(),
            tuple(examples[0]),
            file,  # type: ignore[arg-type]
            input_names=list(inputs),
            dynamic_axes=free,
            do_constant_folding=False,
            opset_version=20,
            dynamo=False,
        )
    data = _with_halved_weights(file.getvalue()) if halve else file.getvalue()
    check_graph(Graph(data, "cpu"), network, examples, path.name, unordered)
    path.write_bytes(data)


def _fits_half(weight: NDArray[Any]) -> bool:
    large = weight.dtype == np.float32 and weight.ndim > 1 and weight.size >= MIN_HALVED_SIZE
    return bool(large and np.abs(weight).max() < np.finfo(np.float16).max)


def _with_halved_weights(data: bytes) -> bytes:
    model = onnx.load_from_string(data)
    for entry in model.graph.initializer:
        if _fits_half(weight := onnx.numpy_helper.to_array(entry)):
            name, stored = entry.name, f"{entry.name}.half"
            entry.CopyFrom(onnx.numpy_helper.from_array(weight.astype(np.float16), stored))
            cast = onnx.helper.make_node("Cast", [stored], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast)
    return bytes(model.SerializeToString())


def check_graph(
    graph: Graph,
    network: nn.Module,
    examples: Sequence[Sequence[Tensor]],
    name: str,
    unordered: bool = False,
) -> None:
    for example in examples:
        with torch.no_grad():
            wanted = network(*example)
        got = graph(*(tensor.contiguous().numpy() for tensor in example))
        for ours, theirs in zip(got, [wanted] if torch.is_tensor(wanted) else wanted, strict=True):
            reference = theirs.numpy()
            if unordered:
                ours, reference = np.sort(ours, 0), np.sort(reference, 0)
            limit = TOLERANCE * max(1.0, float(np.abs(reference).max(initial=0)))
            if ours.shape != reference.shape or not np.allclose(ours, reference, 0, limit):
                raise TrainingError(
                    f"{name}: the exported graph disagrees with PyTorch. "
                    "Choose another trunk or encoder."
                )


def load_weights(network: nn.Module, data: bytes) -> None:
    """Fill `network` from the graph that `export_graph` made of the same architecture."""
    graph = onnx.load_from_string(data).graph
    stored = {
        entry.name: torch.tensor(onnx.numpy_helper.to_array(entry)) for entry in graph.initializer
    }
    for node in graph.node:  # equal weights are stored once, and halved ones under another name
        if node.op_type in ("Identity", "Cast") and node.input[0] in stored:
            stored[node.output[0]] = stored[node.input[0]]
    network.load_state_dict(
        {
            name: own if name.endswith("num_batches_tracked") else stored[name]
            for name, own in network.state_dict().items()
        }
    )
