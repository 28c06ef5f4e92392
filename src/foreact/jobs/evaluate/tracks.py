"""Asks the parts that read labelled tracks and no video: the forecaster, and intent."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from foreact.core.arrays import Ints
from foreact.core.errors import DataError
from foreact.data.steps import NO_LABEL
from foreact.evaluation import Evaluation, forecasts, intent
from foreact.jobs.evaluate.request import Request
from foreact.motion.forecaster import Forecaster
from foreact.steps.per_track.config import IntentConfig
from foreact.steps.per_track.intents import TrackIntents
from foreact.steps.per_track.labels import TrackSequence, track_sequences


def evaluate_forecasts(request: Request) -> Evaluation:
    request.refuse_settings()
    forecaster = Forecaster(request.parts["forecaster"], request.device)
    truth = forecasts.read_truth(request.dataset, request.split, request.part)
    results = (
        forecaster.of_histories(
            each.histories(), np.broadcast_to(each.ahead_s, each.true.shape[:2])
        )
        for each in request.progress.over(truth.windows, "Forecasting", len(truth.windows))
    )
    return forecasts.score(results, truth)


def evaluate_intent(request: Request) -> Evaluation:
    request.refuse_settings()
    part, split = request.parts["intent"], request.split
    model, gap_s = TrackIntents(part, request.device), part.config(IntentConfig).gap_s
    sequences, trained = (
        [each for each in track_sequences(request.dataset, split, name) if len(each.segments)]
        for name in (request.part, "train")
    )
    labels = _labels(sequences, model, gap_s)
    if not sequences or (labels["next"] == NO_LABEL).all():
        raise DataError(
            f"{request.dataset.root / 'segments.csv'}: no {request.part} track has steps for "
            f"{gap_s:g} s. Label some, or choose another --split."
        )
    each = [
        model.chances(sequence.track.histories_at(intent.sampled_rows(sequence.track.times_s)))
        for sequence in request.progress.over(sequences, "Reading the tracks", len(sequences))
    ]
    chances = {kind: np.concatenate([one[kind] for one in each]) for kind in each[0]}
    tracks = [sequence.track for sequence in sequences]
    truth = intent.Truth(
        labels,
        _labels(trained or sequences, model, gap_s),
        model.classes["next"],
        [f"{t.video} {t.name}" for t in tracks for _ in intent.sampled_rows(t.times_s)],
        gap_s,
        f"the labelled {request.part} tracks of {split.name}",
    )
    return intent.score(chances, truth)


def _labels(sequences: Sequence[TrackSequence], model: TrackIntents, gap_s: float) -> intent.Labels:
    found: dict[str, list[Ints]] = defaultdict(list)
    for sequence in sequences:
        now_s = sequence.track.times_s[intent.sampled_rows(sequence.track.times_s)]
        actions = model.classes["now"]
        for kind, times_s in {"now": now_s, "next": now_s + gap_s}.items():
            found[kind].append(sequence.labels("action", actions, times_s))
        found["soon"].append(sequence.labels("action", actions, now_s[:, None] + intent.SOON_S))
        for level in model.classes.keys() - {"now", "next"}:
            found[level].append(sequence.labels(level, model.classes[level], now_s))
    return {kind: np.concatenate(parts) for kind, parts in found.items()}
