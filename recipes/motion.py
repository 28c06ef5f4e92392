"""Trains the shipped forecaster: `python -m recipes.motion DATA JAAD OUT`.

DATA holds `jhmdb` and `ucf24`, and JAAD is the data set that `foreact import` made of JAAD.
"""

import sys
import tempfile
from pathlib import Path

import polars as pl

import foreact
from foreact.cli.progress import Bars
from foreact.data.metadata import DatasetMetadata, VideoMetadata
from foreact.evaluation.summary import headline
from recipes.walkers import write_walkers

# In a stream nearly every history is whole and comes from a detector.
SETTINGS = {"noisy_share": 0.65, "slow_share": 0.5, "whole_share": 0.6, "brief_share": 0}
# Far people, and those about to leave the picture, matter more here than on a benchmark.
SETTINGS |= {"favour_large": 0.5, "favour_lasting": 2}
# Four data sets take longer to learn than one, and overfit less. Chosen on their validation parts.
SETTINGS |= {"steps": 10_000, "weight_decay": 0.1, "refilmed_share": 0.25}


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
        model = foreact.train(
            *datasets, preset="motion", out=out, settings=SETTINGS, progress=Bars()
        )
        for dataset in datasets[:3]:
            scores = foreact.evaluate(dataset, model)
            print(dataset.name, scores)
            model.manifest.scores |= {
                f"{dataset.name} {name}": round(value, 1)
                for name, value in headline(scores).items()
            }
    model.manifest.save(out)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
