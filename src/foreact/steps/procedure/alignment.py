"""Where a cycle stands: a hidden Markov filter whose states are the examples' own steps.

What followed there is what may follow here. So loops, optional steps and free order need no
grammar, and a few examples are enough.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from foreact.core.arrays import Floats, Ints
from foreact.steps.procedure.durations import Durations
from foreact.steps.procedure.examples import Examples
from foreact.steps.procedure.rules import Rules

SKIP = 0.08  # the chance of passing over one of an example's steps
EXTRA = 0.01  # of a step that the example lacks
JUMP = 0.02  # of going on anywhere in the same goal
SHARING = 0.5  # of a step's belief goes to its like in other examples, by the steps done so far
UNLIKE = 1.5  # what each difference between those steps costs
KEPT = 128  # entries that predictions are made from


class Procedure:
    """What is known before any video is seen."""

    def __init__(self, examples: Examples, row_s: float) -> None:
        self.examples, self.none = examples, examples.none
        self.durations = Durations(examples, row_s)
        self.rules = [
            Rules(examples.sequences(goal), examples.stated[examples.stated[:, 0] == goal, 1:])
            for goal in range(examples.goals.max() + 1)
        ]
        self.openers = self.start().chances

    def start(self, *, joined: bool = False) -> Alignment:
        """Before the first step, or, if `joined`, at any point of a cycle that is under way."""
        examples = self.examples
        belief = np.where(examples.is_step, 0.2 * joined, 1.0)
        earlier = np.arange(len(belief)) - examples.firsts
        return Alignment(self, belief / belief.sum(), earlier * (not joined), (), joined)


@dataclass(frozen=True, eq=False)
class Alignment:
    procedure: Procedure
    belief: Floats  # (N,) the chance that the newest step is each entry's
    differences: Ints  # (N,) between the steps done here, and there up to each entry
    history: tuple[int, ...]
    joined: bool  # so nothing is known of the steps before `history`
    _children: dict[int, Alignment] = field(default_factory=dict)

    def then(self, action: int) -> Alignment:
        if action not in self._children:
            self._children[action] = self._after(action)
        return self._children[action]

    def through(self, actions: Iterable[int]) -> Alignment:
        for action in actions:
            self = self.then(action)
        return self

    def _after(self, action: int) -> Alignment:
        examples, count = self.procedure.examples, len(self.procedure.rules)
        same, goals = examples.actions == action, examples.goals
        so_far = same.cumsum()
        new = self.history.count(action) >= so_far - so_far[examples.firsts]
        differences = self.differences + np.where(new, 1, 0 if self.joined else -1)

        moved, arriving = self.belief, np.zeros_like(self.belief)
        for skipped in range(3):
            moved = np.roll(moved, 1) * examples.is_step
            arriving += SKIP**skipped * moved * same
        alike = same * np.exp(-UNLIKE * (differences - differences.min()).clip(max=50))
        alike /= np.bincount(goals, alike, count)[goals].clip(min=1e-300)
        shared = SHARING * np.bincount(goals, arriving, count) + JUMP * (self.goals + 1e-3)
        belief = (1 - SHARING) * arriving + shared[goals] * alike + EXTRA * self.belief
        # A procedure may loop all day, and older steps no longer tell where it stands.
        history = (*self.history, action)[-len(belief) :]
        return Alignment(self.procedure, belief / belief.sum(), differences, history, self.joined)

    @cached_property
    def goals(self) -> Floats:
        return np.bincount(self.procedure.examples.goals, self.belief, len(self.procedure.rules))

    @cached_property
    def futures(self) -> tuple[Ints, Floats, Ints]:
        """The M likeliest entries, their weights, and the (M, AHEAD) entries to come, then -1.

        Steps that are done, and are never done twice, are left out.
        """
        examples = self.procedure.examples
        places = np.argsort(-self.belief, kind="stable")[: max(KEPT, examples.cycles[-1] + 1)]
        ahead, actions = examples.ahead[places], examples.actions[examples.ahead[places]]
        gone = (ahead < 0) | (np.isin(actions, self.history) & ~examples.repeats[actions])
        order = np.argsort(gone, axis=1, kind="stable")
        ahead = np.take_along_axis(np.where(gone, -1, ahead), order, 1)
        return places, self.belief[places] / self.belief[places].sum(), ahead

    @cached_property
    def chances(self) -> Floats:
        """(A + 1,) of each action being next, and of the cycle being complete."""
        _, weights, ahead = self.futures
        none = self.procedure.none
        coming = np.where(ahead[:, 0] < 0, none, self.procedure.examples.actions[ahead[:, 0]])
        chances = np.bincount(coming, weights, none + 1)
        if self.owed:
            chances[self.owed] += chances[none] / len(self.owed)
            chances[none] = 0
        return chances

    @cached_property
    def owed(self) -> list[int]:
        """The likeliest goal's required steps that are neither done nor overtaken."""
        rules = self.procedure.rules[self.goals.argmax()]
        settled = set(self.history).union(*(rules.follows[action] for action in self.history))
        return sorted(a for a in rules.required - settled if self.was_watched(a, rules))

    def was_watched(self, action: int, rules: Rules) -> bool:
        """Whether the step cannot have been done before the stream began."""
        return not self.joined or bool(self.history and self.history[0] in rules.follows[action])
