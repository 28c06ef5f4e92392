"""One ONNX graph, ready to run."""

import os
import sys
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path
from typing import Any

import onnxruntime as ort
from numpy.typing import NDArray

from foreact.core.cores import thread_count
from foreact.core.errors import SettingError
from foreact.core.progress import log

_CUDA, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
QUANTISED_PRODUCT = "DynamicQuantizeMatMul"


class Graph:
    """Holds no state between calls, so streams and threads can share one."""

    def __init__(
        self, data: bytes | Path, device: str | None = None, *, small: bool = False
    ) -> None:
        """A `small` graph runs on the calling thread: waking others costs more than it saves."""
        options = ort.SessionOptions()
        options.intra_op_num_threads = 1 if small else thread_count()
        options.log_severity_level = 3
        # Between calls the cores belong to decoding, encoding and the other graphs.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        on_cuda = wants_cuda(device) and not small
        session = _cuda_session(data, options, insist=device == "cuda") if on_cuda else None
        self._session = session or ort.InferenceSession(data, options, [_CPU])
        self._inputs = [entry.name for entry in self._session.get_inputs()]

    def __call__(self, *inputs: NDArray[Any]) -> list[NDArray[Any]]:
        feed = dict(zip(self._inputs, inputs, strict=True))
        return self._session.run(None, feed)


def check_device(device: str | None) -> None:
    if device not in (None, "cpu", "cuda"):
        raise SettingError(f"Unknown device {device!r}. Choose cpu or cuda.")


def wants_cuda(device: str | None) -> bool:
    """Whether graphs are to try CUDA. Only a session shows whether there is a working GPU."""
    check_device(device)
    built_for_it = _CUDA in ort.get_available_providers()
    if device == "cuda" and not built_for_it:
        raise SettingError(
            "This ONNX Runtime has no CUDA support. Replace onnxruntime with onnxruntime-gpu, "
            "or use --device cpu."
        )
    return built_for_it and device != "cpu"


def _cuda_session(data: bytes | Path, options: ort.SessionOptions, *, insist: bool) -> Any:
    """None if CUDA does not start. ONNX Runtime itself would move to the CPU without an error."""
    _load_cuda()
    # The default search times every algorithm again for each new number of people.
    settings = {"cudnn_conv_algo_search": "HEURISTIC"}
    settings["device_id"] = os.environ.get("LOCAL_RANK", "0")  # torchrun: a GPU for each process
    providers, data = [(_CUDA, settings), _CPU], dequantised(data)
    try:
        session = ort.InferenceSession(data, options, providers, enable_fallback=False)
        if _CUDA in session.get_providers():
            return session
        cause = "its libraries did not load"
    except Exception as error:  # its errors share no other base
        cause = str(error).strip()
    if insist:
        raise SettingError(f"CUDA does not start ({cause}). Check the driver, or use --device cpu.")
    _warn_once("CUDA does not start, so the CPU is used. --device cuda shows the cause.")
    return None


def dequantised(data: bytes | Path) -> bytes | Path:
    """The graph with its 8-bit products in 32 bits. CUDA has no kernel for the former, so each
    layer's tokens would travel to the CPU and back.
    """
    content = data.read_bytes() if isinstance(data, Path) else data
    if QUANTISED_PRODUCT.encode() not in content:
        return data
    try:
        import onnx
    except ImportError:
        _warn_once("8-bit encoders run partly on the CPU. To keep them on CUDA: pip install onnx")
        return data
    model = onnx.load_from_string(content)
    stored = {entry.name: entry for entry in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type == QUANTISED_PRODUCT:
            weight, scale = (onnx.numpy_helper.to_array(stored[name]) for name in node.input[1:])
            name = node.input[1]
            stored[name].CopyFrom(onnx.numpy_helper.from_array(weight * scale, name))
            node.op_type, node.domain = "MatMul", ""
            del node.input[2:]
    return bytes(model.SerializeToString())


@cache
def _load_cuda() -> None:
    """Finds CUDA and cuDNN where pip put them."""
    with redirect_stdout(sys.stderr):  # standard output may be carrying results
        ort.preload_dlls()


_warn_once = cache(log.warning)
