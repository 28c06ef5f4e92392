"""Trains and exports the compact detector."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn

from foreact.core.model_folder import Part, PartRecord
from foreact.data.dataset import Dataset
from foreact.data.footage import load_footage
from foreact.data.splits import Split
from foreact.detection.compact.config import STRIDE, DetectorConfig
from foreact.detection.compact.network import KEPT_CHANNELS, DetectorNetwork, Finder
from foreact.detection.compact.samples import Pool
from foreact.detection.compact.task import DetectorTask
from foreact.learning.export import export_graph, load_weights
from foreact.learning.loop import fit
from foreact.learning.task import Run

GRAPHS = ("finder.onnx", "mover.onnx")


def train_detector(
    data: Sequence[tuple[Dataset, Split]],
    config: DetectorConfig,
    run: Run,
    folder: Path,
    start: Part | None = None,
) -> PartRecord:
    """Write the detector's graphs into `folder`. `start` is a trained detector to go on from."""
    torch.manual_seed(run.seed)
    network = DetectorNetwork(config.changed({"pretrained": False}) if start else config)
    if start:
        load_weights(_OnePicture(network.finder), start.model.read("finder.onnx"))
        load_weights(network.mover, start.model.read("mover.onnx"))
    if config.pretrained:
        network.freeze(network.finder.trunk, 3, config.canvas, config.frozen_stride)
    # Action data sets often box only the actor. Beside a data set of plain people, which teaches
    # what is not a person, their other people need not be taken for background.
    taught_elsewhere = any(not dataset.actions for dataset, _ in data)

    def pool(dataset: Dataset, split: Split, part: str) -> Pool:
        footage = load_footage(
            dataset, getattr(split, part), config.max_side, run.progress, partial(split.span, part)
        )
        return Pool(footage, bool(dataset.actions), not (dataset.actions and taught_elsewhere))

    train = [pool(dataset, split, "train") for dataset, split in data]
    val = [pool(dataset, split, "val") for dataset, split in data]
    history = fit(DetectorTask(network, config, train, val), run)
    export_detector(network, folder)
    return history.record("compact-detector", config, "ap@0.5")


def export_detector(network: DetectorNetwork, folder: Path) -> None:
    shapes = [(96, 128), (160, 64)]
    images = [[torch.randint(256, (*shape, 3), dtype=torch.uint8)] for shape in shapes]
    export_graph(
        _OnePicture(network.finder), folder / "finder.onnx", {"image": [0, 1]}, images, halve=True
    )
    pairs = [
        [
            *torch.randn(2, 1, KEPT_CHANNELS, height // STRIDE, width // STRIDE),
            30 * torch.rand(1, people, 4) + torch.tensor([0, 0, 32, 32]),
            torch.tensor([0.05]),
        ]
        for people, (height, width) in enumerate(shapes, 2)
    ]
    inputs = {"kept": [2, 3], "earlier": [2, 3], "boxes": [1], "gap_s": []}
    export_graph(network.mover, folder / "mover.onnx", inputs, pairs)


class _OnePicture(nn.Module):
    def __init__(self, finder: Finder) -> None:
        super().__init__()
        self.finder = finder

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        found = self.finder(image[None])
        return found.logits[0].sigmoid(), found.boxes[0], found.kept
