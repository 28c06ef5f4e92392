"""One attempt at a procedure: its steps so far, and what seems wrong with them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from foreact.core.arrays import Floats
from foreact.steps.procedure.alignment import Alignment

LEAST_GOAL = 0.02  # less likely goals are not checked
MAX_STEPS = 200  # remembered of a cycle that never ends


@dataclass(eq=False)
class Bout:
    """A stretch of one step."""

    action: int
    start_s: float
    end_s: float
    glimpsed: Floats  # (A + 1,) each class's highest smoothed chance, in it and the wait after it
    evidence_s: float = 0.0  # the sum of its own chance over time
    fit: float = 1.0  # its chance, given the steps before it

    @property
    def sureness(self) -> float:
        return float(self.glimpsed[self.action])


class Finding(NamedTuple):
    """Something that may be wrong. It becomes an event once its chance is high enough."""

    kind: Literal["skipped", "misordered", "overdue"]
    action: int
    turn: int  # tells apart the findings of a step that recurs
    expected: str  # with {} for the name of `other`
    other: int
    chance: float


class Suspicion(NamedTuple):
    finding: Finding  # its chance is yet to be multiplied by the sureness of these:
    witnesses: tuple[Bout, ...]


class Cycle:
    def __init__(self, number: int, alignment: Alignment, opened_s: float) -> None:
        self.number, self.alignment, self.opened_s = number, alignment, opened_s
        self.bouts: list[Bout] = []
        self.start_s = opened_s  # of its first step, once it has one
        self.turns = 0  # steps so far, forgotten ones too
        self.glimpsed = np.zeros(alignment.procedure.none + 1)  # before the newest bout
        self.reported: dict[tuple[str, int, int], None] = {}
        self.missed: list[int] = []
        self._firsts: dict[int, Bout] = {}
        self._glimpsed_before: dict[int, Floats] = {}  # each of those
        self._suspicions: list[Suspicion] = []

    def add(self, bout: Bout) -> None:
        if self.bouts:
            self.glimpsed = np.maximum(self.glimpsed, self.bouts[-1].glimpsed)
        else:
            self.start_s = bout.start_s
        bout.fit = float(self.alignment.chances[bout.action])
        self.alignment = self.alignment.then(bout.action)
        self.bouts, self.turns = [*self.bouts[-MAX_STEPS:], bout], self.turns + 1
        self.reported = dict.fromkeys(list(self.reported)[-MAX_STEPS:])
        self.missed = [action for action in self.missed if action != bout.action]
        self._firsts.setdefault(bout.action, bout)
        self._glimpsed_before.setdefault(bout.action, self.glimpsed)
        # Each goal votes with its chance, so a fault comes out once the goal is clear.
        votes: dict[tuple[str, int, int], list[Suspicion]] = defaultdict(list)
        goals = self.alignment.goals
        for goal in np.flatnonzero(goals > LEAST_GOAL):
            for suspicion in self._broken_rules(goal, float(goals[goal])):
                votes[suspicion.finding[:3]].append(suspicion)
        self._suspicions = [
            Suspicion(
                alike[0].finding._replace(chance=sum(s.finding.chance for s in alike)),
                alike[0].witnesses,
            )
            for alike in votes.values()
        ]

    def findings(self) -> Iterator[Finding]:
        """Their chances grow as the step under way is seen more clearly."""
        for finding, witnesses in self._suspicions:
            yield finding._replace(chance=finding.chance * min(w.sureness for w in witnesses))

    def unfinished(self) -> Iterator[Finding]:
        """The steps that are owed as it closes, unless it was given up early."""
        alignment, last = self.alignment, self.bouts[-1]
        if len(alignment.owed) <= max(1, len(self._firsts) // 3):
            for action in alignment.owed:
                unseen = 1 - max(self.glimpsed[action], last.glimpsed[action])
                chance = float(alignment.goals.max() * unseen)
                yield Finding("skipped", action, 0, "before the cycle ended", action, chance)

    def _broken_rules(self, goal: int, weight: float) -> Iterator[Suspicion]:
        rules, newest = self.alignment.procedure.rules[goal], self.bouts[-1]
        unseen = weight * (1 - self.glimpsed)
        overtakers: dict[int, list[Bout]] = defaultdict(list)
        for bout in self._firsts.values():
            for action in rules.needs[bout.action] - self._firsts.keys():
                if self.alignment.was_watched(action, rules):
                    overtakers[action].append(bout)
        for action, bouts in overtakers.items():
            finding = Finding("skipped", action, 0, "before {}", bouts[0].action, unseen[action])
            yield Suspicion(finding, (max(bouts[::-1], key=lambda bout: bout.sureness),))

        if self._firsts[newest.action] is newest:
            early = (b for b in self._firsts.values() if newest.action in rules.follows[b.action])
            if hasty := next(early, None):
                chance = weight * (1 - self._glimpsed_before[hasty.action][newest.action])
                finding = Finding("misordered", hasty.action, 0, "after {}", newest.action, chance)
                yield Suspicion(finding, (hasty, newest))

        if len(self.bouts) > 1:
            last = self.bouts[-2]
            for action in rules.between(last.action, newest.action) - overtakers.keys():
                chance = weight * (1 - last.glimpsed[action])
                finding = Finding("skipped", action, self.turns, "before {}", newest.action, chance)
                yield Suspicion(finding, (last, newest))
