"""A run's bouts: each stretch of one action by one person, and the time spent on each action."""

import csv
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from foreact.core.results import Result
from foreact.data.csv_text import read_cell, write_csv
from foreact.report.run_folder import read_record, read_results

BOUTS, TIME_SPENT = FILES = ("bouts.csv", "time_spent.csv")
BRIDGED_S = 0.5  # a bout goes on across this much doubt or occlusion
LOST_LINK_S = 2.0  # between two frames; less is a busy machine that dropped some

Sighting = tuple[str, str, str, float]  # a track, a kind, a name and its score, on one frame


@dataclass(slots=True)
class Bout:
    track: str  # empty for a step of the whole scene
    kind: str  # "action" from a recogniser, "step" from a steps model
    action: str
    start_s: float
    end_s: float
    total_score: float = 0.0
    frames: int = 0


def write_bouts(folder: Path) -> None:
    record = read_record(folder)
    bouts = find_bouts(read_results(folder), 1 / record.rate)
    write_csv(
        folder / BOUTS,
        ["track", "action", "start", "end", "score", "kind", "video", "model_labelled"],
        (_row(bout, record.source) for bout in bouts),
    )
    groups = defaultdict(list)
    for bout in bouts:
        groups[bout.action, bout.kind].append(bout)
    spent = [
        (action, round(sum(b.end_s - b.start_s for b in group), 3), len(group), kind)
        for (action, kind), group in groups.items()
    ]
    spent.sort(key=lambda row: -row[1])
    write_csv(folder / TIME_SPENT, ["action", "seconds", "bouts", "kind"], spent)


def read_bouts(folder: Path) -> list[Bout]:
    with (folder / BOUTS).open(encoding="utf-8-sig", newline="") as file:
        return [
            Bout(r["track"], r["kind"], read_cell(r["action"]), float(r["start"]), float(r["end"]))
            for r in csv.DictReader(file)
        ]


def sightings(result: Result) -> Iterator[Sighting]:
    if result.now:
        yield "", "step", *result.now[0]
    for actor in result.actors:
        if actor.action is not None:
            yield str(actor.id), "action", actor.action, actor.action_score or 0.0
        if actor.now:
            yield str(actor.id), "step", *actor.now[0]


def find_bouts(
    results: Iterator[Result],
    period_s: float,
    seen: Callable[[Result], Iterator[Sighting]] = sightings,
) -> list[Bout]:
    """In order of their start. A bout ends when its last frame leaves the screen."""
    bouts: list[Bout] = []
    latest: dict[tuple[str, str], Bout] = {}
    showing: list[Bout] = []
    for result in results:
        for bout in showing:
            if result.time - bout.end_s <= LOST_LINK_S:
                bout.end_s = result.time
        showing = []
        for track, kind, action, score in seen(result):
            last = latest.get((track, kind))
            if not last or last.action != action or result.time - last.end_s > BRIDGED_S:
                last = latest[track, kind] = Bout(track, kind, action, result.time, result.time)
                bouts.append(last)
            last.end_s = result.time + period_s
            last.total_score, last.frames = last.total_score + score, last.frames + 1
            showing.append(last)
    return bouts


def _row(bout: Bout, video: str) -> list[object]:
    numbers = (round(n, 3) for n in (bout.start_s, bout.end_s, bout.total_score / bout.frames))
    return [bout.track, bout.action, *numbers, bout.kind, video, 1]
