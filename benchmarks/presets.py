"""`train` and `evaluate` with every preset, as a command and in Python, on two sizes of data.

The data is made up and the schedules are short, so that what surrounds the network shows. The
floors are the time inside the training steps, and for a command, importing its libraries.
"""

import os
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

import foreact
from benchmarks.timing import FOREACT, cost_of, times_s
from foreact.learning import loop
from tests.support import blocks, procedures, walks

SIZES = (1, 10)
TUBES = {"trunk": "test_resnet", "pretrained": False, "side": 64, "width": 32, "steps": 30}


def clips(folder: Path, size: int) -> Path:
    return blocks.write_blocks(folder, 12 * size)


def tracks(folder: Path, size: int) -> Path:
    speeds = np.random.default_rng(0).uniform(-4, 4, 100 * size)
    paths = [[walks.person(320 + speed * frame) for frame in range(60)] for speed in speeds]
    steps = [
        [f"v{video}", "a", 0, 6, "walk" if abs(speed) > 1 else "wait", "pass"]
        for video, speed in enumerate(speeds)
    ]
    return walks.write_tracks(folder, paths, segments=steps)


def recipes(folder: Path, size: int) -> Path:
    parts = ["train"] * 8 + ["val", "test"]
    videos = {
        f"{goal}{number}": (goal, 5 * steps, part)
        for goal, steps in procedures.RECIPES.items()
        for number, part in enumerate(parts * size)
    }
    return procedures.write_procedure(folder, videos, columns=["goal"])


PRESETS: dict[str, tuple[Callable[[Path, int], Path], Mapping[str, Any]]] = {
    "tubes-compact": (clips, blocks.TINY),
    "actions": (clips, {"encoder": "test_resnet", "pretrained": False, "crop_side": 32}),
    "tpnet": (clips, TUBES),
    "motion": (tracks, {"steps": 200}),
    "intent": (tracks, {"steps": 200}),
    "steps-compact": (recipes, {}),
    "tempagg": (recipes, {"latent": 16, "hidden": 32, "epochs": 2}),
}


def train_in_python(data: Path, preset: str, settings: Mapping[str, Any]) -> tuple[float, float]:
    """The whole call's time, and that of its training steps."""
    step, steps_s = loop._Trainer.step, []

    def timed(trainer: Any) -> None:
        steps_s.extend(times_s(lambda: step(trainer), 1))

    def train() -> None:
        foreact.train(data, preset=preset, out=data.parent / "model", settings=settings)

    with mock.patch.object(loop._Trainer, "step", timed):
        return times_s(train, 1)[0], sum(steps_s)


def measure(folder: Path, preset: str, size: int) -> list[float]:
    write, settings = PRESETS[preset]
    data, model = write(folder / "data", size), folder / "model"
    os.environ["FOREACT_CACHE"] = str(folder / "command's cache")
    options = ["--preset", preset, "--out", folder / "other", *blocks.set_options(settings)]
    command_s = cost_of(*FOREACT, "train", data, *options).wall_s
    os.environ["FOREACT_CACHE"] = str(folder / "Python's cache")
    return [
        command_s,
        *train_in_python(data, preset, settings),
        cost_of(*FOREACT, "evaluate", data, "--model", model).wall_s,
        min(times_s(lambda: foreact.evaluate(data, model), 2)),
    ]


def main(*presets: str) -> None:
    for modules in ("torch, torch._dynamo, onnx, polars", "onnxruntime, polars, cv2"):
        spent_s = min(cost_of(sys.executable, "-c", f"import {modules}").wall_s for _ in range(2))
        print(f"import {modules}: {spent_s:.2f} s")
    titles = ("train", "foreact.train", "its steps", "evaluate", "foreact.evaluate")
    print(f"{'seconds':20}", *(f"{title:>16}" for title in titles))
    for preset in presets or PRESETS:
        for size in SIZES:
            with tempfile.TemporaryDirectory() as folder:
                cells = (f"{each:16.2f}" for each in measure(Path(folder), preset, size))
                print(f"{f'{preset}, {size}×':20}", *cells, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
