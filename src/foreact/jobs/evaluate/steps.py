"""Asks a whole-scene steps model what comes next, or reads someone's table of scores."""

from collections import defaultdict

import numpy as np

from foreact.core.arrays import Floats, Ints
from foreact.core.model_folder import Part
from foreact.data.features import FeatureInfo, FeatureStore
from foreact.data.steps import NO_LABEL, numbered, segments_of
from foreact.evaluation import Evaluation, steps
from foreact.evaluation.ranking import Ranking, Rankings
from foreact.evaluation.steps.predictions import read_scores, write_scores
from foreact.evaluation.steps.segmentation import Track
from foreact.jobs.evaluate.request import Request
from foreact.jobs.extract import features_for_model
from foreact.steps.anticipator import new_predictor
from foreact.steps.config import StepsFacts
from foreact.steps.corpus import features_of
from foreact.steps.steady import SteadyPredictor


def evaluate_steps(request: Request) -> Evaluation:
    dataset, split = request.dataset, request.split
    if request.predictions:
        protocol = steps.Protocol().changed(request.settings)
        truth = steps.read_truth(dataset, split, request.part, protocol)
        rankings = read_scores(request.predictions, truth.segments, dataset.segment_table)
        return steps.score(steps.Results(rankings), truth)

    part = request.parts["anticipator"]
    facts = part.facts(StepsFacts)
    config = new_predictor(part, facts, request.device).config
    protocol = steps.Protocol(gap_s=config.gap_s, least_seen_s=config.least_seen_s)
    protocol = protocol.changed(request.settings)
    if labelled := sorted({*segments_of(dataset, split, request.part)["video"]}):
        features_for_model(dataset, labelled, part, request.parallelism, request.progress)
    truth = steps.read_truth(dataset, split, request.part, protocol)
    (foreseen, now), names = _foreseen(request, part, truth), facts.names
    if request.out:
        write_scores(request.out / "predictions.csv", truth.segments, foreseen)
    parts = {kind: (names.parts[kind], names.part_of_action[kind]) for kind in names.parts}
    return steps.score(steps.Results(foreseen, parts, are_logits=True, now=now), truth)


def _foreseen(request: Request, part: Part, truth: steps.Truth) -> tuple[Rankings, list[Track]]:
    """Feeds each video's rows to the predictor that a stream has, and asks it at each cut-off.

    Also gives the step that it shows on each row.
    """
    facts, info = part.facts(StepsFacts), FeatureStore(request.dataset.root).info()
    table = truth.segments.with_columns(cutoff=truth.cutoffs)
    classes = {"action": facts.names.actions, "now": facts.names.actions}
    classes |= facts.names.parts | facts.names.goals
    found: dict[str, Floats] = {}
    tracks = []
    videos = table.with_row_index("place").partition_by("video")
    for segments in request.progress.over(videos, "Foreseeing the steps", len(videos)):
        features = features_of(request.dataset, segments, facts.features)
        features.check(facts.width, f"the rows of the model {part.model.folder}")
        predictor = new_predictor(part, facts, request.device)
        middles = info.last_row(((segments["start"] + segments["end"]) / 2).to_numpy())
        asked = defaultdict(list)
        for place, cutoff, middle in zip(
            segments["place"], segments["cutoff"], middles, strict=True
        ):
            asked[min(cutoff, len(features.rows) - 1)].append((place, False))
            if "now" in predictor.outputs and cutoff >= 0:
                asked[min(middle, len(features.rows) - 1)].append((place, True))
        steady = predictor if isinstance(predictor, SteadyPredictor) else None
        said = []
        for row in range(len(features.rows) if steady else max(asked) + 1):
            predictor.add(features.row(row), row / info.rate)
            said += [steady.decoder.current] if steady else []
            for kind, logits in predictor.logits().items() if row in asked else ():
                width = len(classes[kind])
                if kind not in found:
                    found[kind] = np.full((len(table), width), -np.inf, np.float32)
                places = [place for place, is_now in asked[row] if is_now == (kind == "now")]
                found[kind][places] = logits[:width]
        if steady:
            tracks.append(_track(request, segments["video"][0], np.array(said), facts, info))
    return {kind: Ranking(classes[kind], scores) for kind, scores in found.items()}, tracks


def _track(request: Request, video: str, said: Ints, facts: StepsFacts, info: FeatureInfo) -> Track:
    """The scored stretch of the video, with all of its steps: those too early to foresee too."""
    table = request.dataset.segment_table.filter(video=video).sort("start", maintain_order=True)
    starts, stops = (info.first_row(table[edge].to_numpy()) for edge in ("start", "end"))
    true, actions = np.full(len(said), NO_LABEL), facts.names.actions
    for start, stop, label in zip(
        starts, stops, numbered(table["action"], actions)[0], strict=True
    ):
        true[start:stop] = label
    scored = request.split.span(request.part, video).holds_times(info.time_of(range(len(said))))
    return Track(true[scored], np.where(said == len(actions), NO_LABEL, said)[scored])
