"""Follows the test videos of a procedure: `python -m recipes.procedures DATASET OUT [SPLIT...]`.

It trains `steps-compact` on each split into OUT, unless that model is there, and scores `now`,
`next`, the plan's ranges, false alarms, and the reports of a step that is cut out or stretched.
DATASET is JIGSAWS, or any other with videos, such as the `data` folder of `foreact demo`.
"""

import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

import foreact
from foreact.core.arrays import Floats
from foreact.core.model_folder import Model
from foreact.core.results import Result
from foreact.data.dataset import Dataset
from foreact.data.features import FeatureInfo, FeatureStore, read_features
from foreact.data.steps import segments_of
from foreact.evaluation.steps import SUCCESSOR

KEYS = ("now_frame_accuracy", "now_edit", "now_f1@50", "action_top1")
STRETCH = 3
FEW_VIDEOS = 10  # with no more than these, every step is spoilt in turn


def follow(model: Model, rows: Floats, rate: float) -> Iterator[Result]:
    stream = foreact.Stream(model)
    return (stream.step_features(row, place / rate) for place, row in enumerate(rows))


def planned(
    results: list[Result], steps: pl.DataFrame, trained: pl.DataFrame
) -> Iterator[tuple[int, float, float, float, float]]:
    """Of each planned step: its place, true start (or NaN), range, and start by mean durations."""
    lengths = dict(trained.group_by("action").agg((pl.col("end") - pl.col("start")).mean()).rows())
    waits = trained.select((pl.col("start").shift(-1) - pl.col("end")).over("video"))
    wait_s = waits.to_series().clip(0).mean()
    true, now, since_s = steps.select("start", "action").rows(), None, 0.0
    for result in results:
        if (shown := result.now[0].name if result.now else None) != now:
            now, since_s = shown, result.time
        by_means_s = max(since_s + lengths.get(now, 0) + wait_s, result.time)
        turns: Counter[str] = Counter()
        for place, step in enumerate(result.plan):
            starts = [s for s, action in true if s > result.time and action == step.action]
            start_s = [*starts, *[np.nan] * 5][turns[step.action]]
            yield place, start_s, step.earliest, step.latest, by_means_s
            turns[step.action] += 1
            by_means_s += lengths[step.action] + wait_s


def show_ranges(plans: Floats) -> None:
    """The baseline's range is fitted to these very steps, to hold as many of them."""
    print(f"{np.isfinite(plans[:, 1]).mean():.1%} of planned steps come")
    plans = plans[np.isfinite(plans[:, 1])]
    place, true, earliest, latest, by_means = plans.T
    held, widths = (earliest <= true) & (true <= latest), np.zeros(len(plans))
    for own in (place == each for each in np.unique(place)):
        tail = (1 - held[own].mean()) / 2
        widths[own] = np.ptp(np.quantile((true - by_means)[own], [tail, 1 - tail]))
    for name, own in (("first step", place == 0), ("all steps", place >= 0)):
        print(
            f"{name}: {held[own].mean():.1%} within {(latest - earliest)[own].mean():.1f} s; "
            f"from mean durations, {widths[own].mean():.1f} s"
        )


def spoilt(rows: Floats, info: FeatureInfo, first: int, stop: int) -> dict[str, Floats]:
    """The rows without a step, and with it slowed down, by the event that each should raise."""
    slow = np.repeat(rows[first:stop], STRETCH, axis=0)
    cells = slow[:, -info.grid.size :].reshape(len(slow), *info.grid.shape)
    cells[..., info.grid.channels :] /= STRETCH
    return {
        "skipped": np.concatenate([rows[:first], rows[stop:]]),
        "overdue": np.concatenate([rows[:first], slow, rows[stop:][: round(2 * info.rate)]]),
    }


def main(root: Path, out: Path, names: list[str]) -> None:
    dataset, store, rng = Dataset(root), FeatureStore(root), np.random.default_rng(0)
    plans, tallies, table = [], defaultdict(list), []
    for split in map(dataset.split, names or pl.read_csv(root / "splits.csv").columns[1:]):
        if not (out / split.name).exists():
            start_s = time.process_time()
            foreact.train(root, preset="steps-compact", out=out / split.name, split=split.name)
            print(f"{split.name}: trained in {time.process_time() - start_s:.0f} s of CPU time")
        model = foreact.load_model(out / split.name)
        scores = foreact.evaluate(root, model, split=split.name)
        table.append([*map(scores.get, KEYS), scores["baselines"][SUCCESSOR]["action_top1"]])
        print(
            split.name, dict(zip((*KEYS, SUCCESSOR), np.round(table[-1], 1).tolist(), strict=True))
        )
        info, trained = store.info(), segments_of(dataset, split, "train")
        for steps in segments_of(dataset, split, "test").partition_by("video"):
            rows = read_features(store.path(steps["video"][0])).rows
            results = list(follow(model, rows, info.rate))
            plans += planned(results, steps, trained)
            kinds = Counter(event.kind for result in results for event in result.events)
            tallies["done, once"].append(kinds.pop("done", 0) == 1)
            tallies["a false alarm"].append(bool(kinds))
            tallies["a false overdue"].append("overdue" in kinds)
            chosen = rng.permutation(len(steps))[: None if len(split.test) <= FEW_VIDEOS else 1]
            for start_s, end_s, action in steps.select("start", "end", "action")[chosen].rows():
                for kind, edited in spoilt(rows, info, *info.first_row([start_s, end_s])).items():
                    events = (e for r in follow(model, edited, info.rate) for e in r.events)
                    # A last step that is left out can only be waited for.
                    wanted = {(kind, action), ("overdue", action)}
                    found = any((e.kind, e.action) in wanted and e.time >= start_s for e in events)
                    which = "the last" if end_s == steps["end"].max() else "another"
                    tallies[f"reported when {which} step is {kind}"].append(found)
    print("mean", np.mean(table, 0).round(1))
    show_ranges(np.array(plans))
    for name, outcomes in tallies.items():
        print(f"{name}: {sum(outcomes)} of {len(outcomes)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
