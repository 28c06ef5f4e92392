"""Workers on Ray: a private one on this machine, or a cluster that is already running."""

import logging
import os
import signal
import socket
import threading
from collections.abc import Iterator, MutableMapping
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager
from typing import Any, override

import ray
from ray import exceptions
from ray._private import node, ray_constants

from foreact.core.cores import core_count
from foreact.core.errors import ForeactError, SettingError
from foreact.core.graph import wants_cuda
from foreact.core.signals import uninterrupted
from foreact.jobs.parallel.worker import Outcome, Payload, run_work

LOCAL = "local"
JOIN_S = 10.0
STOP_S = 60.0  # for an interrupted task to close its files
MOST_AT_ONCE = 1024  # Ray queues those that find no free core, and may grow the cluster for them
_STORE_BYTES = 256 * 2**20  # videos and results go by disk, so Ray's shared memory can be small
_SILENT: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}


class Cluster:
    deaths: tuple[type[Exception], ...] = (
        exceptions.WorkerCrashedError,
        exceptions.NodeDiedError,
        exceptions.LocalRayletDiedError,
        exceptions.OutOfMemoryError,
        exceptions.ObjectLostError,
    )

    def __init__(
        self, payload: Payload, address: str, size: int | None, device: str | None
    ) -> None:
        self.size = size or MOST_AT_ONCE
        self._tasks: dict[int, Any] = {}
        with ExitStack() as stack:
            if not ray.is_initialized():  # a caller's own connection is used, and left open
                stack.enter_context(connected(address, size))
            gpus = int(device == "cuda" or (wants_cuda(device) and _has_gpus()))
            if gpus and not _has_gpus():
                raise SettingError(f"The cluster {address} has no GPU. Use --device cpu.")
            self._remote = ray.remote(num_cpus=1, num_gpus=gpus, max_retries=0, max_calls=0)(
                run_work
            )
            self._payload = ray.put(payload)
            self._connection = stack.pop_all()

    def submit(self, slot: int, key: object) -> Future[Outcome]:
        self._tasks[slot] = self._remote.remote(self._payload, key)
        future: Future[Outcome] = self._tasks[slot].future()
        return future

    def close(self) -> None:
        with uninterrupted(), self._connection:
            for task in self._tasks.values():
                ray.cancel(task)  # raises KeyboardInterrupt in it
            wait([task.future() for task in self._tasks.values()], STOP_S)
            for task in self._tasks.values():
                ray.cancel(task, force=True)


def _has_gpus() -> bool:
    return bool(ray.cluster_resources().get("GPU"))


@contextmanager
def connected(address: str, workers: int | None) -> Iterator[None]:
    """Joins the cluster at `address`, or starts a local Ray that nothing outside can reach."""
    with ExitStack() as stack:
        stack.enter_context(_overriding(os.environ, "RAY_USAGE_STATS_ENABLED", "0"))
        # Under `uv run`, Ray would copy the current folder to each worker and install it there.
        stack.enter_context(
            _overriding(vars(ray_constants), "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False)
        )
        if address.rpartition(":")[0] in ("127.0.0.1", "localhost") or address == LOCAL:
            stack.enter_context(_on_loopback())
        on_sigterm = signal.getsignal(signal.SIGTERM)
        stack.callback(ray.shutdown)
        if address == LOCAL:
            _start(workers or core_count())
        else:
            _join(address)
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_sigterm)  # `ray.init` replaces it
        yield


@contextmanager
def _on_loopback() -> Iterator[None]:
    """Ray's one-machine mode, the default on macOS. Without it, Ray listens on every interface."""
    with (
        _overriding(os.environ, ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR, "0"),
        _overriding(vars(ray_constants), "ENABLE_RAY_CLUSTER", False),  # read from it on import
    ):
        yield


@contextmanager
def _overriding(settings: MutableMapping[str, Any], name: str, value: object) -> Iterator[None]:
    before = {name: settings[name]} if name in settings else {}
    settings[name] = value
    try:
        yield
    finally:
        del settings[name]
        settings.update(before)


class _NodeWithoutApiServer(node.Node):
    """That server asks the clouds' metadata addresses where it is, even with the dashboard and
    usage statistics off. Ray has no option to leave it out, and tasks do not need it."""

    @override
    def start_api_server(self, **_: object) -> None:
        pass


def _start(workers: int) -> None:
    with _overriding(vars(node), "Node", _NodeWithoutApiServer):
        try:
            ray.init(LOCAL, num_cpus=workers, object_store_memory=_STORE_BYTES, **_SILENT)
        except Exception as error:  # it raises the base class itself
            raise ForeactError(
                f"The local Ray did not start ({str(error).strip()}). "
                "Try again, or leave out --cluster: the cores are used without Ray too."
            ) from None


def _join(address: str) -> None:
    host, _, port = address.rpartition(":")
    try:
        if address != "auto":  # Ray itself would go on trying for minutes
            socket.create_connection((host.strip("[]"), int(port)), JOIN_S).close()
        ray.init(address, **_SILENT)
    except (OSError, ValueError, RuntimeError, exceptions.RayError) as error:
        raise SettingError(
            f"--cluster {address}: cannot join it ({str(error).strip()}). "
            "Check that it is running, at the address that `ray start --head` printed."
        ) from None
