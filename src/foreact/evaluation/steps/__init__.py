"""Scores what was foreseen of each step, from the video that ends a gap before it starts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl
from pydantic import NonNegativeFloat

from foreact.core.arrays import Bools, Floats, Ints, softmax
from foreact.core.errors import DataError
from foreact.core.settings import Settings
from foreact.data.dataset import Dataset
from foreact.data.features import MAX_RATE, FeatureInfo, FeatureStore
from foreact.data.segments import goal_levels
from foreact.data.splits import Split
from foreact.data.steps import NO_LABEL, PARTS, cutoffs_of, numbered, segments_of
from foreact.evaluation import CLASS_PRIOR, Answer, Confusion, Evaluation, interval
from foreact.evaluation.cases import Case, verdict_of
from foreact.evaluation.ranking import (
    Ranking,
    Rankings,
    accuracy,
    class_recalls,
    fuse_views,
    marginal,
    mean_recall,
    resampled_hits,
)
from foreact.evaluation.resampling import Resampled
from foreact.evaluation.steps.segmentation import Track, resampled_segmentation, segmentation_scores

SUBSETS = ("tail", "unseen")
SUCCESSOR = "successor_from_true_labels"

# For a model without verb or noun heads: those classes, and the one that each action has.
PartsOfActions = Mapping[str, tuple[Sequence[str], Sequence[int]]]


class Protocol(Settings):
    """What `--set` changes. A model's own gap and rule for early segments are the defaults."""

    gap_s: NonNegativeFloat = 1.0
    least_seen_s: NonNegativeFloat = 0.0  # with less video before its cut-off, one is too early
    too_early: Literal["drop", "miss"] = "drop"


@dataclass(frozen=True, eq=False)
class Results:
    rankings: Rankings  # a row for each scored segment
    parts: PartsOfActions = field(default_factory=dict)
    are_logits: bool = False  # someone else's scores may be anything
    now: Sequence[Track] = ()  # of each video, from a model that names the step under way


@dataclass(frozen=True, eq=False)
class Truth:
    dataset: Dataset
    segments: pl.DataFrame  # the scored ones
    cutoffs: Ints  # each one's last visible row, or -1
    trained: pl.DataFrame  # for the baselines
    too_early: int
    protocol: Protocol
    source: str  # which videos, in words


def read_truth(dataset: Dataset, split: Split, part: str, protocol: Protocol) -> Truth:
    store = FeatureStore(dataset.root)
    info = store.info() if store.info_path.exists() else FeatureInfo(rate=MAX_RATE)
    table, trained = (segments_of(dataset, split, name) for name in (part, "train"))
    cutoffs = cutoffs_of(table, info, protocol.gap_s, protocol.least_seen_s)
    too_early = int((cutoffs < 0).sum())
    if too_early == len(table):
        raise DataError(
            f"{dataset.root / 'segments.csv'}: no step of the {part} videos starts after "
            f"{protocol.gap_s + protocol.least_seen_s:g} s. Lower gap_s, or choose another --split."
        )
    if protocol.too_early == "drop":
        table, cutoffs = table.filter(pl.Series(cutoffs >= 0)), cutoffs[cutoffs >= 0]
    trained = trained.filter(cutoffs_of(trained, info, protocol.gap_s, protocol.least_seen_s) >= 0)
    source = f"the {part} part of {split.name}"
    return Truth(dataset, table, cutoffs, trained, too_early, protocol, source)


def score(results: Results, truth: Truth) -> Evaluation:
    table, protocol = truth.segments, truth.protocol
    rankings = _silenced(results.rankings, truth)
    actions = rankings["action"]
    labels, classes = numbered(table["action"], actions.classes)
    recalls = class_recalls(actions.scores, labels, 5)
    scores: dict[str, Any] = score_segments(table, rankings, results.parts)
    scores |= segmentation_scores(results.now) if results.now else {}
    labelled = {
        f"{kind}_top1": table[_column(kind)].count() for kind in [*rankings, *results.parts]
    }
    scores |= {
        "intervals": {key: interval(scores[key], n) for key, n in labelled.items() if n},
        "samples": len(table),
        "too_early": truth.too_early,
        "protocol": (
            f"{len(table)} segments of {truth.source}, each named {protocol.gap_s:g} s before it "
            f"starts. {truth.too_early} were too early, and "
            f"{'are left out' if protocol.too_early == 'drop' else 'count as misses'}."
        ),
        "baselines": {
            name: score_segments(table, _silenced(counted, truth))
            for name, counted in _baselines(truth).items()
            if counted
        },
        "per_class": {"action_recall@5": {classes[c]: 100 * r for c, r in recalls.items()}},
        "notes": _notes(actions, labels, truth.cutoffs >= 0),
    }
    answered = np.isfinite(actions.scores).any(1)
    said = np.where(answered, actions.scores.argmax(1), len(classes))
    sure, given = np.zeros(len(table)), actions.scores[answered]
    sure[answered] = (softmax(given) if results.are_logits else given).max(1)
    answers = map(Answer, sure[answered].tolist(), (said == labels)[answered].tolist(), strict=True)
    names, rows = [*classes, None], table.select("video", "start", "end", "action").rows()
    cases = [
        Case(video, (start_s, end_s), true, names[ours], chance, verdict_of(true, names[ours]))
        for (video, start_s, end_s, true), ours, chance in zip(
            rows, said, sure.tolist(), strict=True
        )
    ]
    resampled = {key: each.resampled() for key, each in _asked(table, rankings, results.parts)}
    return Evaluation(
        scores,
        Confusion.of(classes, labels, said),
        list(answers) if results.are_logits else [],
        cases=cases,
        resampled=resampled | resampled_segmentation(results.now),
    )


