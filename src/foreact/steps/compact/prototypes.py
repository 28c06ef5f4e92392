"""Fits the prototypes in closed form: whitened class means, scaled to unit length.

A few videos hold each step, so a class mean is noisy and carries its kitchen and its camera.
Unit length keeps the noisiest means from winning, and the second view, which takes each video's
running mean away, removes the scene.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from foreact.core.arrays import Floats
from foreact.data.steps import NO_LABEL
from foreact.steps.compact.statistics import STRETCHES, Layout, Prototypes
from foreact.steps.timeline import Timeline

LEAD_IN = 0.12  # of the median step: what is seen just before a step's cut-off
SPREAD_ROWS = 100_000  # at most about this many go into the covariance


@dataclass(frozen=True, eq=False)
class Sums:
    """Of some videos' rows in both views. Folds are fitted by adding the other folds' sums."""

    products: Floats  # (2, D, D)
    rows: int  # how many went into the products
    classes: Floats  # (2, C, D)

    def __add__(self, other: Self) -> Sums:
        products, classes = self.products + other.products, self.classes + other.classes
        return Sums(products, self.rows + other.rows, classes)


def forward_filled_rows(line: Timeline) -> Floats:
    """The timeline's (T, D) rows; a missing one repeats the one before."""
    features = line.read()
    newest = np.maximum.accumulate(np.where(features.present, np.arange(line.length), 0))
    return features.rows[newest].astype(np.float32, copy=False)


def mean_row(lines: Sequence[Timeline]) -> Floats:
    total = np.sum([forward_filled_rows(line).sum(0, np.float64) for line in lines], axis=0)
    return np.asarray(total / sum(line.length for line in lines), np.float32)


def accumulate_sums(
    lines: Sequence[Timeline], mean: Floats, layout: Layout, goal_counts: Sequence[int]
) -> Sums:
    width, count = len(mean), len(STRETCHES) * layout.action_count + sum(goal_counts)
    products = np.zeros((2, width, width), np.float32)
    classes = np.zeros((2, count, width), np.float32)
    every = 1 + sum(line.length for line in lines) // SPREAD_ROWS
    for line in lines:
        rows = forward_filled_rows(line) - mean
        seen = np.arange(1, len(rows) + 1, dtype=np.float32)[:, None]
        views = np.stack([rows, rows - rows.cumsum(0) / (seen + layout.step_rows)])
        for product, view in zip(products, views[:, ::every], strict=True):
            product += view.T @ view
        for label, first, stop in _stretches(line, layout, goal_counts):
            if stop > (first := max(first, 0)):
                # The root keeps one long step from drowning the others of its class.
                classes[:, label] += views[:, first:stop].sum(1) / (stop - first) ** 0.5
    return Sums(products, sum(-(-line.length // every) for line in lines), classes)


def fit_prototypes(sums: Sums, mean: Floats, shrinkage: float) -> Prototypes:
    """Each score has unit variance under the shrunk covariance; a class without rows scores 0."""
    weights = []
    for product, classes in zip(sums.products, sums.classes, strict=True):
        spread = product / max(sums.rows, 1)
        ridge = shrinkage * np.trace(spread) / len(mean) or 1.0
        solved = np.linalg.inv(spread + np.diag(np.full_like(mean, ridge))) @ classes.T
        weights.append(solved / np.sqrt((solved * classes.T).sum(0).clip(min=1e-20)))
    return Prototypes(mean, np.concatenate(weights, axis=1))


def _stretches(
    line: Timeline, layout: Layout, goal_counts: Sequence[int]
) -> Iterator[tuple[int, int, int]]:
    """Each class that some rows show, with the first of those rows and the one after the last."""
    lead = max(1, round(LEAD_IN * layout.step_rows))
    goal_places = len(STRETCHES) * layout.action_count + np.cumsum([0, *goal_counts])
    earlier = 0
    for step, action in enumerate(line.actions):
        start, stop, hidden = line.starts[step], line.stops[step], line.cutoffs[step] + 1
        middle = (start + stop + 1) // 2
        lead_in = (hidden - lead, hidden)
        wait = (min(line.starts[step - 1] if step else 0, hidden - lead), hidden)
        late = (min(middle, stop - 1), stop)
        for kind, rows in enumerate([lead_in, (start, middle), late, (start, stop), wait]):
            yield kind * layout.action_count + action, *rows
        for place, goal in zip(goal_places, line.goals[step], strict=False):
            if goal != NO_LABEL:
                yield place + goal, min(earlier, start), stop
        earlier = stop
