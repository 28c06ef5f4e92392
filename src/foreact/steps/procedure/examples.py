"""The labelled cycles of a procedure: all that its order and its times are learnt from."""

import io
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from foreact.core.arrays import Bools, Floats, Ints
from foreact.data.steps import NO_LABEL
from foreact.steps.timeline import Timeline

EXAMPLES = "procedure.npz"
START = -1  # the action of the entry that opens each cycle
MAX_CYCLES = 150  # of each goal
AHEAD = 12  # steps of an example that a plan looks through


class Labelled(NamedTuple):
    """One cycle. Times are seconds from the end of the cycle before, or the video's start."""

    goal: int
    actions: Ints
    starts: Floats
    stops: Floats


@dataclass(frozen=True, eq=False)
class Examples:
    """N entries: for each cycle a `START`, then its steps. `none` is also the end of a cycle."""

    actions: Ints  # (N,)
    goals: Ints  # (N,) cycles without a goal share one, after the named goals
    starts: Floats  # (N,) seconds
    stops: Floats
    stated: Ints  # (M, 3) goal, before and after, from order.csv
    none: int  # the number of actions
    level: int  # the goal level that tells procedures apart, or -1

    @classmethod
    def of(cls, cycles: Sequence[Labelled], stated: Ints, none: int, level: int) -> Self:
        by_goal = defaultdict(list)
        for cycle in cycles:
            by_goal[cycle.goal].append(cycle)
        kept = [c for own in by_goal.values() for c in own[:: -(-len(own) // MAX_CYCLES)]]
        return cls(
            np.concatenate([np.append(START, cycle.actions) for cycle in kept]),
            np.concatenate([np.full(len(cycle.actions) + 1, cycle.goal) for cycle in kept]),
            np.concatenate([np.append(0.0, cycle.starts) for cycle in kept]),
            np.concatenate([np.append(0.0, cycle.stops) for cycle in kept]),
            stated,
            none,
            level,
        )

    def save(self, path: Path) -> None:
        np.savez(path, **{field.name: getattr(self, field.name) for field in fields(self)})

    @classmethod
    def load(cls, data: bytes) -> Self:
        with np.load(io.BytesIO(data)) as file:
            return cls(**{name: a if a.ndim else a.item() for name, a in file.items()})

    @cached_property
    def is_step(self) -> Bools:
        return self.actions != START

    @cached_property
    def cycles(self) -> Ints:
        """(N,) each entry's cycle."""
        return np.cumsum(~self.is_step) - 1

    @cached_property
    def firsts(self) -> Ints:
        """(N,) the `START` of each entry's cycle."""
        return np.flatnonzero(~self.is_step)[self.cycles]

    @cached_property
    def ahead(self) -> Ints:
        """(N, AHEAD) the entries that follow each in its cycle, then -1."""
        places = np.arange(len(self.actions))[:, None] + np.arange(1, AHEAD + 1)
        cycles = np.append(self.cycles, np.full(AHEAD, -1))
        return np.where(cycles[places] == self.cycles[:, None], places, -1)

    @cached_property
    def repeats(self) -> Bools:
        """(none + 1,) whether an action ever occurs twice in a cycle."""
        pairs = np.column_stack([self.cycles, self.actions])[self.is_step]
        pairs, counts = np.unique(pairs, axis=0, return_counts=True)
        return np.isin(np.arange(self.none + 1), pairs[counts > 1, 1])

    def sequences(self, goal: int) -> list[list[int]]:
        own = self.actions[self.goals == goal]
        return [cycle[1:].tolist() for cycle in np.split(own, np.flatnonzero(own == START))[1:]]


def labelled_cycles(
    lines: Sequence[Timeline], level: int, goals: int, none: int, rate: float
) -> Iterator[Labelled]:
    """A cycle ends where the goal changes, or where the same steps begin again."""
    for line in lines:
        known = np.flatnonzero(line.actions < none)
        own = line.goals[:, level] if level != NO_LABEL else np.full_like(line.actions, NO_LABEL)
        own = np.where((own == NO_LABEL) | (own > goals), goals, own)
        if (own[known] != goals).any():  # a step without a goal belongs to the cycle around it
            named = np.flatnonzero(own != goals)
            own = own[named[(np.searchsorted(named, np.arange(len(own)), "right") - 1).clip(0)]]
        for run in np.split(known, np.flatnonzero(np.diff(own[known])) + 1) if len(known) else ():
            waits = line.starts[run[1:]] - line.stops[run[:-1]]
            for cycle in _cycles_of(line.actions[run].tolist(), waits):
                steps = run[cycle]
                origin = min(line.stops[steps[0] - 1], line.starts[steps[0]]) if steps[0] else 0
                starts, stops = (
                    (rows[steps] - origin) / rate for rows in (line.starts, line.stops)
                )
                yield Labelled(int(own[steps[0]]), line.actions[steps], starts, stops)


def _cycles_of(actions: list[int], waits: Ints) -> list[slice]:
    """The whole cycles of one goal's steps. Steps that end on something new are a loop in one."""
    first, last, whole = actions[0], actions[-1], [slice(None)]
    pairs = list(pairwise(actions))
    counts = Counter(pair for pair in pairs if pair[0] != pair[1])
    into_first = Counter({pair: count for pair, count in counts.items() if pair[1] == first})
    if last not in actions[:-1] or not into_first:
        return whole
    usual = {
        pair: np.median(waits[[own == pair for own in pairs]])
        for pair, count in counts.items()
        if 2 * count >= into_first.total()
    }
    longest = sorted(usual, key=usual.__getitem__, reverse=True)
    if (last, first) in counts:
        seam = last, first
    elif into_first.total() < 3:
        return whole
    elif len(longest) > 1 and usual[longest[0]] > 1.5 * usual[longest[1]] + 1:
        seam = longest[0]  # the labels begin or end in mid-cycle, but people rest between cycles
    else:
        seam = into_first.most_common(1)[0][0]
    cuts = [
        place + 1
        for place, pair in enumerate(pairs)
        if pair == seam or (pair[0] == seam[0] and 0 < counts[pair] < counts[seam])
    ]
    bounds = [*[0] * (first == seam[1]), *cuts, *[len(actions)] * (last == seam[0])]
    return [slice(*ends) for ends in pairwise(bounds)] or whole
