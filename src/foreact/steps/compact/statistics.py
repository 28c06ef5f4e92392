"""What the compact model counts from its training set, with no gradient. Stored as one .npz."""

import io
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np

from foreact.core.arrays import Bools, Floats, Ints

# An action has one prototype for each of these stretches of its steps.
STRETCHES = ("lead-in", "early", "late", "whole", "wait")
PHASES = 3  # the first three are the filter's states


@dataclass(frozen=True, eq=False)
class Layout:
    """G procedures of up to K steps. A procedure is a goal, or everything where there is none."""

    actions: Ints  # (G, K) the action of each place
    used: Bools  # (G, K) False for padding
    level: int  # the goal level that the procedures are the classes of, or -1
    action_count: int
    stride: int  # the model looks at every stride-th row; all lengths here count those
    step_rows: float  # the median length of a step
    longest_rows: int  # of a training video; older evidence fades


@dataclass(frozen=True, eq=False)
class Prototypes:
    """Linear scores of C classes: each stretch of each action, then every goal."""

    mean: Floats  # (D,)
    weights: Floats  # (D, 2 C) for a row as it is, then for a row less its video's running mean

    def scores(self, rows: Floats) -> Floats:
        """(..., 2, C) for (..., D) rows. Being linear, they can lose their running mean later."""
        return np.asarray((rows - self.mean) @ self.weights).reshape(*rows.shape[:-1], 2, -1)


@dataclass(frozen=True, eq=False)
class Order:
    """How each procedure goes."""

    first: Floats  # (G, K) the chance of being the first step
    follows: Floats  # (G, K, K) the chance that the column's step comes after the row's
    before: Floats  # (G, K, K) how surely the row's step precedes the column's, 0 to 1
    repeats: Floats  # (G, K) the share of a step's occurrences that are not its first
    leaves: Floats  # (PHASES, G, K) the chance on each row that a phase ends
    usual_time: Floats  # (2, G, K) mean and spread of the log of the row on which a step starts
    switches: float  # the chance on each row that another procedure begins


@dataclass(frozen=True, eq=False)
class Statistics:
    layout: Layout
    prototypes: Prototypes
    order: Order

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = vars(self.layout) | vars(self.prototypes) | vars(self.order)
        np.savez(path, **arrays)

    @classmethod
    def load(cls, data: bytes) -> Self:
        with np.load(io.BytesIO(data)) as file:
            arrays = {name: a if a.ndim else a.item() for name, a in file.items()}
        layout, prototypes, order = (
            {field.name: arrays[field.name] for field in fields(kind)}
            for kind in (Layout, Prototypes, Order)
        )
        return cls(Layout(**layout), Prototypes(**prototypes), Order(**order))
