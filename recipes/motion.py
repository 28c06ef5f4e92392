"""Trains the shipped forecaster: `python -m recipes.motion DATA JAAD OUT`.

DATA holds `jhmdb` and `ucf24`, and JAAD is the data set that `foreact import` made of JAAD.

One network that is fitted to every kind of camera forecasts worse from a car than one that knows
only cars. So there are both, and a gate that tells from a track's history which kind it is.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import torch
from torch import Tensor, nn

import foreact
from foreact.cli.progress import Bars
from foreact.data.metadata import DatasetMetadata, VideoMetadata
from foreact.evaluation.summary import headline
from foreact.learning.export import load_weights
from foreact.motion.config import MotionConfig
from foreact.motion.network import MotionNetwork
from foreact.motion.samples import Sampler
from foreact.motion.training import export_forecaster, usable_tracks
from foreact.tracking.network import mirrored
from recipes.walkers import write_walkers

# In a stream nearly every history is whole and comes from a detector.
SETTINGS = {"noisy_share": 0.65, "slow_share": 0.5, "whole_share": 0.6, "brief_share": 0}
# Far people, and those about to leave the picture, matter more here than on a benchmark.
SETTINGS |= {"favour_large": 0.5, "favour_lasting": 2}
# Four data sets take longer to learn than one, and overfit less. Chosen on their validation parts.
SETTINGS |= {"steps": 10_000, "weight_decay": 0.1, "refilmed_share": 0.25}
GATE_SETTINGS = {"refilmed_share": 0, "noisy_share": 0.5, "slow_share": 0.3, "whole_share": 0.5}
GATE_SETTINGS |= {"brief_share": 0.3, "favour_lasting": 2}
GATE_SAMPLES, GATE_STEPS = 20_000, 1500


class Experts(MotionNetwork):
    """The general network keeps its weights' names, so that `--from motion` starts from it."""

    def __init__(self, general: foreact.Model, driving: foreact.Model) -> None:
        config = MotionConfig()
        super().__init__(config)
        load_weights(self, general.read("forecaster.onnx"))
        self.driving = MotionNetwork(config)
        load_weights(self.driving, driving.read("forecaster.onnx"))
        self.gate = nn.Sequential(nn.Linear(2 * config.width, 32), nn.GELU(), nn.Linear(32, 1))

    def forward(self, boxes: Tensor, context: Tensor, ahead_s: Tensor) -> tuple[Tensor, Tensor]:
        share = self.gate(self.readings(boxes, context)).sigmoid()[:, None]
        answers = super().forward(boxes, context, ahead_s), self.driving(boxes, context, ahead_s)
        futures, spreads = (
            ours + share * (theirs - ours) for ours, theirs in zip(*answers, strict=True)
        )
        return futures, spreads

    def readings(self, boxes: Tensor, context: Tensor) -> Tensor:
        both = torch.cat([boxes, mirrored(boxes, context)]), torch.cat([context, context])
        hidden = torch.cat([net.reader(*both).hidden for net in (self, self.driving)], 1)
        return hidden.reshape(2, -1, hidden.shape[1]).mean(0)


def join(general: foreact.Model, driving: foreact.Model, datasets: list[Path], out: Path) -> None:
    """Teach the gate to tell the first data set's training tracks, a car's, from the others'.

    Fitting it to the forecast error instead would favour whichever network has memorised more.
    """
    torch.manual_seed(0)
    network, rng = Experts(general, driving).eval(), np.random.default_rng(0)
    car, *others = (usable_tracks(d, d.split(), "train") for d in map(foreact.Dataset, datasets))
    config = MotionConfig().changed(GATE_SETTINGS)
    batches = [Sampler(tracks, config).batch(GATE_SAMPLES, rng) for tracks in (others, [car])]
    with torch.no_grad():
        readings = torch.cat([network.readings(batch.boxes, batch.context) for batch in batches])
    optimizer = torch.optim.AdamW(network.gate.parameters(), 2e-3, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, GATE_STEPS)
    for rows in torch.randint(len(readings), (GATE_STEPS, 512)):
        logits, from_car = network.gate(readings[rows])[:, 0], (rows >= GATE_SAMPLES).float()
        optimizer.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(logits, from_car).backward()
        optimizer.step()
        schedule.step()
    shutil.copytree(general.folder, out)
    export_forecaster(network, batches[0], out)
    general.manifest.model_copy(update={"inherited": driving.manifest.data}).save(out)


def train_driving(jaad: Path, scratch: Path) -> foreact.Model:
    """The preset as it is. It was tuned by cross-validation, so the val videos can train too."""
    splits = shutil.copytree(jaad, scratch / "jaad") / "splits.csv"
    pl.read_csv(splits).select("video", pl.col("default").replace("val", "train")).write_csv(splits)
    out, settings = scratch / "driving", {"val_share": 0}
    return foreact.train(
        splits.parent, preset="motion", out=out, settings=settings, progress=Bars()
    )


def add_scores(model: foreact.Model, datasets: list[Path]) -> None:
    for dataset in datasets:
        scores = foreact.evaluate(dataset, model)
        print(dataset.name, scores)
        model.manifest.scores |= {
            f"{dataset.name} {name}": round(value, 1) for name, value in headline(scores).items()
        }
    model.manifest.save(model.folder)


def ucf_tracks(source: Path, folder: Path) -> Path:
    """All of UCF101-24's tubes, as a data set without videos."""
    folder.mkdir()
    boxes = pl.read_csv(source / "boxes_all.csv.gz").rename({"tube": "track"})
    boxes.filter(pl.col("x2") > pl.col("x1"), pl.col("y2") > pl.col("y1")).write_csv(
        folder / "boxes.csv"
    )
    pl.read_csv(source / "videos.csv").select("video", "split1").write_csv(folder / "splits.csv")
    DatasetMetadata(every_video=VideoMetadata(rate=25, size=(320, 240))).save(folder)
    return folder


def main(data: Path, jaad: Path, out: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        ucf = ucf_tracks(data / "ucf24", Path(scratch, "ucf24"))
        walkers = write_walkers(Path(scratch, "walkers"), 1500)
        # The first split of each: default, split1, split1, and a seeded one.
        datasets = [jaad, ucf, data / "jhmdb", walkers]
        general = foreact.train(
            *datasets,
            preset="motion",
            out=Path(scratch, "general"),
            settings=SETTINGS,
            progress=Bars(),
        )
        join(general, train_driving(jaad, Path(scratch)), datasets, out)
        add_scores(foreact.load_model(out), datasets[:3])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
