"""Scores `steps-compact` on CaptainCook4D: `python -m recipes.steps DATASET OUT`.

It trains three seeds on each split into OUT, and a logistic regression to compare them with.
"""

import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import torch
import torch.nn.functional as F

import foreact
from foreact.data.dataset import Dataset
from foreact.data.features import FeatureStore
from foreact.data.steps import cutoffs_of, numbered, segments_of
from foreact.evaluation.ranking import Ranking
from foreact.evaluation.steps.predictions import write_scores
from foreact.steps.corpus import features_of

SPLITS, SEEDS = ("recordings", "person"), (0, 1, 2)
KEYS = ("action_recall@5", "action_top1", "goal_top1", "now_top1")
WINDOWS, PENALTY = (2, 10, 30, sys.maxsize), 10.0  # rows; the inverse of the usual C


def pooled(dataset: Dataset, split: str, part: str) -> tuple[pl.DataFrame, torch.Tensor]:
    """The segments that are not too early, and the means of their last visible rows."""
    table = segments_of(dataset, dataset.split(split), part)
    table = table.with_columns(cutoff=cutoffs_of(table, FeatureStore(dataset.root).info(), 1, 0))
    table, means = table.filter(table["cutoff"] >= 0), []
    for segments in table.partition_by("video"):
        rows = features_of(dataset, segments, FeatureStore(dataset.root).info()).rows.astype(
            np.float32
        )
        for cutoff in segments["cutoff"]:
            means.append(np.concatenate([rows[: cutoff + 1][-n:].mean(0) for n in WINDOWS]))
    return table, torch.from_numpy(np.stack(means))


def regress(dataset: Dataset, split: str, path: Path) -> None:
    (trained, seen), (tested, new) = (pooled(dataset, split, part) for part in ("train", "test"))
    seen, new = ((rows - seen.mean(0)) / seen.std(0) for rows in (seen, new))
    labels, classes = numbered(trained["action"], [])
    layer = torch.nn.Linear(seen.shape[1], len(classes))
    for weights in layer.parameters():
        torch.nn.init.zeros_(weights)
    solver = torch.optim.LBFGS(
        layer.parameters(), max_iter=200, history_size=10, line_search_fn="strong_wolfe"
    )

    def loss() -> torch.Tensor:
        solver.zero_grad()
        total = F.cross_entropy(layer(seen), torch.from_numpy(labels), reduction="sum")
        total = total + PENALTY / 2 * layer.weight.square().sum()
        total.backward()
        return total

    solver.step(loss)
    write_scores(path, tested, {"action": Ranking(classes, layer(new).detach().numpy())})


def show(name: str, runs: list[list[dict[str, Any]]]) -> None:
    """`runs` holds each seed's scores on each split."""
    for key in (key for key in KEYS if key in runs[0][0]):
        scores = np.array([[split[key] for split in seed] for seed in runs])
        spread = f" ± {scores.mean(1).std(ddof=1):.1f}" if len(runs) > 1 else ""
        print(f"{name:27}{key:16}{scores.mean(0).round(1)} {scores.mean():.1f}{spread}", flush=True)


def main(root: Path, out: Path) -> None:
    def compact(split: str, seed: int) -> dict[str, Any]:
        start_s, model = time.process_time(), out / f"{split}{seed}"
        foreact.train(root, preset="steps-compact", out=model, split=split, seed=seed)
        print(f"{model}: {time.process_time() - start_s:.0f} s of CPU time", flush=True)
        return foreact.evaluate(root, model, split=split)

    def regression(split: str) -> dict[str, Any]:
        regress(Dataset(root), split, out / f"{split}.csv")
        return foreact.evaluate(root, predictions=out / f"{split}.csv", split=split)

    runs = [[compact(split, seed) for split in SPLITS] for seed in SEEDS]
    show("steps-compact", runs)
    for name in runs[0][0]["baselines"]:
        show(name, [[split["baselines"][name] for split in runs[0]]])
    show("logistic regression", [[regression(split) for split in SPLITS]])


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
