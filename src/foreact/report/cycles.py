"""`cycles.csv`: a row for each attempt at a procedure, with its steps' times and its events."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from foreact.core.results import Event, Result
from foreact.data.csv_text import write_csv
from foreact.report.bouts import Bout, read_bouts
from foreact.report.run_folder import read_results

CYCLES = "cycles.csv"


@dataclass
class _Cycle:
    start_s: float = 0.0
    goals: Counter[str] = field(default_factory=Counter)
    events: list[Event] = field(default_factory=list)
    bouts: list[Bout] = field(default_factory=list)

    @property
    def is_done(self) -> bool:
        return any(event.kind == "done" for event in self.events)


def write_cycles(folder: Path) -> None:
    """After `bouts.csv`. A run whose model follows no procedure gets no file."""
    by_number: dict[int, _Cycle] = {}
    for result in read_results(folder):
        if result.plan is None:
            return
        _note(result, by_number)
    cycles = [cycle for _, cycle in sorted(by_number.items())]
    bouts = [bout for bout in read_bouts(folder) if not bout.track]
    place = -1
    for bout in bouts:
        # A cycle is dated from the first sign of its first step, a little before that is shown.
        while place + 1 < len(cycles) and cycles[place + 1].start_s <= bout.start_s + 1e-3:
            place += 1
        if place >= 0:
            cycles[place].bouts.append(bout)
    steps = list(dict.fromkeys(bout.action for cycle in cycles for bout in cycle.bouts))
    header = ["cycle", "start", "end", "goal", "outcome", "events", *(f"{s} (s)" for s in steps)]
    rows = (
        _row(number, cycle, steps, is_last=cycle is cycles[-1])
        for number, cycle in sorted(by_number.items())
    )
    write_csv(folder / CYCLES, header, rows)


def _note(result: Result, cycles: dict[int, _Cycle]) -> None:
    if listed := result.checklist:
        cycle = cycles.setdefault(listed.cycle, _Cycle())
        cycle.start_s = listed.start
        if result.goal and result.now and not cycle.is_done:
            # Later steps tell more of the goal than the first.
            cycle.goals[result.goal[0].name] += 1 + len(listed.done) ** 2
    for event in result.events or ():
        if event.cycle is not None:
            cycles.setdefault(event.cycle, _Cycle(event.time)).events.append(event)


def _row(number: int, cycle: _Cycle, steps: list[str], *, is_last: bool) -> list[object]:
    spent_s = dict.fromkeys(steps, 0.0)
    for bout in cycle.bouts:
        spent_s[bout.action] += bout.end_s - bout.start_s
    faults = (f"{e.kind}: {e.action}" for e in cycle.events if e.kind != "done")
    return [
        number,
        cycle.start_s,
        max((bout.end_s for bout in cycle.bouts), default=cycle.start_s),
        max(cycle.goals, key=cycle.goals.__getitem__, default=None),
        "done" if cycle.is_done else "unfinished" if is_last else "abandoned",
        "|".join(faults),
        *(round(seconds, 3) or None for seconds in spent_s.values()),
    ]
