"""A video's rows beside its labelled steps: what both presets learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from foreact.core.arrays import Floats, Ints
from foreact.data.features import Features, read_features
from foreact.data.steps import NO_LABEL
from foreact.steps.config import StepsFacts


@dataclass(frozen=True, eq=False)
class Timeline:
    """A stretch of one video with S steps, by start. Places count rows from the stretch's first."""

    name: str
    recording: str  # what its other views share with it
    source: Features | Path  # large stores are opened when needed: a process has few file handles
    first: int  # the video's row at which the stretch begins
    length: int
    starts: Ints  # (S,) the first row of each step
    stops: Ints  # (S,) the row after its last
    cutoffs: Ints  # (S,) the last row from which it may be foreseen; negative when too early
    actions: Ints  # (S,)
    parts: Ints  # (S, P) verb and noun, where the data has them
    goals: Ints  # (S, levels)
    width: int  # of the rows that are read; a grid after that is left out
    stride: int = 1  # the video's rows from one of these to the next

    def read(self) -> Features:
        whole = read_features(self.source) if isinstance(self.source, Path) else self.source
        rows = slice(self.first, self.first + self.length * self.stride, self.stride)
        return Features(whole.path, whole.rows[rows, : self.width], whole.present[rows])

    def cut(self, first: int, stop: int) -> Self:
        """Rows `first` to `stop`, with the steps that start among them."""
        stop = min(stop, self.length)
        kept = (self.starts >= first) & ((self.starts < stop) | (stop == self.length))
        return replace(
            self,
            first=self.first + first * self.stride,
            length=stop - first,
            starts=self.starts[kept] - first,
            stops=np.minimum(self.stops[kept], stop) - first,
            cutoffs=self.cutoffs[kept] - first,
            actions=self.actions[kept],
            parts=self.parts[kept],
            goals=self.goals[kept],
        )

    def thinned(self, stride: int) -> Self:
        """Every `stride`-th row."""
        return replace(
            self,
            stride=self.stride * stride,
            length=-(-self.length // stride),
            starts=-(-self.starts // stride),
            stops=-(-self.stops // stride),
            cutoffs=self.cutoffs // stride,
        )

    def step_now(self) -> Ints:
        """(length,) the step under way on each row: of two, the later one; -1 for none."""
        steps = np.full(self.length, NO_LABEL)
        for step, (start, stop) in enumerate(zip(self.starts, self.stops, strict=True)):
            steps[start:stop] = step
        return steps

    def step_next(self) -> Ints:
        """(length,) the next step to start; -1 inside its forbidden gap, and after the last."""
        rows = np.arange(self.length)
        steps = np.searchsorted(np.maximum(self.starts, self.cutoffs + 1), rows, "right")
        return np.where(rows <= np.append(self.cutoffs, -1)[steps], steps, NO_LABEL)

    def targets(self, rows: Ints, coming: Ints, none: int) -> tuple[Ints, Ints]:
        """The next action and the goals on `rows`, whose next steps are `coming`.

        The action is `none` after the last step, and -1 inside a forbidden gap.
        """
        hidden = (coming == NO_LABEL) & (rows < self.starts.max(initial=0))
        goals = np.vstack([self.goals, np.full(self.goals.shape[1], NO_LABEL)])
        return (
            np.where(hidden, NO_LABEL, np.append(self.actions, none)[coming]),
            goals[np.where(coming == NO_LABEL, self.step_now()[rows], coming)],
        )


@dataclass(frozen=True, eq=False)
class Corpus:
    facts: StepsFacts
    train: list[Timeline]
    val: list[Timeline]  # a class that training lacks is numbered past the model's own


def onsets(timelines: Sequence[Timeline]) -> list[tuple[Timeline, int]]:
    """The paper's samples: each step that is not too early, as its timeline and its place there."""
    return [(line, int(step)) for line in timelines for step in np.flatnonzero(line.cutoffs >= 0)]


def procedure_level(lines: Sequence[Timeline], levels: int) -> int:
    """The goal level that changes least often within a video, whose goals are the procedures."""
    changes = [
        sum(int(np.count_nonzero(np.diff(line.goals[:, level]))) for line in lines)
        for level in range(levels)
    ]
    return int(np.argmin(changes)) if changes else NO_LABEL


def goal_priors(corpus: Corpus) -> list[Floats]:
    """For each level, the (A, G) chance of a goal given an action among the training samples."""
    names = corpus.facts.names
    actions = np.concatenate([line.actions[line.cutoffs >= 0] for line in corpus.train])
    goals = np.concatenate([line.goals[line.cutoffs >= 0] for line in corpus.train])
    return [
        goal_given_action(actions, goals[:, level], (len(names.actions), len(classes)))
        for level, classes in enumerate(names.goals.values())
    ]


def goal_given_action(actions: Ints, goals: Ints, shape: tuple[int, int]) -> Floats:
    """(A, G) co-occurrence prior of training labels. An action without counts keeps a zero row."""
    counts = np.zeros(shape, np.float32)
    labelled = (actions != NO_LABEL) & (goals != NO_LABEL)
    np.add.at(counts, (actions[labelled], goals[labelled]), 1)
    return np.asarray(counts / counts.sum(1, keepdims=True).clip(min=1))
