"""Scores what was foreseen of each segment, from the rows that end a gap before it starts."""

from collections import defaultdict
from typing import Any, Literal

import numpy as np
import polars as pl
from pydantic import NonNegativeFloat

from foreact.core.arrays import Bools, Floats, Ints
from foreact.core.errors import DataError
from foreact.core.evaluation import Answer, Confusion, Evaluation, Mistake
from foreact.core.model_folder import Part
from foreact.core.settings import Settings
from foreact.data.features import MAX_RATE, FeatureInfo, FeatureStore
from foreact.jobs.evaluation import Request
from foreact.jobs.extract import features_for_model
from foreact.steps.anticipator import new_predictor
from foreact.steps.baselines import baseline_rankings
from foreact.steps.config import StepsFacts
from foreact.steps.corpus import cutoffs_of, features_of, numbered, segments_of
from foreact.steps.metrics import class_recalls, softmax
from foreact.steps.score_table import read_scores, write_scores
from foreact.steps.scoring import Ranking, Rankings, score_segments

SHOWN_MISTAKES = 50


class Protocol(Settings):
    """What `--set` changes. A model's own gap and rule for early segments are the defaults."""

    gap_s: NonNegativeFloat = 1.0
    least_seen_s: NonNegativeFloat = 0.0  # with less video before its cut-off, one is too early
    too_early: Literal["drop", "miss"] = "drop"


def score(request: Request) -> Evaluation:
    dataset, split, videos = request.dataset, request.chosen_split, request.videos()
    part = next(filter(None, (model.part("anticipator") for model in request.models[::-1])), None)
    table, store = segments_of(dataset, split, request.part), FeatureStore(dataset.root)
    protocol = Protocol()
    if part and len(table):
        config = new_predictor(part, part.facts(StepsFacts), request.device).config
        protocol = Protocol(gap_s=config.gap_s, least_seen_s=config.least_seen_s)
    protocol = protocol.changed(request.settings)
    if part and len(table):
        labelled = sorted({*videos} & {*table["video"]})
        features_for_model(dataset, labelled, part, request.parallelism, request.progress)
    info = store.info() if store.info_path.exists() else FeatureInfo(rate=MAX_RATE)
    cutoffs = cutoffs_of(table, info, protocol.gap_s, protocol.least_seen_s)
    too_early = int((cutoffs < 0).sum())
    if too_early == len(table):
        raise DataError(
            f"{dataset.root / 'segments.csv'}: no step of the {request.part} videos starts after "
            f"{protocol.gap_s + protocol.least_seen_s:g} s. Lower gap_s, or choose another --split."
        )
    if protocol.too_early == "drop":
        table, cutoffs = table.filter(pl.Series(cutoffs >= 0)), cutoffs[cutoffs >= 0]

    parts = {}
    if part:
        names = part.facts(StepsFacts).names
        parts = {kind: (names.parts[kind], names.part_of_action[kind]) for kind in names.parts}
        rankings = _foreseen(request, part, table.with_columns(cutoff=cutoffs), info)
    else:
        assert request.predictions is not None
        rankings = read_scores(request.predictions, table, dataset.segment_table)
    rankings = _silenced(rankings, cutoffs < 0)
    if part and request.out:
        write_scores(request.out / "predictions.csv", table, rankings)

    trained = segments_of(dataset, split, "train")
    trained = trained.filter(cutoffs_of(trained, info, protocol.gap_s, protocol.least_seen_s) >= 0)
    counted = baseline_rankings(trained, table, dataset.segment_table, protocol.gap_s)
    actions = rankings["action"]
    labels, classes = numbered(table["action"], actions.classes)
    recalls = class_recalls(actions.scores, labels, 5)
    scores: dict[str, Any] = score_segments(table, rankings, parts)
    scores |= {
        "samples": len(table),
        "too_early": too_early,
        "protocol": (
            f"{len(table)} segments of the {request.part} part of {split.name}, each named "
            f"{protocol.gap_s:g} s before it starts. {too_early} were too early, and "
            f"{'are left out' if protocol.too_early == 'drop' else 'count as misses'}."
        ),
        "baselines": {
            name: score_segments(table, _silenced(ranking, cutoffs < 0))
            for name, ranking in counted.items()
            if ranking
        },
        "per_class": {"action_recall@5": {classes[c]: 100 * r for c, r in recalls.items()}},
        "notes": _notes(actions, labels, cutoffs >= 0),
    }
    if not request.out:
        return Evaluation(scores)
    return _with_details(scores, request, table, actions, protocol.gap_s)


