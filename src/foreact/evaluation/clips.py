"""Scores actions that are labelled without boxes: one answer for each segment."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foreact.core.errors import DataError
from foreact.core.results import Box
from foreact.data.dataset import Dataset
from foreact.data.splits import Split
from foreact.data.steps import segments_of
from foreact.evaluation import (
    CLASS_PRIOR,
    MAX_MISTAKES,
    Confusion,
    Evaluation,
    Mistake,
    interval,
    prior_accuracy,
)

PROTOCOL = "Each labelled segment is watched on its own, and answered by its best tube's class."


class Clip(NamedTuple):
    video: str
    start_s: float
    end_s: float
    action: str


class ClipAnswer(NamedTuple):
    frame: int  # where to look
    action: str | None = None
    score: float = 0.0
    box: Box | None = None


@dataclass(frozen=True)
class Truth:
    clips: list[Clip]  # by video and start
    classes: list[str]
    trained: Counter[str]  # the training clips of each class


def read_truth(dataset: Dataset, split: Split, part: str) -> Truth:
    rows = segments_of(dataset, split, part).select("video", "start", "end", "action").rows()
    if not rows:
        raise DataError(
            f"{dataset.root / 'segments.csv'}: no segment lies in the {part} videos. "
            "Label some, or choose another --split."
        )
    trained = Counter(segments_of(dataset, split, "train")["action"])
    classes = sorted(dataset.segment_table["action"].unique())
    return Truth(list(map(Clip._make, rows)), classes, trained)


def score(results: Sequence[ClipAnswer], truth: Truth) -> Evaluation:
    classes, places = truth.classes, {name: n for n, name in enumerate([*truth.classes, None])}
    true = np.array([places[clip.action] for clip in truth.clips])
    said = np.array([places[answer.action] for answer in results])
    right, totals = 100.0 * (true == said), np.bincount(true, minlength=len(classes))
    prior = np.array([truth.trained[name] for name in classes]) if truth.trained else totals
    accuracy = float(right.mean())
    scores = {
        "accuracy": accuracy,
        "intervals": {"accuracy": interval(accuracy, len(true))},
        "per_class": {
            "accuracy": {classes[c]: float(right[true == c].mean()) for c in np.unique(true)}
        },
        "baselines": {CLASS_PRIOR: {"accuracy": prior_accuracy(prior, 100 * totals / len(true))}},
        "segments": len(true),
        "protocol": PROTOCOL,
    }
    wrong = [
        Mistake(clip.video, ours.frame, clip.action, ours.action, ours.score, None, ours.box)
        for clip, ours in zip(truth.clips, results, strict=True)
        if ours.action != clip.action
    ]
    worst = sorted(wrong, key=lambda mistake: -mistake.score)[:MAX_MISTAKES]
    return Evaluation(scores, Confusion.of(classes, true, said), mistakes=worst)
