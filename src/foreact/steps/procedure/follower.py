"""Follows one stream's cycles, from a predictor's chances of the step under way."""

from collections.abc import Iterator

import numpy as np

from foreact.core.arrays import Floats
from foreact.core.results import Checklist, Event, Planned
from foreact.steps.config import Calibration, Names
from foreact.steps.procedure.alignment import Alignment, Procedure
from foreact.steps.procedure.cycle import Bout, Cycle, Finding
from foreact.steps.procedure.decoder import Decoder
from foreact.steps.procedure.plan import Coming, plan_from

MOST_HASTE = 5.0  # nats that it costs to end a step far too soon
RARE = 0.003  # the least chance of any step being next
CONFIRMED = 0.25  # of a step's usual time: with less evidence, a bout is left out of its cycle
SMOOTHING = 0.15  # median steps over which a chance is averaged
COMPLETE = 0.85  # the chance from which a cycle is done without waiting for more
OPENER = 0.05  # the least share of cycles that a first step opens
RESTART = 0.005  # the odds of giving up a cycle on any one step
LISTED = 8  # steps of a checklist that are done, and that are missed


class Follower:
    def __init__(
        self, procedure: Procedure, names: Names, calibration: Calibration, row_s: float
    ) -> None:
        self._procedure, self._names, self._calibration = procedure, names, calibration
        self._none, self._durations, self._row_s = procedure.none, procedure.durations, row_s
        self.decoder = Decoder(
            self._none, self._durations.step_s / row_s, self._durations.wait_share
        )
        self._cycle: Cycle | None = None  # until the first row
        self._closed: Cycle | None = None  # the cycle before, until this one has a step
        self._bout: Bout | None = None  # under way, and perhaps not yet in a cycle
        self._time_s = self._since_s = 0.0  # now, and when the step or wait under way began
        self._chances = self._smoothed = np.zeros(self._none + 1)
        self._saw_start = False
        self._plan: tuple[Alignment, int, list[Coming]] | None = None
        self._pace = 1.0
        self.findings: list[tuple[int, Finding]] = []  # of the newest row, with their cycles
        self.events: list[Event] = []  # that the caller has not yet taken

    @property
    def age_s(self) -> float:
        """Of the step or wait under way."""
        return self._time_s - self._since_s

    @property
    def cycles_closed(self) -> int:
        return self._cycle.number - 1 if self._cycle else 0

    @property
    def cycle(self) -> Cycle:
        assert self._cycle is not None
        return self._cycle

    def step(self, chances: Floats, time_s: float, *, at_start: bool) -> None:
        """Take the (A + 1,) chances of each step and of none.

        `at_start` says that the picture looks like the wait before a cycle's first step.
        """
        if self._cycle is None:
            self._cycle, self._since_s = Cycle(1, self._procedure.start(), time_s), time_s
        self._time_s, self._chances, self.findings = time_s, chances, []
        rate = min(self._row_s / (SMOOTHING * self._durations.step_s), 1)
        self._smoothed = self._smoothed + rate * (chances - self._smoothed)
        if self.decoder.step(chances, self._prices()):
            self._change()
        for bout in {self._bout, *(self._closed or self.cycle).bouts[-1:]}:
            if bout:
                bout.glimpsed = np.maximum(bout.glimpsed, self._smoothed)
        if self._bout:
            self._extend(self._bout)
        elif self.cycle.bouts:
            self._await()
        elif chances.argmax() == self._none and self.age_s >= 2 * self._row_s:
            self._saw_start = self._saw_start or at_start
        cycle = self._closed or self.cycle
        self._report(cycle, cycle.findings())

    def _prices(self) -> Floats:
        """Of changing to each class: how surprising that step would be, and at this moment."""
        durations, current = self._durations, self.decoder.current
        chances = self._alignment.chances.copy()
        if current == self._none:
            chances = chances + chances[-1] * self._procedure.openers
            if not self.cycle.bouts and not self._closed and not self._saw_start:
                chances = np.maximum(chances, 0.2)  # a stream may begin at any step
        else:
            chances[-1] = max(chances[-1], durations.wait_share)
        haste = min(durations.haste(current, self.age_s), MOST_HASTE) if self._bout else 0
        return haste - np.log(chances.clip(RARE, 0.9))

    def _change(self) -> None:
        action, bouts = self.decoder.current, (self._closed or self.cycle).bouts
        start_s = self._time_s - (self.decoder.age - 1) * self._row_s
        if self._bout:
            self._bout.end_s = start_s
        self._since_s, self._bout = start_s, None
        if action != self._none:
            self._bout = Bout(action, start_s, self._time_s, self._smoothed.copy())
            self._bout.evidence_s = (self._time_s - start_s) * self._chances[action]
            resumes = bouts and bouts[-1].action == action and not self._closed
            if resumes and self.cycle.alignment.chances[action] * self._durations.wait_share < 0.2:
                self._bout = bouts[-1]
                self._since_s -= self._bout.end_s - self._bout.start_s
        ended = [bout for bout in self.cycle.bouts if bout is not self._bout]
        lengths_s = [bout.end_s - bout.start_s for bout in ended]
        self._pace = self._durations.pace([bout.action for bout in ended], lengths_s)

    def _extend(self, bout: Bout) -> None:
        bout.end_s = self._time_s
        bout.evidence_s += self._row_s * self._chances[bout.action]
        if self._is_placed(bout):
            self._check_time(
                bout.action, "to end within {:.1f} s", self._durations.limit_s[bout.action]
            )
        elif bout.evidence_s >= CONFIRMED * self._durations.usual_s[bout.action]:
            self._place(bout)

    def _is_placed(self, bout: Bout) -> bool:
        return (self._closed or self.cycle).bouts[-1:] == [bout]

    def _place(self, bout: Bout) -> None:
        cycle, closed, procedure = self.cycle, self._closed, self._procedure
        if not cycle.bouts and procedure.openers[bout.action] < OPENER:
            soon = closed and bout.start_s - cycle.opened_s < self._durations.limit_s[-1]
            if closed and soon and self._is_late(bout.action, closed):
                closed.add(bout)
                return
            if soon or not (closed or self._saw_start):
                cycle.alignment = procedure.start(joined=True)
        self._closed = None
        if again := self._restarted([*cycle.bouts, bout]):
            cycle.bouts = cycle.bouts[: len(cycle.bouts) + 1 - len(again)]
            start = procedure.start(joined=cycle.alignment.joined)
            cycle.alignment = start.through(kept.action for kept in cycle.bouts)
            self._close()
            self._closed = None
        for new in again or [bout]:
            self.cycle.add(new)

    def _is_late(self, action: int, closed: Cycle) -> bool:
        """Whether a step just after a cycle's end still belongs to it."""
        history = closed.alignment.history
        rules = self._procedure.rules[closed.alignment.goals.argmax()]
        return action == history[-1] or action in rules.steps - set(history)

    def _restarted(self, bouts: list[Bout]) -> list[Bout]:
        """The last few of `bouts`, if they open a new cycle far better than they go on this one."""
        alignment, procedure = self.cycle.alignment, self._procedure
        bouts[-1].fit = float(alignment.chances[bouts[-1].action])
        noise = self._calibration.noise / procedure.none
        for first in range(max(len(bouts) - 3, 1), len(bouts)):
            opener = bouts[first]
            if procedure.openers[opener.action] < OPENER or opener.action in self.cycle.missed:
                continue
            rested = opener.start_s - bouts[first - 1].end_s > self._durations.limit_s[-1]
            ending = alignment.chances[-1] if opener is bouts[-1] else 0
            odds, fresh = max(RESTART, 0.2 * rested, ending), procedure.start()
            if not any(bout.action == opener.action for bout in bouts[:first]) and not rested:
                odds = ending  # it may be this cycle's own first step, done late
            for bout in bouts[first:]:
                odds *= (fresh.chances[bout.action] + noise) / (bout.fit + noise)
                fresh = fresh.then(bout.action)
            if odds > 1:
                return bouts[first:]
        return []

    def _await(self) -> None:
        chances, limit_s = self.cycle.alignment.chances, self._durations.limit_s[-1]
        if chances[-1] >= (COMPLETE if self.age_s < limit_s else 1 - COMPLETE):
            self._close()
        else:
            self._check_time(int(chances[:-1].argmax()), "to start within {:.1f} s", limit_s)

    def _check_time(self, action: int, expected: str, limit_s: float) -> None:
        if (share := self.age_s / limit_s) > 0.5:
            cycle = self._closed or self.cycle
            chance, text = 1 - 0.5 ** (share**2), expected.format(limit_s)
            self._report(
                cycle, iter([Finding("overdue", action, cycle.turns, text, action, chance)])
            )

    def _close(self) -> None:
        cycle = self.cycle
        self._report(cycle, cycle.unfinished())
        if cycle.alignment.chances[-1] >= 1 - COMPLETE:
            action = self._names.actions[cycle.bouts[-1].action]
            self.events.append(Event("done", None, None, 0, 0.0, action=action, cycle=cycle.number))
        self._cycle = Cycle(cycle.number + 1, self._procedure.start(), cycle.bouts[-1].end_s)
        self._closed, self._pace = cycle, 1.0

    def _report(self, cycle: Cycle, findings: Iterator[Finding]) -> None:
        names, calibration = self._names.actions, self._calibration
        for finding in findings:
            self.findings.append((cycle.number, finding))
            least = calibration.time_alarm if finding.kind == "overdue" else calibration.order_alarm
            if finding.chance < least or finding[:3] in cycle.reported:
                continue
            cycle.reported[finding[:3]] = None
            if finding.kind == "skipped":
                cycle.missed = [*cycle.missed[1 - LISTED :], finding.action]
            event = Event(finding.kind, None, None, 0, 0.0, round(float(finding.chance), 3))
            expected = finding.expected.format(names[finding.other])
            self.events.append(
                event._replace(action=names[finding.action], expected=expected, cycle=cycle.number)
            )

    @property
    def _alignment(self) -> Alignment:
        """With the bout under way, even if it is not yet believed."""
        bout, alignment = self._bout, self.cycle.alignment
        if bout and self._closed and self._is_placed(bout):
            return self._closed.alignment
        return alignment if not bout or self._is_placed(bout) else alignment.then(bout.action)

    def next_chances(self) -> Floats:
        """(A + 1,) by the order alone. The decoder lags, so a rival step has its say too."""
        alignment, rival = self._alignment, int(self._chances[:-1].argmax())
        chances = alignment.chances
        if rival != self.decoder.current and rival not in alignment.history[-1:]:
            share = self._chances[rival] / (
                self._chances[rival] + self._chances[self.decoder.current]
            )
            if share > 0.2:
                chances = chances + share * (alignment.then(rival).chances - chances)
        return chances + 0.05 * chances[-1] * self._procedure.openers

    def goal_chances(self) -> Floats:
        return (
            self._closed.alignment if self._closed and not self._bout else self._alignment
        ).goals

    def starts_in_s(self, foreseen: Floats) -> list[tuple[Coming, Floats]]:
        """The plan, and the quantiles of the time until each step. `foreseen` is `next`."""
        alignment, first = self._alignment, self._first_step(foreseen)
        if self._plan is None or self._plan[:2] != (alignment, first):
            self._plan = alignment, first, plan_from(alignment, first)
        left_s = self._durations.left_s(self.decoder.current, self.age_s, self._pace)
        waiting = self._bout is None
        return [(c, c.starts_in_s(left_s, self._pace, waiting=waiting)) for c in self._plan[2]]

    def plan(self, foreseen: Floats) -> tuple[Planned, ...]:
        plan, start_s = [], 0.0
        for place, (coming, quantiles) in enumerate(self.starts_in_s(foreseen)):
            low_s, middle_s, high_s = quantiles.tolist()
            widening = self._calibration.widenings[min(place, 1)]
            start_s = max(start_s, middle_s)
            earliest_s = max(middle_s - widening * (middle_s - low_s), 0.0)
            latest_s = max(middle_s + widening * (high_s - middle_s), start_s)
            times = (
                round(self._time_s + ahead_s, 3) for ahead_s in (start_s, earliest_s, latest_s)
            )
            plan.append(
                Planned(self._names.actions[coming.action], round(coming.chance, 3), *times)
            )
        return tuple(plan)

    def _first_step(self, foreseen: Floats) -> int:
        """Of the plan. It follows the steady step, even once another is seen to have begun."""
        begun = self._chances.copy()
        begun[[self.decoder.current, self._none]] = 0
        return int(((self._alignment.chances + RARE) * (foreseen + begun + 0.05)).argmax())

    def checklist(self) -> Checklist | None:
        """Of the cycle under way, or the one just done. None before the first step."""
        cycle, names = self._closed or self.cycle, self._names.actions
        if not cycle.bouts:
            return None
        done = [bout for bout in cycle.bouts[-LISTED - 1 :] if bout is not self._bout][-LISTED:]
        return Checklist(
            cycle.number,
            round(cycle.start_s, 3),
            tuple(names[bout.action] for bout in done),
            tuple(names[action] for action in cycle.missed),
        )
