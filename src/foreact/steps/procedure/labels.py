"""Reads a procedure from a data set: its labelled cycles, and the order that `order.csv` states."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from foreact.core.errors import DataError, suggest
from foreact.data.dataset import Dataset
from foreact.data.segments import goal_levels
from foreact.data.tables import LINE, read_table
from foreact.steps.procedure.examples import Examples, labelled_cycles
from foreact.steps.procedure.rules import closure
from foreact.steps.timeline import Corpus, Timeline, procedure_level

ORDER = "order.csv"


def examples_of(corpus: Corpus, lines: Sequence[Timeline], datasets: Sequence[Dataset]) -> Examples:
    names, rate = corpus.facts.names, corpus.facts.features.rate
    level = procedure_level(corpus.train, len(names.goals))
    goals = list(names.goals.values())[level] if names.goals else ()
    cycles = list(labelled_cycles(lines, level, len(goals), len(names.actions), rate))
    steps: list[set[int]] = [set() for _ in range(len(goals) + 1)]
    for cycle in cycles:
        steps[cycle.goal].update(cycle.actions.tolist())
    stated: list[tuple[int, int, int]] = []
    for dataset in datasets:
        if (path := dataset.root / ORDER).is_file():
            table = dataset.segment_table
            columns = ["action", *goal_levels(table)]
            labelled = {name for column in columns for name in table[column].drop_nulls()}
            stated += _stated_order(path, names.actions, goals, steps, labelled)
    return Examples.of(cycles, np.array(stated, np.int64).reshape(-1, 3), len(names.actions), level)


def _stated_order(
    path: Path,
    actions: Sequence[str],
    goals: Sequence[str],
    steps: Sequence[set[int]],
    labelled: set[str],
) -> Iterator[tuple[int, int, int]]:
    """Each goal, before and after. A row without a goal holds wherever both of its steps occur.

    `steps` are each goal's actions. Names that are `labelled` but never trained on are passed over.
    """
    table = read_table(path, {"before": pl.String, "after": pl.String}, {"goal": pl.String})

    def place(name: str, known: Sequence[str], line: int) -> int | None:
        fits = [p for p, own in enumerate(known) if own == name]
        fits = fits or [p for p, own in enumerate(known) if own.casefold() == name.casefold()]
        if not fits and name.casefold() not in map(str.casefold, labelled):
            raise DataError(f"{path}:{line}: segments.csv has no {name!r}. {suggest(name, known)}")
        return fits[0] if fits else None

    pairs: list[list[tuple[int, int]]] = [[] for _ in steps]
    for line, goal, *names in table.select(LINE, "goal", "before", "after").iter_rows():
        before, after = (place(name, actions, line) for name in names)
        owners = [place(goal, goals, line)] if goal and goals else range(len(steps))
        for owner in owners:
            # A step before itself only says that it is done twice.
            if owner is None or before is None or after is None or before == after:
                continue
            if (goal and goals) or {before, after} <= steps[owner]:
                pairs[owner].append((before, after))
                if after in closure(pairs[owner])[after]:
                    raise DataError(
                        f"{path}:{line}: with the rows above, {names[1]!r} must come before "
                        "itself. Remove a row: the order is of each step's first occurrence."
                    )
                yield owner, before, after