class _Asked(NamedTuple):
    """The answers behind one score."""

    scores: Floats  # (N, C)
    labels: Ints
    recordings: pl.Series
    is_recall: bool

    def percent(self) -> float:
        return 100 * (mean_recall if self.is_recall else accuracy)(self.scores, self.labels)

    def resampled(self) -> Resampled:
        k, recordings = 5 if self.is_recall else 1, self.recordings.to_list()
        return resampled_hits(self.scores, self.labels, recordings, k, by_class=self.is_recall)


def score_segments(
    table: pl.DataFrame, rankings: Rankings, parts: PartsOfActions | None = None
) -> dict[str, float]:
    """Percentages for each view apart and, where segments have several, for them together."""
    return {key: each.percent() for key, each in _asked(table, rankings, parts or {})}


def _asked(
    table: pl.DataFrame, rankings: Rankings, parts: PartsOfActions
) -> Iterator[tuple[str, _Asked]]:
    yield from _asked_apart(table, rankings, parts)
    identity = table.select(pl.struct("recording", "start", "end", "action").rank("dense") - 1)
    segments = identity.to_series().to_numpy().astype(np.int64)
    firsts = np.unique(segments, return_index=True)[1]
    if table["view"].n_unique() > 1 and len(firsts) < len(table):
        fused = {kind: _fused(ranking, segments) for kind, ranking in rankings.items()}
        for key, each in _asked_apart(table[firsts], fused, parts):
            yield f"multi_view_{key}", each


def _asked_apart(
    table: pl.DataFrame, given: Rankings, parts: PartsOfActions
) -> Iterator[tuple[str, _Asked]]:
    derived = {
        kind: _added_up(given["action"], *part) for kind, part in parts.items() if kind not in given
    }
    rankings, recordings = {"action": given["action"], **derived, **given}, table["recording"]
    for kind, ranking in rankings.items():
        scores, labels = ranking.scores, numbered(table[_column(kind)], ranking.classes)[0]
        labelled: Bools = labels != NO_LABEL
        if labelled.any():
            yield f"{kind}_top1", _Asked(scores, labels, recordings, is_recall=False)
        subsets = {f"{name}_": table[name].to_numpy() & labelled for name in SUBSETS}
        for prefix, rows in ({"": labelled} | subsets).items():
            if kind in ("action", *PARTS) and rows.any():
                some = scores[rows], labels[rows], recordings.filter(rows)
                yield f"{prefix}{kind}_recall@5", _Asked(*some, is_recall=True)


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


def _column(kind: str) -> str:
    return "action" if kind == "now" else kind


def _silenced(rankings: Rankings, truth: Truth) -> Rankings:
    """With no answer for the segments that are too early."""
    asked = truth.cutoffs[:, None] >= 0
    return {k: Ranking(r.classes, np.where(asked, r.scores, -np.inf)) for k, r in rankings.items()}


def _notes(actions: Ranking, labels: Ints, asked: Bools) -> list[str]:
    counts = {
        "got no scores": (asked & ~np.isfinite(actions.scores).any(1)).sum(),
        "are of actions that were never scored": (labels >= len(actions.classes)).sum(),
    }
    return [f"{n} segments {what}, and count as misses." for what, n in counts.items() if n]


def _baselines(truth: Truth) -> dict[str, dict[str, Ranking]]:
    """What counting the training labels achieves, without looking at any video.

    The successor is of the last step that has ended by the cut-off, which a model is not told.
    """
    trained, scored = truth.trained, truth.segments
    every, gap_s = truth.dataset.segment_table, truth.protocol.gap_s
    actions = sorted(trained["action"].unique())
    before, finished = (_last_finished(part, every, gap_s, actions) for part in (trained, scored))
    found: dict[str, dict[str, Ranking]] = {CLASS_PRIOR: {}, SUCCESSOR: {}}
    for kind in ("action", *PARTS, *goal_levels(trained)):
        labels, classes = numbered(trained[kind], [])
        if classes:
            counts = np.zeros((len(actions) + 2, len(classes)), np.float32)
            np.add.at(counts, (before[labels != NO_LABEL], labels[labels != NO_LABEL]), 1)
            prior = counts.sum(0) / (counts.sum() + 1)
            found[CLASS_PRIOR][kind] = Ranking(classes, np.tile(prior, (len(scored), 1)))
            found[SUCCESSOR][kind] = Ranking(classes, counts[finished] + prior)
    return found


def _last_finished(
    scored: pl.DataFrame, every: pl.DataFrame, gap_s: float, actions: list[str]
) -> Ints:
    """Each segment's last finished action: -1 for none, and one past `actions` for another."""
    cutoffs = scored.select("video", end=pl.col("start") - gap_s).with_row_index("place")
    ended = every.select("video", "end", "action").sort("end", maintain_order=True)
    found = cutoffs.sort("end").join_asof(ended, on="end", by="video", check_sortedness=False)
    return numbered(found.sort("place")["action"], actions)[0].clip(max=len(actions))
