"""Several evaluations as one: the mean and spread of splits, and models side by side."""

import statistics
from collections.abc import Mapping, Sequence
from typing import Any


def headline(scores: Mapping[str, Any]) -> dict[str, float]:
    """The single scores, without the tables, counts and sentences beside them."""
    return {key: value for key, value in scores.items() if isinstance(value, float)}


def over_splits(each: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
    """The mean of every score, with the headline scores' standard deviations under `spread`."""
    runs = list(each.values())
    own = ("notes", "intervals")  # these have no mean
    mean: dict[str, Any] = _mean([{k: v for k, v in run.items() if k not in own} for run in runs])
    mean["provenance"] = mean.get("provenance", {}) | {"split": ", ".join(each)}
    spread = {
        key: statistics.stdev(run[key] for run in runs)
        for key in headline(mean)
        if all(key in headline(run) for run in runs)
    }
    return mean | {"spread": spread, "notes": _named_notes(each), "splits": dict(each)}


def side_by_side(each: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
    """Each model's scores under `models`, and above them what all have in common."""
    first, *others = (run["provenance"] for run in each.values())
    notes, baselines = _named_notes(each), [run.get("baselines") for run in each.values()]
    if any(own != baselines[0] for own in baselines):  # some are built on a model's own boxes
        notes.append(f"The baselines in the table are those of {next(iter(each))}.")
    return {
        "models": dict(each),
        "provenance": {k: v for k, v in first.items() if all(o.get(k) == v for o in others)},
        "protocol": " ".join(dict.fromkeys(run.get("protocol", "") for run in each.values())),
        "notes": notes,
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
