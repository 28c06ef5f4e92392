"""Scores a forecaster on labelled tracks, by the protocol that JAAD's papers share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from foreact.core.arrays import Floats
from foreact.core.errors import DataError, SettingError
from foreact.core.evaluation import Evaluation, ForecastError
from foreact.jobs.evaluation import Request
from foreact.motion import metrics
from foreact.motion.forecaster import Forecaster
from foreact.motion.metrics import HORIZONS_S, Windows
from foreact.tracking.labelled import labelled_tracks

BASELINES = {"hold_still": metrics.hold_still, "constant_velocity": metrics.constant_velocity}


def score(request: Request) -> Evaluation:
    if request.settings:
        raise SettingError("A forecaster is scored by one fixed protocol. Leave out --set.")
    model = request.models[-1]
    part = model.part("forecaster")
    assert part  # it is what brought the request here
    forecaster = Forecaster(part, request.device)
    reach_s, cut = _windows(request)
    errors: dict[str, list[Floats]] = {name: [] for name in ("model", *BASELINES)}
    held = []
    for each in request.progress.over(cut, "Forecasting", len(cut)):
        ahead_s = np.broadcast_to(each.ahead_s, each.true.shape[:2])
        forecast = forecaster.of_histories(each.histories(), ahead_s)
        held.append(metrics.within_spread(*forecast, each.true).ravel())
        futures = {"model": forecast.boxes} | {name: way(each) for name, way in BASELINES.items()}
        for name, boxes in futures.items():
            errors[name].append(metrics.squared_errors(boxes, each.true).mean(0))

    counts = [len(each.true) for each in cut]
    scores: dict[str, Any] = _mse(errors["model"], cut, reach_s) | {
        "spread_coverage": 100 * float(np.concatenate(held).mean()),
        "windows": sum(counts),
        "baselines": {name: _mse(errors[name], cut, reach_s) for name in BASELINES},
        "protocol": (
            f"Windows of {metrics.OBSERVED_S:g} s seen and {reach_s:g} s forecast, along the "
            f"{request.part} tracks of {request.chosen_split.name}. MSE is in square pixels, "
            "over the four corner coordinates and all frames up to its time. Constant velocity "
            "is that of the last third of a second. A spread should cover 80% of true centres."
        ),
    }
    times_s = np.linspace(0, reach_s, 16)
    curves = {
        name: np.average(
            [np.interp(times_s, [0, *w.ahead_s], [0, *e]) for w, e in zip(cut, each, strict=True)],
            axis=0,
            weights=counts,
        )
        for name, each in errors.items()
    }
    roots = {name: np.sqrt(curve).tolist() for name, curve in curves.items()}
    return Evaluation(scores, forecast_error=ForecastError("RMS pixels", times_s.tolist(), roots))


def _windows(request: Request) -> tuple[float, list[Windows]]:
    """The windows of the longest horizon that any track is long enough for."""
    dataset = request.dataset
    request.videos()  # refuses an empty part
    tracks = labelled_tracks(dataset, request.chosen_split, request.part)
    for reach_s in reversed(HORIZONS_S):
        if cut := list(metrics.windows(tracks, reach_s, jaad=dataset.source == "jaad")):
            return reach_s, cut
    raise DataError(
        f"{dataset.root / 'boxes.csv'}: no {request.part} track lasts "
        f"{metrics.OBSERVED_S + HORIZONS_S[0]:g} s. Fill in the track column, or label for longer."
    )


def _mse(errors: Sequence[Floats], cut: Sequence[Windows], reach_s: float) -> dict[str, Any]:
    """None for a horizon that the tracks are too short, or their labels too sparse, to score."""
    scores: dict[str, Any] = {}
    for horizon_s in HORIZONS_S:
        means = [
            (by_frame[:count].mean(), len(each.true))
            for by_frame, each in zip(errors, cut, strict=True)
            if horizon_s <= reach_s and (count := metrics.count_within(horizon_s, each.period_s))
        ]
        values, weights = np.array(means).reshape(-1, 2).T
        scores[f"mse@{horizon_s}s"] = float(np.average(values, weights=weights)) if means else None
    return scores
