"""Follows the validation videos as a stream would, to learn how far the model can be trusted."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from foreact.core.arrays import Floats, Ints
from foreact.data.steps import NO_LABEL
from foreact.steps.config import Calibration, StepsFacts
from foreact.steps.procedure.alignment import Procedure
from foreact.steps.procedure.follower import Follower
from foreact.steps.steady import SteadyPredictor, pooled
from foreact.steps.timeline import Timeline

MAX_ROWS = 20_000
ALARMS = 1 / 12  # allowed in a correct cycle, of each of the two sorts
HIGHEST_ALARM = 0.97
COVERAGE = 0.8
ORDER_WEIGHTS = np.linspace(0, 0.9, 10)


@dataclass
class _Trial:
    foreseen: list[tuple[Floats, Floats, int]] = field(default_factory=list)  # seen, order, truth
    widenings: tuple[list[float], ...] = field(default_factory=lambda: ([], []))  # that were needed
    alarms: dict[bool, list[float]] = field(default_factory=lambda: {False: [], True: []})
    bouts: Counter[bool] = field(default_factory=Counter)  # by whether they were right
    cycles: int = 0


def calibrate(
    new_predictor: Callable[[], SteadyPredictor],
    procedure: Procedure,
    facts: StepsFacts,
    lines: Sequence[Timeline],
) -> Calibration:
    trial, default = _Trial(), facts.calibration
    for line in lines[:: 1 + sum(line.length for line in lines) // MAX_ROWS]:
        _follow(new_predictor(), line.cut(0, MAX_ROWS), procedure, facts, trial)
    if not trial.foreseen:
        return default

    seen, by_order, true = map(np.array, zip(*trial.foreseen, strict=True))
    fits = [
        _soft_hits(pooled(seen, by_order, weight)[:, :-1], true)
        - 4 * (weight - default.order_weight) ** 2
        for weight in ORDER_WEIGHTS
    ]

    def alarm(false: list[float], least: float) -> float:
        """Just above the false findings, but for those that are allowed."""
        above = [*sorted(false, reverse=True)[int(ALARMS * trial.cycles) :], 0][0] + 0.005
        return round(min(max(above, least), HIGHEST_ALARM), 3)

    noise = max((trial.bouts[False] + 0.1) / (trial.bouts.total() + 1), 0.02)
    # These videos are of people who were trained on. The worse it sees them, the worse still
    # it will see others.
    coverage = COVERAGE + min(noise / 3, 0.08)

    def widening(needed: list[float], usual: float) -> float:
        """A few cycles say little, so it moves from the usual value only as they grow in number."""
        found = np.clip(np.quantile(needed, coverage), 0.5, 3) if needed else usual
        return round(float(usual + (found - usual) * trial.cycles / (trial.cycles + 4)), 3)

    first, later = map(widening, trial.widenings, default.widenings, strict=True)
    return Calibration(
        order_weight=round(float(ORDER_WEIGHTS[np.argmax(fits)]), 3),
        noise=round(noise, 3),
        order_alarm=alarm(trial.alarms[False], default.order_alarm),
        time_alarm=alarm(trial.alarms[True], default.time_alarm),
        widenings=(first, later),
    )


def _soft_hits(chances: Floats, true: Ints) -> float:
    """A smooth count of right first guesses. Likelihood would favour whatever is least sure."""
    sharp = (chances / chances.max(1, keepdims=True)) ** 3
    return float((sharp[np.arange(len(true)), true] / sharp.sum(1)).sum())


def _follow(
    predictor: SteadyPredictor,
    line: Timeline,
    procedure: Procedure,
    facts: StepsFacts,
    trial: _Trial,
) -> None:
    follower, features, row_s = predictor.follower, line.read(), 1 / facts.features.rate
    assert follower is not None
    none, steps = procedure.none, line.step_now()
    truth = np.where(steps == NO_LABEL, none, np.append(line.actions, none)[steps].clip(max=none))
    # What the labels themselves break is a real mistake, and no false alarm.
    labelled = Follower(procedure, facts.names, facts.calibration, row_s)
    highest: dict[tuple[int, str, int, int], float] = {}
    for row, action in enumerate(truth):
        before = predictor.decoder.current
        predictor.add(features.row(row), row * row_s)
        labelled.step((np.arange(none + 1) == action) * 1.0, row * row_s, at_start=True)
        if predictor.decoder.current not in (before, none):
            trial.bouts[bool(predictor.decoder.current == action)] += 1
        for cycle, finding in follower.findings:
            key = cycle, finding[0], finding[1], finding[2]
            highest[key] = max(highest.get(key, 0), finding.chance)
        for true in line.actions[(line.cutoffs == row) & (line.actions < none)]:
            trial.foreseen.append((predictor.raw["action"], follower.next_chances(), true))
        if row % 3 == 0:
            for place, needed in _needed_widenings(predictor, follower, line, row, row_s):
                trial.widenings[min(place, 1)].append(needed)
    real = {(event.kind, event.action) for event in labelled.events if event.kind != "overdue"}
    for (_, kind, action, _), chance in highest.items():
        if (kind, facts.names.actions[action]) not in real:
            trial.alarms[kind == "overdue"].append(chance)
    trial.cycles += max(labelled.cycles_closed, 1)


def _needed_widenings(
    predictor: SteadyPredictor, follower: Follower, line: Timeline, row: int, row_s: float
) -> Iterator[tuple[int, float]]:
    """For each planned step that does come, how many times wider its range had to be."""
    turns: Counter[int] = Counter()
    plan = follower.starts_in_s(np.exp(predictor.logits()["action"]))
    for place, (coming, (low_s, middle_s, high_s)) in enumerate(plan):
        starts = line.starts[(line.starts > row) & (line.actions == coming.action)]
        turns[coming.action] += 1
        if len(starts) >= turns[coming.action]:
            error_s = (starts[turns[coming.action] - 1] - row) * row_s - middle_s
            room_s = high_s - middle_s if error_s > 0 else middle_s - low_s
            yield place, abs(error_s) / max(room_s, 1e-3)