def _foreseen(request: Request, part: Part, table: pl.DataFrame, info: FeatureInfo) -> Rankings:
    """Feeds each video's rows to the predictor that a stream has, and asks it at each cut-off."""
    facts = part.facts(StepsFacts)
    classes = {"action": facts.names.actions, "now": facts.names.actions}
    classes |= facts.names.parts | facts.names.goals
    found: dict[str, Floats] = {}
    videos = table.with_row_index("place").partition_by("video")
    for segments in request.progress.over(videos, "Foreseeing the steps", len(videos)):
        features = features_of(request.dataset, segments)
        features.check(facts.width, f"the rows of the model {part.model.folder}")
        predictor = new_predictor(part, facts, request.device)
        middles = info.last_row(((segments["start"] + segments["end"]) / 2).to_numpy())
        asked = defaultdict(list)
        for place, cutoff, middle in zip(
            segments["place"], segments["cutoff"], middles, strict=True
        ):
            asked[min(cutoff, len(features.rows) - 1)].append((place, False))
            if "now" in predictor.outputs:
                asked[min(middle, len(features.rows) - 1)].append((place, True))
        for row in range(max(asked) + 1):
            predictor.add(features.rows[row].astype(np.float32) if features.present[row] else None)
            for kind, logits in predictor.logits().items() if row in asked else ():
                width = len(classes[kind])
                if kind not in found:
                    found[kind] = np.full((len(table), width), -np.inf, np.float32)
                places = [place for place, is_now in asked[row] if is_now == (kind == "now")]
                found[kind][places] = logits[:width]
    return {kind: Ranking(classes[kind], scores) for kind, scores in found.items()}


def _silenced(rankings: Rankings, too_early: Bools) -> Rankings:
    for ranking in rankings.values():
        ranking.scores[too_early] = -np.inf
    return rankings


def _notes(actions: Ranking, labels: Ints, asked: Bools) -> list[str]:
    counts = {
        "got no scores": (asked & ~np.isfinite(actions.scores).any(1)).sum(),
        "are of actions that were never scored": (labels >= len(actions.classes)).sum(),
    }
    return [f"{n} segments {what}, and count as misses." for what, n in counts.items() if n]


def _with_details(
    scores: dict[str, Any], request: Request, table: pl.DataFrame, actions: Ranking, gap_s: float
) -> Evaluation:
    labels, classes = numbered(table["action"], actions.classes)
    answered = np.isfinite(actions.scores).any(1)
    said = np.where(answered, actions.scores.argmax(1), len(classes))
    counts = np.zeros((len(classes), len(classes) + 1), np.int64)
    np.add.at(counts, (labels, said), 1)
    # Someone else's scores may be anything, so only a model's are taken for chances.
    sure = np.zeros(len(table))
    given = actions.scores[answered]
    sure[answered] = (softmax(given) if request.models else given).max(1)
    answers = map(Answer, sure[answered].tolist(), (said == labels)[answered].tolist(), strict=True)
    wrong = np.flatnonzero(answered & (said != labels))
    mistakes = []
    for row in wrong[np.argsort(-sure[wrong])][:SHOWN_MISTAKES].tolist():
        video, seen_s = table["video"][row], table["start"][row] - gap_s
        frame = int(seen_s * (request.dataset.rate(video) or 1))
        mistakes.append(Mistake(video, frame, classes[labels[row]], classes[said[row]], sure[row]))
    confusion = Confusion(classes, counts.tolist())
    return Evaluation(scores, confusion, list(answers) if request.models else [], None, mistakes)
