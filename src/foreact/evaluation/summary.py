"""Several evaluations as one: the mean and spread of splits, and models side by side."""

import statistics
from collections.abc import Mapping, Sequence
from typing import Any

from foreact.evaluation import Evaluation
from foreact.evaluation.measures import main_measure
from foreact.evaluation.resampling import paired_interval


def headline(scores: Mapping[str, Any]) -> dict[str, float]:
    """The single scores, without the tables, counts and sentences beside them."""
    return {key: value for key, value in scores.items() if isinstance(value, float)}


def over_splits(splits: Mapping[str, Evaluation]) -> Evaluation:
    """The mean of every score, with the headline scores' standard deviations under `spread`."""
    each = {name: split.scores for name, split in splits.items()}
    runs = list(each.values())
    own = ("notes", "intervals")
    mean: dict[str, Any] = _mean([{k: v for k, v in run.items() if k not in own} for run in runs])
    mean["provenance"] = mean.get("provenance", {}) | {"split": ", ".join(each)}
    spread = {
        key: statistics.stdev(run[key] for run in runs)
        for key in headline(mean)
        if all(key in headline(run) for run in runs)
    }
    more = {
        "main": main_measure(mean),
        "intervals": _mean_intervals([run.get("intervals", {}) for run in runs]),
        "spread": spread,
        "notes": _named_notes(each),
        "splits": each,
    }
    return Evaluation(mean | more, splits=dict(splits))


def side_by_side(models: Mapping[str, Evaluation]) -> Evaluation:
    """Each model's scores under `models`, and above them what all have in common.

    `differences` has each later model's scores less the first one's, with paired intervals.
    """
    each = {name: model.scores for name, model in models.items()}
    first, *others = (run["provenance"] for run in each.values())
    notes, baselines = _named_notes(each), [run.get("baselines") for run in each.values()]
    if any(own != baselines[0] for own in baselines):  # some are built on a model's own boxes
        notes.append(f"The baselines in the table are those of {next(iter(each))}.")
    (_, base), *rivals = models.items()
    shared = [
        key for key in headline(base.scores) if all(key in headline(s) for s in each.values())
    ]
    scores = {
        "models": each,
        "main": main_measure(dict.fromkeys(shared, 0.0)),
        "differences": {name: _differences(base, rival) for name, rival in rivals},
        "provenance": {k: v for k, v in first.items() if all(o.get(k) == v for o in others)},
        "protocol": " ".join(dict.fromkeys(run.get("protocol", "") for run in each.values())),
        "notes": notes,
    }
    return Evaluation(scores, models=dict(models))


def _differences(base: Evaluation, rival: Evaluation) -> dict[str, dict[str, float]]:
    pairs = zip(base.splits.values() or [base], rival.splits.values() or [rival], strict=True)
    ends = _mean_intervals([_paired(*pair) for pair in pairs])
    ours, theirs = headline(base.scores), headline(rival.scores)
    return {k: {"difference": theirs[k] - ours[k], **ends.get(k, {})} for k in ours if k in theirs}


def _paired(base: Evaluation, rival: Evaluation) -> dict[str, dict[str, float]]:
    shared = [key for key in base.resampled if key in rival.resampled]
    found = {key: paired_interval(base.resampled[key], rival.resampled[key]) for key in shared}
    return {key: ends for key, ends in found.items() if ends}


def _mean_intervals(splits: Sequence[Mapping[str, Any]]) -> dict[str, dict[str, float]]:
    """The mean of their ends. Splits share videos, so their mean may be no surer than one is."""
    return {
        key: {
            "count": round(statistics.fmean(split[key]["count"] for split in splits)),
            **{
                end: statistics.fmean(split[key][end] for split in splits)
                for end in ("low", "high")
            },
        }
        for key in splits[0]
        if all(key in split for split in splits)
    }


def _named_notes(each: Mapping[str, dict[str, Any]]) -> list[str]:
    """A note that not all have says whose it is."""
    notes = {name: run.get("notes", ()) for name, run in each.items()}
    named = (
        note if all(note in other for other in notes.values()) else f"{name}: {note}"
        for name, own in notes.items()
        for note in own
    )
    return list(dict.fromkeys(named))


def _mean(values: Sequence[Any]) -> Any:
    """Over the splits that have a value. Names and counts are kept only where all agree."""
    values = [value for value in values if value is not None]
    if all(value == values[0] for value in values):
        return values[0] if values else None
    if isinstance(values[0], float):
        return statistics.fmean(values)
    if isinstance(values[0], dict):
        keys = dict.fromkeys(key for value in values for key in value)
        means = {key: _mean([value.get(key) for value in values]) for key in keys}
        return {key: mean for key, mean in means.items() if mean is not None}
    if isinstance(values[0], list) and all(
        len(value) == len(values[0]) and not any(isinstance(item, str) for item in value)
        for value in values
    ):
        return [_mean(items) for items in zip(*values, strict=True)]
    return None
