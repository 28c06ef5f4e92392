"""Trains and exports a steps model that reads tracks."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from foreact.core.errors import DataError, SettingError, suggest
from foreact.core.model_folder import Part, PartRecord
from foreact.data.dataset import Dataset
from foreact.data.splits import Split
from foreact.learning.export import export_graph, load_weights
from foreact.learning.loop import fit
from foreact.learning.task import Run
from foreact.steps.per_track.config import IntentConfig, IntentNames
from foreact.steps.per_track.labels import names_of, track_sequences
from foreact.steps.per_track.network import IntentNetwork
from foreact.steps.per_track.task import IntentTask


def train_intent(
    data: Sequence[tuple[Dataset, Split]],
    config: IntentConfig,
    run: Run,
    folder: Path,
    start: Part | None = None,
) -> PartRecord:
    """Write the graph into `folder`. Of `start`, the layers under the heads are kept."""
    train, val = ([s for pair in data for s in track_sequences(*pair, p)] for p in ("train", "val"))
    if not any(len(sequence.segments) for sequence in train):
        path = data[0][0].root / "segments.csv"
        raise DataError(f"{path}: no training track has a step. Label some, or change --split.")
    names = names_of(train, config.goals.levels)
    if config.others_goal not in (None, *(goals := names.goals.get("goal", ()))):
        hint = suggest(str(config.others_goal), goals)
        raise SettingError(f"Setting others_goal: no segment has that goal. {hint}")
    torch.manual_seed(run.seed)
    network = IntentNetwork(config, names)
    if start:
        earlier = IntentNetwork(start.config(IntentConfig), start.facts(IntentNames))
        load_weights(earlier, start.model.read("intent.onnx"))
        network.reader.load_state_dict(earlier.reader.state_dict())
    task = IntentTask(network, config, names, train, val)
    history = fit(task, run)
    boxes, context, *_ = task.batch(0, np.random.default_rng(0))
    examples = [[boxes[:count], context[:count]] for count in (2, 3)]
    inputs = {"boxes": [0], "context": [0]}
    export_graph(network, folder / "intent.onnx", inputs, examples, halve=True)
    record = history.record("track-intent", config, "likelihood of the next step (%)")
    return record.model_copy(update={"classes": list(names.actions), "facts": names.model_dump()})
