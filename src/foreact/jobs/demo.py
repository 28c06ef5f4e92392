"""A first try that needs no data: draw a synthetic procedure, train on it, watch a new video."""

from pathlib import Path
from typing import Any

import numpy as np

from foreact.core.errors import require_extra
from foreact.core.progress import QUIET, Progress
from foreact.core.writing import check_unused, writing_in
from foreact.data.csv_text import write_csv
from foreact.data.synthetic_procedure import DRINKS, draw_video, plan
from foreact.jobs.evaluate import evaluate
from foreact.jobs.run import run
from foreact.jobs.train import train

PARTS = ("train",) * 5 + ("val", "test", "test")  # one video of each drink for each
LEFT_OUT = "sugar"


def demo(out: Path, *, progress: Progress = QUIET) -> dict[str, Any]:
    """Fill `out` with `data`, `model`, `new.mp4` and its `run`, and `skipped.mp4` and its
    `run-skipped`. Returns the test videos' scores.
    """
    require_extra("train", "The demo", "torch", "timm", "onnx", "safetensors")
    rng = np.random.default_rng(0)
    with writing_in(out):
        check_unused(out)
        draw_dataset(out / "data", rng, progress)
        draw_video(out / "new.mp4", plan("coffee", rng), rng)
        draw_video(out / "skipped.mp4", plan("coffee", rng, without=LEFT_OUT), rng)
        model = train(out / "data", preset="steps-compact", out=out / "model", progress=progress)
        scores = evaluate(out / "data", model, progress=progress)
        run(out / "new.mp4", model=model, out=out / "run", progress=progress)
        run(out / "skipped.mp4", model=model, out=out / "run-skipped", progress=progress)
    return scores


def draw_dataset(root: Path, rng: np.random.Generator, progress: Progress = QUIET) -> None:
    videos = [(f"{d}{take}", d, part) for d in DRINKS for take, part in enumerate(PARTS, 1)]
    (root / "videos").mkdir(parents=True)
    segments = []
    for video, drink, _ in progress.over(videos, "Drawing synthetic videos", len(videos)):
        steps = plan(drink, rng)
        draw_video(root / "videos" / f"{video}.mp4", steps, rng)
        segments += [(video, s.start, s.end, s.action, f"make {drink}", s.stage) for s in steps]
    write_csv(root / "segments.csv", ["video", "start", "end", "action", "goal", "goal2"], segments)
    write_csv(root / "splits.csv", ["video", "drawn"], [(video, part) for video, _, part in videos])
