"""Scores forecast boxes on labelled tracks, by the protocol that JAAD's papers share."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from foreact.core.arrays import Floats
from foreact.core.boxes import within_spread
from foreact.core.errors import DataError
from foreact.data.dataset import Dataset
from foreact.data.splits import Split
from foreact.evaluation import Evaluation, ForecastError
from foreact.evaluation.resampling import resampled_mean
from foreact.tracking.history import Histories, histories
from foreact.tracking.labelled import LabelledTrack, labelled_tracks

OBSERVED_S = 0.5
HORIZONS_S = (0.5, 1.0, 1.5)
STRIDE_S = 7 / 30
VELOCITY_S = 1 / 3  # the constant velocity is the mean over this time: 10 frames of JAAD


class Windows(NamedTuple):
    """W stretches of one track."""

    track: LabelledTrack
    period_s: float
    observed: Floats  # (W, O, 4)
    true: Floats  # (W, F, 4)

    @property
    def ahead_s(self) -> Floats:
        return np.arange(1, self.true.shape[1] + 1) * self.period_s

    def histories(self) -> Histories:
        count, length = self.observed.shape[:2]
        lags_s = np.tile(np.arange(length) * self.period_s, count)
        boxes = self.observed[:, ::-1].reshape(-1, 4)
        return histories(lags_s, boxes, [length] * count, np.array(self.track.size))


class Truth(NamedTuple):
    windows: list[Windows]
    reach_s: float  # the longest horizon that any track is long enough for
    source: str  # which tracks, in words


def read_truth(dataset: Dataset, split: Split, part: str) -> Truth:
    tracks = labelled_tracks(dataset, split, part)
    for reach_s in reversed(HORIZONS_S):
        if cut := list(windows(tracks, reach_s, jaad=dataset.source == "jaad")):
            return Truth(cut, reach_s, f"the {part} tracks of {split.name}")
    raise DataError(
        f"{dataset.root / 'boxes.csv'}: no {part} track lasts {OBSERVED_S + HORIZONS_S[0]:g} s. "
        "Fill in the track column, or label for longer."
    )


def score(results: Iterable[tuple[Floats, Floats]], truth: Truth) -> Evaluation:
    """`results` has the (W, F, 4) boxes and (W, F, 2) spreads for each of the truth's windows."""
    cut, reach_s = truth.windows, truth.reach_s
    baselines = {"hold_still": hold_still, "constant_velocity": constant_velocity}
    errors: dict[str, list[Floats]] = {name: [] for name in ("model", *baselines)}
    covered = []
    for (boxes, spreads), each in zip(results, cut, strict=True):
        covered.append(within_spread(boxes, spreads, each.true).ravel())
        futures = {"model": boxes} | {name: baseline(each) for name, baseline in baselines.items()}
        for name, future in futures.items():
            errors[name].append(squared_errors(future, each.true).mean(0))

    counts = [len(each.true) for each in cut]
    scores: dict[str, Any] = _mse(errors["model"], cut, reach_s) | {
        "spread_coverage": 100 * float(np.concatenate(covered).mean()),
        "windows": sum(counts),
        "baselines": {name: _mse(errors[name], cut, reach_s) for name in baselines},
        "protocol": (
            f"Windows of {OBSERVED_S:g} s seen and {reach_s:g} s forecast, along "
            f"{truth.source}. MSE is in square pixels, "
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
    videos = np.array([each.track.video for each in cut])
    shares = [100 * own.mean() * count for own, count in zip(covered, counts, strict=True)]
    resampled = {"spread_coverage": resampled_mean(videos, shares, counts)}
    for key, (means, sizes) in _by_track(errors["model"], cut, reach_s).items():
        if sizes.any():
            resampled[key] = resampled_mean(videos, means * sizes, sizes)
    error = ForecastError("RMS pixels", times_s.tolist(), roots)
    return Evaluation(scores, forecast_error=error, resampled=resampled)


def windows(tracks: Iterable[LabelledTrack], horizon_s: float, *, jaad: bool) -> Iterator[Windows]:
    """JAAD's own protocol cuts by position, over any gap. Other tracks are cut where they skip."""
    for track in (track for track in tracks if len(track.frames) > 1):
        steps = np.diff(track.frames)
        step = np.bincount(np.minimum(steps, 10_000)).argmax()
        period_s = step / track.rate
        observed, ahead = max(2, round(OBSERVED_S / period_s)), count_within(horizon_s, period_s)
        for piece in [track] if jaad else track.cut_at(np.flatnonzero(steps != step) + 1):
            if ahead and len(piece.boxes) >= observed + ahead + jaad:
                stride = max(1, round(STRIDE_S / period_s))
                starts = np.arange(0, len(piece.boxes) - observed - ahead + 1, stride)
                boxes = piece.boxes[starts[:, None] + np.arange(observed + ahead)]
                yield Windows(piece, period_s, boxes[:, :observed], boxes[:, observed:])


def count_within(horizon_s: float, period_s: float) -> int:
    return int(horizon_s / period_s + 0.1)  # 29.97 frames a second count as 30


def hold_still(windows: Windows) -> Floats:
    return np.broadcast_to(windows.observed[:, -1:], windows.true.shape)


def constant_velocity(windows: Windows) -> Floats:
    observed = windows.observed
    back = min(max(1, round(VELOCITY_S / windows.period_s)), observed.shape[1] - 1)
    velocity = (observed[:, -1] - observed[:, -1 - back]) / (back * windows.period_s)
    return np.asarray(observed[:, -1:] + velocity[:, None] * windows.ahead_s[:, None])


def squared_errors(futures: Floats, true: Floats) -> Floats:
    """(W, F) in square pixels, averaged over the four corner coordinates."""
    return np.asarray(np.square(futures - true).mean(-1))


def _mse(errors: Sequence[Floats], cut: Sequence[Windows], reach_s: float) -> dict[str, Any]:
    """None for a horizon that the tracks are too short, or their labels too sparse, to score."""
    return {
        key: float(np.average(means, weights=sizes)) if sizes.any() else None
        for key, (means, sizes) in _by_track(errors, cut, reach_s).items()
    }


def _by_track(
    errors: Sequence[Floats], cut: Sequence[Windows], reach_s: float
) -> dict[str, Floats]:
    """For each horizon, (2, tracks) their mean errors, and how many windows each is of."""
    return {
        f"mse@{horizon_s}s": np.transpose(
            [
                (by_frame[:count].mean(), len(each.true))
                if horizon_s <= reach_s and (count := count_within(horizon_s, each.period_s))
                else (0.0, 0)
                for by_frame, each in zip(errors, cut, strict=True)
            ]
        )
        for horizon_s in HORIZONS_S
    }
