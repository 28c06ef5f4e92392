"""Reads MoveNet SinglePose Lightning's 8-bit weights into our pose network. Needs `recipes`.

The file is `movenet_single_pose_lightning_ptq.tflite` of github.com/google-coral/test_data.
"""

from pathlib import Path

import torch
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from torch import Tensor, nn

from foreact.pose.network import Conv, PoseNetwork


def from_movenet(path: Path) -> PoseNetwork:
    reader = Interpreter(
        str(path), experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    )
    reader.allocate_tensors()
    details = {tensor["index"]: tensor for tensor in reader.get_tensor_details()}

    def real(index: int) -> Tensor:
        stored = torch.from_numpy(reader.get_tensor(index)).float()
        scaling = details[index]["quantization_parameters"]
        shape = [-1 if axis == scaling["quantized_dimension"] else 1 for axis in range(stored.ndim)]
        return stored * torch.from_numpy(scaling["scales"]).reshape(shape)

    network = PoseNetwork()
    sides, stages = network.sides, network.stages
    # In the file's order. We leave out its heads for the centre and for joints seen from there.
    ours = [network.stem, stages[0], sides[2], stages[1], sides[1], stages[2], sides[0], stages[3]]
    ours += [network.top, network.merges, None, network.heat, network.offsets, None]
    layers = [layer for part in ours for layer in (_convolutions(part) if part else [None] * 3)]
    theirs = [op for op in reader._get_ops_details() if op["op_name"].endswith("CONV_2D")]
    for layer, op in zip(layers, theirs, strict=True):
        weight, bias = real(op["inputs"][1]), real(op["inputs"][2])
        if layer is network.offsets[-1]:  # theirs are y, x
            swapped = torch.arange(len(bias)) ^ 1
            weight, bias = weight[swapped], bias[swapped]
        if layer is not None:
            order = (3, 0, 1, 2) if layer.groups > 1 else (0, 3, 1, 2)
            layer.assign(weight.permute(order), bias)
    return network


def _convolutions(part: nn.Module) -> list[Conv]:
    return [layer for layer in part.modules() if isinstance(layer, Conv)]
