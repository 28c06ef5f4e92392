"""The checks on real mistakes.

    python -m recipes.mistakes captaincook4d DATASET OUT
    python -m recipes.mistakes assembly101 ANNOTS

The first trains `steps-compact` on both splits into OUT, unless the models are there. The second
reads the `annots` folder of assembly101-mistake-detection, and is given the true steps.
"""

import csv
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

import foreact
from foreact.data.dataset import Dataset
from foreact.data.features import FeatureStore, read_features
from foreact.data.steps import segments_of
from foreact.steps.anticipator import new_predictor
from foreact.steps.config import StepsFacts
from foreact.steps.procedure.alignment import Procedure
from foreact.steps.procedure.cycle import Bout, Cycle
from foreact.steps.procedure.examples import Examples, Labelled

FALSE_ALARMS = (0.1, 0.5, 1.0)  # a minute
SPLITS = ("recordings", "person")
KINDS = ("Missing Step", "Order Error")

Alarms = dict[tuple[str, str], float]  # the score of each video and step


def captaincook4d(root: Path, out: Path, splits: Sequence[str] = SPLITS) -> None:
    """An alarm is right if its video has that step missing or out of order."""
    dataset, store = Dataset(root), FeatureStore(root)
    mistakes = pl.read_csv(root / "mistakes.csv").filter(pl.col("mistake").is_in(KINDS))
    for split in map(dataset.split, splits):
        if not (out / split.name).exists():
            foreact.train(root, preset="steps-compact", out=out / split.name, split=split.name)
        part = foreact.load_model(out / split.name).part("anticipator")
        facts, found, minutes, raised = part.facts(StepsFacts), defaultdict(float), 0.0, set()
        for video in split.test:
            predictor = new_predictor(part, facts, None)
            features = read_features(store.path(video))
            minutes += len(features.rows) / facts.features.rate / 60
            for row in range(len(features.rows)):
                predictor.add(features.row(row), row / facts.features.rate)
                for _, finding in predictor.follower.findings:
                    if finding.kind != "overdue":
                        key = video, facts.names.actions[finding.action]
                        found[key] = max(found[key], finding.chance)
            events = predictor.follower.events
            raised |= {(video, e.action) for e in events if e.kind in ("skipped", "misordered")}
        tested = mistakes.filter(pl.col("video").is_in(split.test))
        true = set(tested.select("video", "action").rows())
        print(f"{split.name}: {len(true)} mistaken steps in {minutes:.0f} minutes")
        print(f"  default alarms: {len(raised & true)} right, {len(raised - true)} false")
        clock = _by_the_clock(segments_of(dataset, split, "train"), dataset, split.test)
        for name, alarms in (("model", found), ("clock only", clock)):
            print(f"  {name}: recall {_recalls(alarms, true, minutes)} at {FALSE_ALARMS}")


def _by_the_clock(trained: pl.DataFrame, dataset: Dataset, videos: list[str]) -> Alarms:
    """Told the recipe, it suspects each step, the more the later that step usually starts."""
    usual = trained.group_by("goal", "action").agg(pl.col("start").median())
    usual = usual.with_columns(pl.col("start") / pl.col("start").max().over("goal"))
    goals = dataset.segment_table.filter(pl.col("video").is_in(videos)).unique("video")
    rows = goals.select("video", "goal").join(usual, on="goal").select("video", "action", "start")
    return {(video, action): share for video, action, share in rows.rows()}


def _recalls(alarms: Alarms, true: set[tuple[str, str]], minutes: float) -> list[float]:
    right = np.array([key in true for key in sorted(sorted(alarms), key=lambda k: -alarms[k])])
    false = np.cumsum(~right) / minutes
    return [round(100 * int(right[false <= most].sum()) / len(true), 1) for most in FALSE_ALARMS]


class Assembly(NamedTuple):
    person: str
    toy: str
    steps: list[str]  # each pair of parts, when it is first attached
    too_soon: set[str]
    correct: list[str]


def _assembly(path: Path) -> Assembly:
    with path.open(newline="") as file:
        rows = [[*row, ""] for row in csv.reader(file) if row[2] == "attach"]
    names = [" and ".join(sorted(row[3:5])) for row in rows]
    labelled = list(zip(names, rows, strict=True))
    return Assembly(
        *path.stem.split("_")[3].split("-"),
        list(dict.fromkeys(names)),
        {name for name, row in labelled if row[6].strip() == "wrong order"},
        list(dict.fromkeys(name for name, row in labelled if row[5] != "mistake")),
    )


def _too_soon(examples: list[list[str]], steps: list[str]) -> Iterator[str]:
    """The steps that the checks find to have overtaken another."""
    names = sorted({*steps}.union(*examples))
    cycles = [
        Labelled(0, np.array(list(map(names.index, own))), *np.arange(len(own)) + np.c_[[0.0, 1]])
        for own in examples
    ]
    procedure = Procedure(Examples.of(cycles, np.zeros((0, 3), int), len(names), -1), 0.1)
    cycle = Cycle(1, procedure.start(), 0)
    for place, action in enumerate(map(names.index, steps)):
        cycle.add(Bout(action, place, place + 1, np.eye(len(names) + 1)[action]))
        for finding in cycle.findings():
            yield names[finding.other if finding.kind == "skipped" else finding.action]


def assembly101(folder: Path) -> None:
    """Each recording is checked against the correct steps of other people's."""
    recordings = list(map(_assembly, sorted(folder.glob("*.csv"))))
    counts = defaultdict(lambda: np.zeros(2))
    for own in recordings:
        others = [r for r in recordings if r.person != own.person and r.correct]
        for scope, alike in (("its toy", [r for r in others if r.toy == own.toy]), ("all", others)):
            examples = [r.correct for r in alike]
            seen = {pair for steps in examples for pair in pairwise(["", *steps])}
            flagged = {
                "checks": set(_too_soon(examples, own.steps)) if examples else set(),
                "successors": {b for a, b in pairwise(["", *own.steps]) if (a, b) not in seen},
            }
            for name, steps in flagged.items():
                counts[f"{name}, from {scope}"] += len(steps & own.too_soon), len(steps)
    total = sum(len(own.too_soon) for own in recordings)
    print(f"{total} steps in the wrong order, of {sum(len(own.steps) for own in recordings)}")
    for name, (right, raised) in counts.items():
        print(f"{name}: precision {right / raised:.1%}, recall {right / total:.1%}")


if __name__ == "__main__":
    {"captaincook4d": captaincook4d, "assembly101": assembly101}[sys.argv[1]](
        *map(Path, sys.argv[2:])
    )
