"""The processes that `torchrun` starts to train one model. Without it, one process.

Each runs the whole preset, but the first always leads: the others prepare a stage only when it has,
so they find its downloads, features and caches in place. They meet inside `fit`.
"""

import gc
import logging
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import timedelta

import torch
from torch import Tensor, distributed, nn

from foreact.core.errors import TrainingError
from foreact.core.progress import log

PATIENCE = timedelta(days=7)  # the first may be extracting features; torchrun notices a death


class _Dismissed(BaseException):
    """There is nothing more to fit, so the rest of the preset is the first process's alone."""


def launch(lead: Callable[[], None], follow: Callable[[], None], device: torch.device) -> None:
    """Calls `lead` in the first process and `follow` in the others. All end when `lead` has."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or not distributed.is_torchelastic_launched():
        lead()
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
    distributed.init_process_group(
        backend, timeout=PATIENCE, device_id=device if device.type == "cuda" else None
    )
    if rank() == 0:
        lead()
        _signal(more=False)
    else:
        log.setLevel(logging.ERROR)
        with suppress(_Dismissed):
            wait_for_rank_zero()
            follow()
    # A gloo thread that is still releasing a tensor when Python exits aborts the process.
    distributed.barrier()
    gc.collect()
    distributed.destroy_process_group()


def rank() -> int:
    return distributed.get_rank() if world_size() > 1 else 0


def world_size() -> int:
    joined = distributed.is_available() and distributed.is_initialized()
    return distributed.get_world_size() if joined else 1


def release_workers() -> None:
    """The first is ready to fit, so the others may get ready."""
    if world_size() > 1 and rank() == 0:
        _signal(more=True)


def wait_for_rank_zero() -> None:
    if rank() == 0:
        return
    try:
        more = _signal(more=False)
    except RuntimeError:
        raise TrainingError("The first process has stopped. See its message.") from None
    if not more:
        raise _Dismissed


def _signal(*, more: bool) -> bool:
    flag = torch.tensor([int(more)])
    distributed.broadcast(flag, 0)
    return bool(flag)


def data_parallel(module: nn.Module) -> nn.Module:
    if world_size() == 1:
        return module
    # A setting may leave a head out of the loss, and its gradient would be awaited for ever.
    return nn.parallel.DistributedDataParallel(module, find_unused_parameters=True)


def mean(values: Tensor) -> Tensor:
    total = values.detach().float().clone()
    if world_size() > 1:
        distributed.all_reduce(total)
    return total / world_size()


def broadcast_tensors(tensors: Iterable[Tensor]) -> None:
    for tensor in tensors if world_size() > 1 else ():
        dense = tensor.contiguous()
        distributed.broadcast(dense, 0)
        tensor.copy_(dense)


def broadcast_object[T](value: T) -> T:
    values = [value]
    if world_size() > 1:
        distributed.broadcast_object_list(values, 0)
    return values[0]
