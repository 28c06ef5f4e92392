"""Chooses the device and the precision, and keeps CPU training off its slow paths."""

import ctypes
import platform
from functools import partial

import torch
from accelerate import Accelerator
from torch import Tensor, nn

from foreact.core.errors import SettingError
from foreact.core.graph import check_device

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from glibc's malloc.h


def accelerator_for(device: str | None) -> Accelerator:
    check_device(device)
    if device == "cuda" and not torch.cuda.is_available():
        raise SettingError("PyTorch finds no CUDA device. Install a driver, or use --device cpu.")
    # Without cpu=True, processes under torchrun would silently train separate copies.
    return Accelerator(cpu=device == "cpu" or not torch.cuda.is_available())


def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def tune_cpu() -> None:
    torch.set_flush_denormal(True)  # dead channels of pretrained trunks hold subnormal weights
    # Stops glibc from returning each large tensor to the kernel, only to fault it in again.
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def run_slow_layers_in_float32(network: nn.Module) -> None:
    """oneDNN has no fast bfloat16 gradient for strided or wide depthwise convolutions."""

    def forward(layer: nn.Conv2d, inputs: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            return type(layer).forward(layer, inputs.float()).to(inputs.dtype)

    for layer in network.modules():
        if not isinstance(layer, nn.Conv2d) or layer.groups == 1:
            continue
        if layer.stride != (1, 1) or layer.kernel_size != (3, 3):
            layer.forward = partial(forward, layer)  # type: ignore[method-assign]
