"""Counts which steps make up each procedure, and in what order."""

from collections.abc import Iterator, Sequence

import numpy as np

from foreact.core.arrays import Ints
from foreact.data.steps import NO_LABEL
from foreact.steps.compact.prototypes import LEAD_IN
from foreact.steps.compact.statistics import PHASES, Layout, Order
from foreact.steps.config import Names
from foreact.steps.timeline import Timeline, procedure_level

SKIPS = (1.0, 0.15, 0.05)  # what a step one, two and three places later counts as a successor
SWAP = 0.05  # and the step one place earlier
UNSEEN = 0.5  # occurrences of a step that are spread over all successors


def build_layout(lines: Sequence[Timeline], names: Names, stride: int) -> Layout:
    level = procedure_level(lines, len(names.goals))
    count = len(list(names.goals.values())[level]) if names.goals else 1
    holds = np.zeros((count, len(names.actions)), bool)
    for line in lines:
        goals = _procedures(line, level)
        holds[goals[goals != NO_LABEL], line.actions[goals != NO_LABEL]] = True
    holds[:, ~holds.any(0)] = True  # a step that never has a goal may come in any procedure
    actions = np.argsort(~holds, axis=1, kind="stable")[:, : holds.sum(1).max()]
    lengths = np.concatenate([line.stops - line.starts for line in lines])
    return Layout(
        actions,
        np.take_along_axis(holds, actions, 1),
        level,
        len(names.actions),
        stride,
        max(2.0, float(np.median(lengths))),
        max(line.length for line in lines),
    )


def count_order(lines: Sequence[Timeline], layout: Layout) -> Order:
    shape = layout.actions.shape
    first, seen, repeats = np.zeros((3, *shape))
    follows, precedes = np.zeros((2, *shape, shape[1]))
    waits, lengths, times, squares = np.zeros((4, *shape))
    runs = 0
    for goal, places, line, steps in _runs(lines, layout):
        runs += 1
        for skip, weight in enumerate(SKIPS):
            np.add.at(first[goal], places[skip : skip + 1], weight)
            np.add.at(follows[goal], (places[: -skip - 1], places[skip + 1 :]), weight)
        np.add.at(follows[goal], (places[1:], places[:-1]), SWAP)
        once, ranks = np.unique(places, return_index=True)
        precedes[goal][np.ix_(once, once)] += ranks[:, None] < ranks
        counts = np.bincount(places, minlength=shape[1])
        seen[goal] += counts
        repeats[goal] += (counts - 1).clip(min=0)
        starts, stops = line.starts[steps], line.stops[steps]
        idle = (line.starts - np.append(0, line.stops[:-1]))[steps].clip(min=0)
        when = np.log(starts + layout.step_rows)
        amounts = ((waits, idle), (lengths, stops - starts), (times, when), (squares, when**2))
        for total, amount in amounts:
            np.add.at(total[goal], places, amount)

    def chances(counts: np.ndarray, used: np.ndarray) -> np.ndarray:
        counts = counts + UNSEEN * used / used.sum(-1, keepdims=True)
        return np.asarray(counts / counts.sum(-1, keepdims=True), np.float32)

    def mean_of(total: np.ndarray) -> np.ndarray:
        """A step's own mean, as if it had also occurred once as the average step."""
        return np.asarray((total + total.sum() / max(seen.sum(), 1)) / (seen + 1), np.float32)

    half = mean_of(lengths) / 2
    phase_rows = np.stack([mean_of(waits) + LEAD_IN * layout.step_rows, half, half])
    assert len(phase_rows) == PHASES
    time = mean_of(times)
    reversed_ = precedes.transpose(0, 2, 1)
    return Order(
        chances(first, layout.used),
        chances(follows, layout.used[:, None]),
        ((precedes - reversed_).clip(min=0) / (precedes + reversed_ + 1)).astype(np.float32) ** 2,
        ((repeats + 0.5) / (seen + 2)).astype(np.float32),
        1 / phase_rows.clip(min=1.25),
        np.stack([time, np.sqrt((mean_of(squares) - time**2).clip(min=0.01))]),
        (max(runs - len(lines), 0) + 0.01) / max(sum(line.length for line in lines), 1),
    )


def _procedures(line: Timeline, level: int) -> Ints:
    return np.zeros_like(line.actions) if level == NO_LABEL else line.goals[:, level]


def _runs(lines: Sequence[Timeline], layout: Layout) -> Iterator[tuple[int, Ints, Timeline, Ints]]:
    """Each unbroken run of one procedure: which, its steps' places in it, and where they are."""
    places = np.zeros((len(layout.actions), layout.action_count), np.int64)
    owners, slots = np.nonzero(layout.used)
    places[owners, layout.actions[layout.used]] = slots
    for line in lines:
        goals = _procedures(line, layout.level)
        labelled = np.flatnonzero(goals != NO_LABEL)
        for steps in np.split(labelled, np.flatnonzero(np.diff(goals[labelled])) + 1):
            if len(steps):
                goal = int(goals[steps[0]])
                yield goal, places[goal, line.actions[steps]], line, steps
