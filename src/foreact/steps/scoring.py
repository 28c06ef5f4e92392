"""The anticipation protocol: from each segment's scores to the reported figures."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from foreact.core.arrays import Bools, Floats, Ints
from foreact.steps.corpus import PARTS, numbered
from foreact.steps.metrics import NO_LABEL, accuracy, fuse_views, marginal, mean_recall

SUBSETS = ("tail", "unseen")


@dataclass(frozen=True, eq=False)
class Ranking:
    """Scores of one kind of label for N segments. -inf is no answer."""

    classes: Sequence[str]
    scores: Floats  # (N, C)

    def against(self, truth: pl.Series) -> tuple[Floats, Ints]:
        return self.scores, numbered(truth, self.classes)[0]


# By column of segments.csv. "now" ranks the actions for the middle of each segment.
Rankings = Mapping[str, Ranking]
# For a model without verb or noun heads: those classes, and the one that each action has.
PartsOfActions = Mapping[str, tuple[Sequence[str], Sequence[int]]]


def score_segments(
    table: pl.DataFrame, rankings: Rankings, parts: PartsOfActions | None = None
) -> dict[str, float]:
    """Percentages for each view apart and, where segments have several, for them together."""
    scores = dict(_scores(table, rankings, parts or {}))
    identity = table.select(pl.struct("recording", "start", "end", "action").rank("dense") - 1)
    segments = identity.to_series().to_numpy().astype(np.int64)
    firsts = np.unique(segments, return_index=True)[1]
    if table["view"].n_unique() > 1 and len(firsts) < len(table):
        fused = {kind: _fused(ranking, segments) for kind, ranking in rankings.items()}
        together = _scores(table[firsts], fused, parts or {})
        scores |= {f"multi_view_{key}": score for key, score in together}
    return scores


def _scores(
    table: pl.DataFrame, given: Rankings, parts: PartsOfActions
) -> Iterator[tuple[str, float]]:
    derived = {
        kind: _added_up(given["action"], *part) for kind, part in parts.items() if kind not in given
    }
    rankings = {"action": given["action"], **derived, **given}
    for kind, ranking in rankings.items():
        scores, labels = ranking.against(table["action" if kind == "now" else kind])
        labelled: Bools = labels != NO_LABEL
        if labelled.any():
            yield f"{kind}_top1", 100 * accuracy(scores, labels)
        subsets = {f"{name}_": table[name].to_numpy() & labelled for name in SUBSETS}
        for prefix, rows in ({"": labelled} | subsets).items():
            if kind in ("action", *PARTS) and rows.any():
                yield f"{prefix}{kind}_recall@5", 100 * mean_recall(scores[rows], labels[rows])


def _fused(ranking: Ranking, segments: Ints) -> Ranking:
    """A class that only some views rank takes the lowest score in the others."""
    given = np.isfinite(ranking.scores)
    lowest = ranking.scores.min(initial=0, where=given)
    means = fuse_views(np.where(given, ranking.scores, lowest), segments)
    return Ranking(ranking.classes, np.where(fuse_views(given, segments) > 0, means, -np.inf))


def _added_up(actions: Ranking, classes: Sequence[str], of_action: Sequence[int]) -> Ranking:
    answered = np.isfinite(actions.scores).any(1, keepdims=True)
    chances = marginal(np.where(answered, actions.scores, 0), np.array(of_action), len(classes))
    return Ranking(classes, np.where(answered, chances, -np.inf))
