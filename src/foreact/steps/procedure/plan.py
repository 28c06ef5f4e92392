"""The coming steps, and when each should start."""

from typing import NamedTuple

import numpy as np

from foreact.core.arrays import Floats
from foreact.steps.procedure.alignment import Alignment

LENGTH = 5
LEAST_CHANCE = 0.02  # that the examples give a step of coming at all
RANGE = np.array([0.1, 0.5, 0.9])


class Coming(NamedTuple):
    action: int
    chance: float  # that it comes, among the next dozen steps
    # For each of M examples that have it: their weight, the wait before their next step, and the
    # seconds from that step's start to this one's, at the usual pace.
    weights: Floats
    waits_s: Floats
    offsets_s: Floats

    def starts_in_s(self, left_s: Floats, pace: float, *, waiting: bool) -> Floats:
        """The `RANGE` quantiles, given those of the time left in the step or wait under way."""
        after_s = self.offsets_s if waiting else self.offsets_s + self.waits_s
        times_s = (pace * after_s[:, None] + left_s).ravel()
        order = np.argsort(times_s)
        weights = np.repeat(self.weights, len(left_s))[order]
        return np.interp(RANGE, (weights.cumsum() - weights / 2) / weights.sum(), times_s[order])


def plan_from(alignment: Alignment, first: int) -> list[Coming]:
    """`first`, then the likeliest step after each, until the cycle is complete."""
    procedure = alignment.procedure
    examples, durations = procedure.examples, procedure.durations
    places, weights, ahead = alignment.futures
    actions = np.where(ahead < 0, procedure.none, examples.actions[ahead])
    starts_s = (examples.starts[ahead] - examples.stops[places, None]).clip(min=0)
    starts_s /= durations.paces[places, None]

    plan: list[Coming] = []
    action, usual_s = first, 0.0
    while action != procedure.none and len(plan) < LENGTH:
        turn = 1 + sum(step.action == action for step in plan)
        rows, columns = np.nonzero((actions == action) & ((actions == action).cumsum(1) == turn))
        if (chance := float(weights[rows].sum())) >= LEAST_CHANCE:
            waits_s = starts_s[rows, 0]
            times = weights[rows], waits_s, starts_s[rows, columns] - waits_s
        else:  # it is owed or seen coming, though no example has it here
            times = np.ones(1), np.zeros(1), np.array([usual_s])
        plan.append(Coming(action, min(max(chance, alignment.chances[action]), 1.0), *times))
        usual_s += durations.usual_s[action] + durations.wait_share * durations.usual_s[-1]
        alignment = alignment.then(action)
        action = int(alignment.chances.argmax())
    return plan
