"""What the head learns from: the memory's features on chosen rows, with their labels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from foreact.core.arrays import Bools, Floats, Ints
from foreact.steps.compact.memory import Memory
from foreact.steps.compact.prototypes import forward_filled_rows
from foreact.steps.compact.statistics import Statistics
from foreact.steps.timeline import Timeline

SCORES_AT_ONCE = 50_000_000  # videos run side by side, up to this many scores with their padding


class Samples(NamedTuple):
    steps: Floats  # the three kinds of `HeadFeatures`
    procedures: Floats
    goal_features: Floats
    next: Ints  # (M,) the class after the last action means none; -1 is inside the forbidden gap
    now: Ints  # (M,) likewise
    goals: Ints  # (M, levels)
    is_onset: Bools  # (M,) one of the paper's samples, not just any row
    names: np.ndarray  # (M,) of the video


def concatenated(parts: Sequence[Samples]) -> Samples:
    return Samples(*map(np.concatenate, zip(*parts, strict=True)))


def take_samples(
    lines: Sequence[Timeline],
    statistics: Statistics,
    onset_share: float,
    row_share: float,
    rng: np.random.Generator,
) -> list[Samples]:
    """Run the memory over `lines`, and stop at those shares of the cut-offs and of all rows."""
    waiting, parts = sorted(lines, key=lambda line: -line.length), []
    while waiting:
        count = max(
            1, SCORES_AT_ONCE // (waiting[0].length * statistics.prototypes.weights.shape[1])
        )
        group, waiting = waiting[:count], waiting[count:]
        chosen = [_choose(line, statistics, onset_share, row_share, rng) for line in group]
        videos = np.repeat(np.arange(len(group)), [len(labels[0]) for labels in chosen])
        stops, *labels = map(np.concatenate, zip(*chosen, strict=True))
        if len(stops):
            order = np.argsort(stops, kind="stable")
            features = _features(group, statistics, videos[order], stops[order])
            names = np.array([line.name for line in group])[videos]
            columns = (column[order] for column in (*labels, names))
            parts.append(Samples._make([*features, *columns]))
    return parts


def _choose(
    line: Timeline,
    statistics: Statistics,
    onset_share: float,
    row_share: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, ...]:
    """The rows to stop at, and the labels there."""
    onsets = np.flatnonzero((line.cutoffs >= 0) & (rng.random(len(line.cutoffs)) < onset_share))
    others = np.flatnonzero(rng.random(line.length) < row_share)
    rows = np.concatenate([line.cutoffs[onsets], others])
    coming, current = np.concatenate([onsets, line.step_next()[others]]), line.step_now()[rows]
    none = statistics.layout.action_count
    following, goals = line.targets(rows, coming, none)
    now = np.append(line.actions, none)[current]  # -1 picks the last
    return rows, following, now, goals, np.arange(len(rows)) < len(onsets)


def _features(
    lines: Sequence[Timeline], statistics: Statistics, videos: Ints, stops: Ints
) -> list[Floats]:
    """The features of each of `videos` on its row in `stops`, which rise."""
    prototypes = statistics.prototypes
    rows = np.zeros((stops[-1] + 1, len(lines), 2, prototypes.weights.shape[1] // 2), np.float32)
    for place, line in enumerate(lines):
        rows[: line.length, place] = prototypes.scores(forward_filled_rows(line)[: len(rows)])
    bounds = np.searchsorted(stops, np.arange(len(rows) + 1))
    memory, found = Memory(statistics, len(lines)), []
    for row, first, stop in zip(rows, bounds, bounds[1:], strict=False):
        memory.add(row)
        if stop > first:
            found.append(memory.features(videos[first:stop]))
    return [np.concatenate(kind) for kind in zip(*found, strict=True)]
