"""Scores actions that are labelled without boxes: one answer for each segment."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foreact.core.errors import DataError
from foreact.data.dataset import Dataset
from foreact.data.splits import Split
from foreact.data.steps import segments_of
from foreact.evaluation import CLASS_PRIOR, Confusion, Evaluation, interval, prior_accuracy
from foreact.evaluation.cases import Boxes, Case, verdict_of
from foreact.evaluation.resampling import resampled_mean

PROTOCOL = "Each labelled segment is watched on its own, and answered by its best tube's class."


class Clip(NamedTuple):
    video: str
    start_s: float
    end_s: float
    action: str


class ClipAnswer(NamedTuple):
    action: str | None = None
    score: float = 0.0
    start: int = 0  # the frame of the first box
    boxes: Sequence[Sequence[float]] = ()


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
    cases = [_case(clip, ours) for clip, ours in zip(truth.clips, results, strict=True)]
    resampled = {"accuracy": resampled_mean([clip.video for clip in truth.clips], right)}
    return Evaluation(scores, Confusion.of(classes, true, said), cases=cases, resampled=resampled)


def _case(clip: Clip, ours: ClipAnswer) -> Case:
    boxes = Boxes(ours.start + np.arange(len(ours.boxes)), np.reshape(ours.boxes, (-1, 4)))
    span, verdict = (clip.start_s, clip.end_s), verdict_of(clip.action, ours.action)
    return Case(clip.video, span, clip.action, ours.action, ours.score, verdict, None, boxes)
