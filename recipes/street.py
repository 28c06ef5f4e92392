"""Trains the shipped intent model: `python -m recipes.street JAAD OUT [--ablation]`.

JAAD is the data set that `foreact import` made of JAAD. `--ablation` also trains two seeds with
and without the goal losses, and prints their test scores.
"""

import sys
import tempfile
from pathlib import Path

import foreact
from foreact.cli.progress import Bars

# JAAD labels the behaviour only of those near the road. Its other people never cross.
SETTINGS = {"gap_s": 1.5, "others_goal": "not cross"}
VARIANTS = {
    "goal head and consistency loss": {},
    "neither": {"consistency": "none", "head": False},
}


def train(jaad: Path, out: Path, seed: int = 0, **changes: object) -> dict[str, float]:
    """Write a model with its test scores, and return those."""
    settings = SETTINGS | changes
    model = foreact.train(
        jaad, preset="intent", out=out, seed=seed, settings=settings, progress=Bars()
    )
    scores = foreact.evaluate(jaad, model)
    kept = {name: value for name, value in scores.items() if name.endswith("_top1")}
    kept |= {f"crossing_{name}": each["crossing"] for name, each in scores["per_class"].items()}
    model.manifest.scores = {name: round(value, 1) for name, value in kept.items()}
    model.manifest.save(out)
    return kept


def ablation(jaad: Path) -> None:
    for title, changes in VARIANTS.items():
        with tempfile.TemporaryDirectory() as folder:
            runs = [train(jaad, Path(folder, str(seed)), seed, **changes) for seed in range(2)]
        for name in runs[0]:
            values = [run[name] for run in runs]
            print(f"{title:32}{name:26}", *(f"{value:.1f}" for value in values))


if __name__ == "__main__":
    print(train(*map(Path, sys.argv[1:3])))
    if "--ablation" in sys.argv:
        ablation(Path(sys.argv[1]))
