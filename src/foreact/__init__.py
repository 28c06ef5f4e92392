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
    from foreact.core.results import Actor, Event, Result
    from foreact.core.scene import Line
    from foreact.core.zone import Zone
    from foreact.data.dataset import Dataset
    from foreact.jobs.evaluate import evaluate
    from foreact.jobs.extract import extract
    from foreact.jobs.import_ import import_labels
    from foreact.jobs.info import info
    from foreact.jobs.review import review
    from foreact.jobs.run import predict, run
    from foreact.jobs.summary import summary
    from foreact.jobs.train import train
    from foreact.jobs.watch import watch
    from foreact.report.overlay import Overlay
    from foreact.stream import Stream

# Imported on first use, so that `foreact --help` loads no numerical library.
_HOMES = {
    "Actor": "core.results",
    "Dataset": "data.dataset",
    "Detections": "core.detections",
    "Event": "core.results",
    "ForeactError": "core.errors",
    "Line": "core.scene",
    "Model": "core.model_folder",
    "Overlay": "report.overlay",
    "Result": "core.results",
    "Stream": "stream",
    "Zone": "core.zone",
    "evaluate": "jobs.evaluate",
    "extract": "jobs.extract",
    "import_labels": "jobs.import_",
    "info": "jobs.info",
    "load_model": "core.model_folder",
    "predict": "jobs.run",
    "review": "jobs.review",
    "run": "jobs.run",
    "summary": "jobs.summary",
    "train": "jobs.train",
    "watch": "jobs.watch",
}
__all__ = [
    "Actor",
    "Dataset",
    "Detections",
    "Event",
    "ForeactError",
    "Line",
    "Model",
    "Overlay",
    "Result",
    "Stream",
    "Zone",
    "evaluate",
    "extract",
    "import_labels",
    "info",
    "load_model",
    "predict",
    "review",
    "run",
    "summary",
    "train",
    "watch",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'foreact' has no attribute {name!r}")
    return getattr(importlib.import_module(f"foreact.{_HOMES[name]}"), name)
