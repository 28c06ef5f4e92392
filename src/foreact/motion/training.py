"""Trains and exports the forecaster."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from foreact.core.errors import DataError
from foreact.core.model_folder import Part, PartRecord
from foreact.data.dataset import Dataset
from foreact.data.splits import Split
from foreact.learning.export import export_graph, load_weights
from foreact.learning.loop import fit
from foreact.learning.task import Run
from foreact.motion.config import MotionConfig
from foreact.motion.network import MotionNetwork
from foreact.motion.samples import LEAST_FUTURE_S, Batch
from foreact.motion.task import MotionTask
from foreact.tracking.labelled import LabelledTrack, labelled_tracks


def train_forecaster(
    data: Sequence[tuple[Dataset, Split]],
    config: MotionConfig,
    run: Run,
    folder: Path,
    start: Part | None = None,
) -> PartRecord:
    """Write the forecaster's graph into `folder`. `start` is a trained one to go on from."""
    train, val = ([usable_tracks(*pair, part) for pair in data] for part in ("train", "val"))
    for (dataset, _), tracks in zip(data, train, strict=True):
        if not tracks:
            raise DataError(
                f"{dataset.root / 'boxes.csv'}: no training track lasts {LEAST_FUTURE_S:g} s. "
                "Fill in the track column, so that each person can be followed."
            )
    torch.manual_seed(run.seed)
    network = MotionNetwork(config)
    if start:
        load_weights(network, start.model.read("forecaster.onnx"))
    task = MotionTask(network, config, train, val)
    history = fit(task, run)
    task.calibrate()
    export_forecaster(network, task.batch(0, np.random.default_rng(0)), folder)
    return history.record("forecaster", config, "gain over holding still (%)")


def export_forecaster(network: MotionNetwork, batch: Batch, folder: Path) -> None:
    export_graph(
        network,
        folder / "forecaster.onnx",
        {"boxes": [0], "context": [0], "ahead_s": [0, 1]},
        [[batch.boxes[:n], batch.context[:n], batch.ahead_s[:n, n:]] for n in (2, 3)],
        halve=True,
    )


def usable_tracks(dataset: Dataset, split: Split, part: str) -> list[LabelledTrack]:
    pieces = (p for track in labelled_tracks(dataset, split, part) for p in track.unbroken())
    return [piece for piece in pieces if np.ptp(piece.times_s) > LEAST_FUTURE_S + 1e-6]
