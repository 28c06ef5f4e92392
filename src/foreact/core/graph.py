"""One ONNX graph, ready to run."""

import os
from typing import Any

import onnxruntime as ort
from numpy.typing import NDArray

from foreact.core.errors import SettingError

_CUDA = "CUDAExecutionProvider"
MAX_THREADS = 4  # small graphs gain nothing from more


class Graph:
    """Holds no state between calls, so streams and threads can share one."""

    def __init__(self, data: bytes, device: str | None = None, *, small: bool = False) -> None:
        """A `small` graph runs on the calling thread: waking others costs more than it saves."""
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1 if small else thread_count()
        options.log_severity_level = 3
        options.add_session_config_entry("session.set_denormal_as_zero", "1")
        # Between calls the cores belong to decoding, encoding and the other graphs.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = ort.InferenceSession(data, options, _providers(device, small))
        self._inputs = [entry.name for entry in self._session.get_inputs()]

    def __call__(self, *inputs: NDArray[Any]) -> list[NDArray[Any]]:
        feed = dict(zip(self._inputs, inputs, strict=True))
        return self._session.run(None, feed)  # type: ignore[no-any-return]


def thread_count() -> int:
    """`OMP_NUM_THREADS` if it is set, as for PyTorch; else this process's cores, up to a cap."""
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdigit():
        return max(1, int(asked))
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MAX_THREADS)


def check_device(device: str | None) -> None:
    if device not in (None, "cpu", "cuda"):
        raise SettingError(f"Unknown device {device!r}. Choose cpu or cuda.")


def _providers(device: str | None, small: bool) -> list[str]:
    check_device(device)
    has_cuda = _CUDA in ort.get_available_providers()
    if device == "cuda" and not has_cuda:
        raise SettingError(
            "This ONNX Runtime has no CUDA support. Install onnxruntime-gpu, or use --device cpu."
        )
    on_cuda = has_cuda and device != "cpu" and not small
    return [_CUDA] * on_cuda + ["CPUExecutionProvider"]
