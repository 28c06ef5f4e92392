"""Several splits' scores as one: their mean and spread."""

import statistics
from collections.abc import Mapping, Sequence
from typing import Any


def headline(scores: Mapping[str, Any]) -> dict[str, float]:
    """The single scores, without the tables, counts and sentences beside them."""
    return {key: value for key, value in scores.items() if isinstance(value, float)}


def over_splits(each: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
    """The mean of every score, with the headline scores' standard deviations under `spread`."""
    runs = list(each.values())
    mean: dict[str, Any] = _mean([{k: v for k, v in run.items() if k != "notes"} for run in runs])
    spread = {
        key: statistics.stdev(run[key] for run in runs)
        for key in headline(mean)
        if all(key in headline(run) for run in runs)
    }
    notes = [f"{name}: {note}" for name, run in each.items() for note in run.get("notes", ())]
    return mean | {"spread": spread, "notes": notes, "splits": dict(each)}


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
