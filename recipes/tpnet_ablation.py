"""Tests the TPnet paper's claims on J-HMDB split 1, with a small trunk and one small budget.

    OMP_NUM_THREADS=1 python -m recipes.tpnet_ablation JHMDB OUT

Each run's model and scores stay in OUT, and finished runs are not repeated.
"""

import json
import shutil
import sys
import time
from collections.abc import Mapping
from functools import cache, partial
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import foreact
from benchmarks.timing import times_s
from foreact.core.model_folder import MANIFEST, DataRecord, Manifest
from foreact.core.progress import QUIET
from foreact.detection.tpnet.config import TpnetConfig
from foreact.detection.tpnet.samples import Clip, load_clips
from foreact.detection.tpnet.training import train_tpnet
from foreact.evaluation.tubes import CURVES
from foreact.evaluation.tubes.predictions import SHARES
from foreact.learning.task import Run
from foreact.report.plots import draw_lines, figure

SPLIT = "split1"
HEADLINE = [
    "frame_map@0.5",
    *(f"video_map@{iou}" for iou in (0.2, 0.5, 0.75, "0.5:0.95")),
    "accuracy",
]
BASELINES = ("hold_still", "constant_velocity")
SMALL = TpnetConfig().changed(
    {
        "trunk": "mobilenetv4_conv_small.e2400_r224_in1k",
        "side": 96,
        "width": 128,
        "augment": False,  # no run lasts one pass over the frames
        "optimizer": "adamw",
        "warmup_steps": 10,
        "validations": 4,
        "clip_norm": 10,
        "batch": 16,
        "min_score": 0.02,
        "per_class": 2,
    }
)
# One single-frame SSD for each modality, from which every run starts.
STAGE = {
    "variant": "ssd",
    "streams": "late",
    "frozen_stride": 4,
    "steps": 1100,
    "learning_rate": 1e-3,
}
BUDGET = {
    "streams": "rgb",
    "frozen_stride": 16,
    "warm_heads": True,
    "steps": 120,
    "learning_rate": 3e-4,
}
RUNS: dict[str, dict[str, object]] = {
    "451": {},
    "single frame": {"variant": "ssd"},
    "AMTnet": {"variant": "amtnet"},
    "051": {"variant": "051"},
    "053": {"variant": "053"},
    "453": {"variant": "453"},
    "453, dropping": {"variant": "453", "incomplete": "drop"},
    "451, gap 2": {"gap": 2},
    "451, gap 4": {"gap": 4},
    "451, sum": {"streams": "sum"},
    "451, concat": {"streams": "concat"},
    "451, late": {"streams": "late"},
    "451, seed 1": {"seed": 1},
}


@cache
def clips_of(dataset: foreact.Dataset) -> list[Clip]:
    return load_clips(dataset, dataset.split(SPLIT, val_share=0), "train", SMALL, QUIET)


def trained(
    dataset: foreact.Dataset,
    folder: Path,
    changes: Mapping[str, object],
    start: foreact.Model | None = None,
) -> foreact.Model:
    """As `foreact train --preset tpnet`, but all runs share one decoding of the videos."""
    if not (folder / MANIFEST).is_file():
        settings = dict(changes)
        run = Run(folder / "work", int(str(settings.pop("seed", 0))))
        run.workdir.mkdir(parents=True, exist_ok=True)
        clips, first = clips_of(dataset), start.part("detector") if start else None
        part = train_tpnet(clips, [], dataset.actions, SMALL.changed(settings), run, folder, first)
        shutil.rmtree(run.workdir)
        data = [DataRecord(name=dataset.name, split=SPLIT, train_videos=len(clips), val_videos=0)]
        Manifest(preset="tpnet", seed=run.seed, data=data, parts={"detector": part}).save(folder)
    return foreact.load_model(folder)


def difference(run: Mapping[str, Any], reference: Mapping[str, Any]) -> str:
    """In video-mAP at 0.5, with its standard error over the classes."""
    ours, theirs = (each["per_class"]["video_map@0.5"] for each in (run, reference))
    gains = [ours[name] - theirs[name] for name in ours]
    return f"{fmean(gains):+.1f} ± {stdev(gains) / len(gains) ** 0.5:.1f}"


def print_tables(scores: Mapping[str, Any]) -> None:
    """Markdown rows: the headline scores, then p-mAP as the model, still and on a straight line."""
    for name, run in scores.items():
        figures = [run[key] for key in HEADLINE] + run["curves"]["accuracy"][:1]
        print(f"| {name} |", *(f"{f:.1f} |" for f in figures), difference(run, scores["451"]), "|")
    for name, run in scores.items():
        curves = [each["curves"]["p_map"] for each in (run, *map(run["baselines"].get, BASELINES))]
        figures = [curve[0] for curve in curves] + [fmean(curve[:-1]) for curve in curves]
        print(f"| {name} |", *(f"{figure:.1f} |" for figure in figures))


def plot_curves(scores: Mapping[str, Any], path: Path) -> None:
    lines = {name: scores[name]["curves"] for name in ("451", "AMTnet", "051", "053", "453")}
    lines["451, held still"] = scores["451"]["baselines"]["hold_still"]["curves"]
    with figure((11, 3), path) as made:
        for axes, key in zip(made.subplots(1, len(CURVES)), CURVES, strict=True):
            draw_lines(axes, SHARES, {name: curves.get(key) for name, curves in lines.items()})
            axes.set(title=key, xlabel="observed, %")
        made.legend(*axes.get_legend_handles_labels(), loc="outside right center")


def print_speeds(dataset: foreact.Dataset, models: Mapping[str, foreact.Model]) -> None:
    """`Stream.step` on decoded frames. The models take turns, and each keeps its best."""
    clips = [list(dataset.open(video)) for video in dataset.split(SPLIT).test[::60]]

    def watch(model: foreact.Model) -> None:
        for frames in clips:
            stream = foreact.Stream(model)
            for frame in frames:
                stream.step(frame.image, frame.time_s)

    rounds = [[times_s(partial(watch, m), 1)[0] for m in models.values()] for _ in range(3)]
    for name, *spent_s in zip(models, *rounds, strict=True):
        print(f"{name}: {1000 * min(spent_s) / sum(map(len, clips)):.2f} ms a frame")


def main(root: str, out: str) -> None:
    dataset = foreact.Dataset(root)
    stage = trained(dataset, Path(out) / "stage", STAGE)
    models, scores = {}, {}
    for name, changes in RUNS.items():
        print(f"{time.process_time():.0f} s of CPU: {name}", file=sys.stderr)
        folder = Path(out) / name.replace(", ", "-").replace(" ", "-")
        models[name] = trained(dataset, folder, BUDGET | changes, stage)
        if not (path := folder / "scores.json").is_file():
            path.write_text(json.dumps(foreact.evaluate(root, models[name], split=SPLIT)))
        scores[name] = json.loads(path.read_text())
    print_tables(scores)
    print_speeds(dataset, models)
    plot_curves(scores, Path(out) / "curves.png")


if __name__ == "__main__":
    main(*sys.argv[1:])
