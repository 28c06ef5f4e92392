"""Trains and exports TempAgg."""

from pathlib import Path

import numpy as np

from foreact.core.model_folder import PartRecord
from foreact.learning.export import export_graph
from foreact.learning.loop import fit
from foreact.learning.task import Run
from foreact.steps.tempagg.config import TempAggConfig
from foreact.steps.tempagg.network import Summed
from foreact.steps.tempagg.task import TempAggTask
from foreact.steps.timeline import Corpus


def train_tempagg(corpus: Corpus, config: TempAggConfig, run: Run, folder: Path) -> PartRecord:
    task = TempAggTask(corpus, config, run.seed)
    history = fit(task, run)
    snippets = task.batch(0, np.random.default_rng(0)).snippets
    examples = [[snippets[:1]], [snippets[-1:]]]
    export_graph(Summed(task.network), folder / "anticipator.onnx", {"snippets": []}, examples)
    return history.record("tempagg", config, "recall@5")
