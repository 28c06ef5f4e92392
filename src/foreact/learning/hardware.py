"""Chooses the device and the precision, and keeps CPU training off its slow paths."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, cast

import torch
from torch import Tensor, nn

from foreact.core.errors import SettingError
from foreact.core.graph import check_device

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from glibc's malloc.h


def device_for(asked: str | None) -> torch.device:
    """Under `torchrun`, each process has a GPU of its own."""
    check_device(asked)
    if asked == "cuda" and not torch.cuda.is_available():
        raise SettingError("PyTorch finds no CUDA device. Install a driver, or use --device cpu.")
    if asked == "cpu" or not torch.cuda.is_available():
        return torch.device("cpu")
    processes, gpus = int(os.environ.get("LOCAL_WORLD_SIZE", 1)), torch.cuda.device_count()
    if processes > gpus:
        raise SettingError(
            f"{processes} processes for {gpus} GPUs. Lower --nproc-per-node, or use --device cpu."
        )
    return torch.device("cuda", int(os.environ.get("LOCAL_RANK", torch.cuda.current_device())))


def send_to_device[T](batch: T, device: torch.device) -> T:
    """`batch` is a tensor, or lists and named tuples that hold some."""
    sent: Any = batch
    if isinstance(batch, Tensor):
        sent = batch.to(device)
    elif isinstance(batch, list | tuple):
        make = getattr(batch, "_make", type(batch))
        sent = make(send_to_device(part, device) for part in batch)
    return cast(T, sent)


def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@contextmanager
def tuned_cpu() -> Iterator[None]:
    # Stops glibc from returning each large tensor to the kernel, only to fault it in again.
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
    torch.set_flush_denormal(True)  # dead channels of pretrained trunks hold subnormal weights
    try:
        yield
    finally:
        torch.set_flush_denormal(False)  # it changes the caller's own arithmetic too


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
