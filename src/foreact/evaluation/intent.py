"""Scores each person's steps and goals, a few times a second along their labelled track."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from foreact.core.arrays import Floats, Ints
from foreact.data.steps import NO_LABEL
from foreact.evaluation import CLASS_PRIOR, Answer, Confusion, Evaluation, interval
from foreact.evaluation.ranking import accuracy, mean_recall, resampled_hits

EVERY_S = 0.2
SOON_S = np.linspace(1, 2, 11)  # an onset counts when the step is under way at one of these times

Labels = dict[str, Ints]  # by kind: now, next, the goals, and soon (N, len(SOON_S))


@dataclass(frozen=True, eq=False)
class Truth:
    labels: Labels
    trained: Labels  # of the training tracks, for the baseline
    actions: Sequence[str]
    tracks: Sequence[str]  # whose each sample is
    gap_s: float
    source: str  # which tracks, in words


def sampled_rows(times_s: Floats) -> Ints:
    return np.unique((times_s + 1e-6) // EVERY_S, return_index=True)[1]


def score(results: Mapping[str, Floats], truth: Truth) -> Evaluation:
    """`results` has the (N, C) chances of each kind of label."""
    labels, actions = truth.labels, truth.actions
    prior = {
        kind: np.broadcast_to(
            (truth.trained[kind][:, None] == range(ours.shape[1])).mean(0), ours.shape
        )
        for kind, ours in results.items()
    }
    known, scores = labels["next"] != NO_LABEL, _scores(results, labels, actions)
    # One track's samples are far from independent, so a track counts as one answer.
    tracks = len({*truth.tracks})
    intervals = {k: interval(v, tracks) for k, v in scores.items() if k.endswith("_top1")}
    scores |= {
        "intervals": intervals,
        "samples": int(known.sum()),
        "baselines": {CLASS_PRIOR: _scores(prior, labels, actions)},
        "protocol": (
            f"Every {EVERY_S:g} s along {truth.source}. The action is the step under way "
            f"{truth.gap_s:g} s later. An onset is a step that is under way 1 to 2 s later; it is "
            "scored only where the person is not doing it yet."
        ),
    }
    true, ours = labels["next"][known], results["next"][known]
    answers = map(Answer, ours.max(1).tolist(), (ours.argmax(1) == true).tolist(), strict=True)
    resampled = {
        _top1(kind): resampled_hits(chances, labels[kind], truth.tracks)
        for kind, chances in results.items()
        if _top1(kind) in scores
    }
    resampled["action_recall@5"] = resampled_hits(
        results["next"], labels["next"], truth.tracks, 5, by_class=True
    )
    confusion = Confusion.of(actions, true, ours.argmax(1))
    return Evaluation(scores, confusion, list(answers), resampled=resampled)


def _top1(kind: str) -> str:
    return f"{'action' if kind == 'next' else kind}_top1"


def _scores(
    chances: Mapping[str, Floats], labels: Labels, actions: Sequence[str]
) -> dict[str, Any]:
    scores: dict[str, Any] = {
        _top1(kind): 100 * accuracy(ours, labels[kind])
        for kind, ours in chances.items()
        if (labels[kind] != NO_LABEL).any()
    }
    scores["action_recall@5"] = 100 * mean_recall(chances["next"], labels["next"])
    onsets = scores["per_class"] = {"onset_accuracy": {}, "onset_f1": {}}
    known = (labels["now"] != NO_LABEL) & (labels["soon"][:, 0] != NO_LABEL)
    for place, action in enumerate(actions):
        asked = known & (labels["now"] != place)
        true, said = (
            (labels["soon"][asked] == place).any(1),
            chances["next"][asked].argmax(1) == place,
        )
        if true.any():
            onsets["onset_accuracy"][action] = 100 * float((true == said).mean())
            onsets["onset_f1"][action] = 200 * float(
                (true & said).sum() / (true.sum() + said.sum())
            )
    return scores
