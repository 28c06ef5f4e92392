"""Intervals by the bootstrap: each score again, on videos that are drawn with replacement.

The draws depend only on the number of videos, so two models' scores on them pair up.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from foreact.core.arrays import Floats

DRAWS = 1000
FEWEST_GROUPS = 5  # fewer say nothing about how a score varies


class Resampled(NamedTuple):
    groups: Sequence[str]  # what was drawn
    size: int  # how many answers the score is of
    values: Floats  # (DRAWS,) NaN where a draw has nothing to score


@lru_cache(maxsize=4)
def draws(groups: int) -> Floats:
    """(DRAWS, groups) how often each is drawn."""
    chances = np.full(groups, 1 / groups)
    return np.random.default_rng(0).multinomial(groups, chances, DRAWS).astype(np.float32)


def resampled_mean(
    videos: ArrayLike, sums: ArrayLike, counts: ArrayLike = 1, classes: ArrayLike = 0
) -> Resampled:
    """Of `sums` over `counts`, one of each for N answers. With `classes`, of the classes' mean.

    Whole videos are drawn, as their answers are alike. With too few, single answers have to do.
    """
    names, groups = np.unique(np.asarray(videos), return_inverse=True)
    if len(names) < FEWEST_GROUPS:
        names = groups = np.arange(len(groups))
    sums, counts, classes = np.broadcast_arrays(sums, counts, classes)
    kinds, labels = np.unique(classes, return_inverse=True)
    tables = np.zeros((2, len(names), len(kinds)), np.float32)
    for table, values in zip(tables, (sums, counts), strict=True):
        np.add.at(table, (groups, labels), values)
    values = class_mean(*draws(len(names)) @ tables)
    return Resampled(list(map(str, names)), int(counts.sum()), values)


def class_mean(sums: Floats, counts: Floats) -> Floats:
    """(..., C) twice to (...): over the classes that have a count, or NaN."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.asarray(np.where(counts > 0, sums / counts, 0).sum(-1) / (counts > 0).sum(-1))


def interval_of(resampled: Resampled) -> dict[str, float] | None:
    """The middle 95% of its values."""
    values = resampled.values[~np.isnan(resampled.values)]
    if len(resampled.groups) < FEWEST_GROUPS or not len(values):
        return None
    low, high = np.percentile(values.astype(float), [2.5, 97.5]).round(3).tolist()
    return {"count": resampled.size, "low": low, "high": high}


def paired_interval(one: Resampled, other: Resampled) -> dict[str, float] | None:
    """Of `other` less `one`, if both were scored on the same."""
    if list(one.groups) != list(other.groups):
        return None
    return interval_of(one._replace(values=other.values - one.values))
