"""Who is in a video, what each is doing, where each will be and what comes next."""

import importlib
import os
from typing import TYPE_CHECKING, Any

# ONNX Runtime reports usage unless this is set before its first import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

if TYPE_CHECKING:
    from foreact.core.detections import Detections
    from foreact.core.errors import ForeactError
    from foreact.core.model_folder import Model, load_model
    from foreact.core.results import Actor, Result
    from foreact.data.dataset import Dataset
    from foreact.jobs.evaluation import evaluate
    from foreact.jobs.run import predict
    from foreact.jobs.train import train
    from foreact.stream import Stream

# Imported on first use, so that `foreact --help` loads no numerical library.
_HOMES = {
    "Actor": "core.results",
    "Dataset": "data.dataset",
    "Detections": "core.detections",
    "ForeactError": "core.errors",
    "Model": "core.model_folder",
    "Result": "core.results",
    "Stream": "stream",
    "evaluate": "jobs.evaluation",
    "load_model": "core.model_folder",
    "predict": "jobs.run",
    "train": "jobs.train",
}
__all__ = [
    "Actor",
    "Dataset",
    "Detections",
    "ForeactError",
    "Model",
    "Result",
    "Stream",
    "evaluate",
    "load_model",
    "predict",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'foreact' has no attribute {name!r}")
    return getattr(importlib.import_module(f"foreact.{_HOMES[name]}"), name)
