"""A run's people as tables, written as the results come."""

from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self, TextIO

from foreact.core.errors import DiskFullError
from foreact.core.results import Actor, Event, Result
from foreact.data.csv_text import CsvWriter, mark_as_utf8

ACTORS, MOT_TEXT, EVENTS = FILES = ("actors.csv", "tracks.txt", "events.csv")
_CORNERS = ("x1", "y1", "x2", "y2")
_INTENT = ("now", "next", "goal")
_COLUMNS = (
    *("frame", "time", "id", *_CORNERS, "score", "action", "action_score"),
    *("future_time", *(f"future_{corner}" for corner in _CORNERS), "spread_x", "spread_y"),
    *(f"{kind}{suffix}" for kind in _INTENT for suffix in ("", "_score")),
    *("inside", "warnings", "ground_x", "ground_y", "speed"),
)


class TrackTables:
    """`actors.csv` and `tracks.txt` have a row for each person on each frame."""

    def __init__(self, folder: Path, *, events: bool, people: bool = True) -> None:
        with ExitStack() as files:

            def opened(name: str) -> TextIO:
                return files.enter_context((folder / name).open("w", encoding="utf-8", newline=""))

            if people:
                self._actors, self._mot = CsvWriter(opened(ACTORS)), opened(MOT_TEXT)
                self._actors.row(_COLUMNS)
            self._event_file = opened(EVENTS) if events else None
            self._files = files.pop_all()
        self._tables = [folder / ACTORS] * people + [folder / EVENTS] * events
        self._add_events([Event._fields])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._files.close()
        for table in self._tables:
            with suppress(DiskFullError):  # the table is whole without the mark
                mark_as_utf8(table)

    def add(self, result: Result) -> None:
        for actor in result.actors:
            self._actors.row([result.frame, result.time, *_cells(actor)])
            self._mot.write(mot_line(result.frame, actor))
        if result.events:
            self._add_events(result.events)

    def _add_events(self, rows: Iterable[Iterable[object]]) -> None:
        if self._event_file:
            for row in rows:
                CsvWriter(self._event_file).row(row)
            self._event_file.flush()  # another program may be waiting for them


def mot_line(frame: int, actor: Actor) -> str:
    """MOTChallenge counts both frames and pixels from 1."""
    x1, y1, x2, y2 = actor.box
    place = f"{x1 + 1:.1f},{y1 + 1:.1f},{x2 - x1:.1f},{y2 - y1:.1f}"
    return f"{frame + 1},{actor.id},{place},{actor.score},-1,-1,-1\n"


def _cells(actor: Actor) -> list[object]:
    last = actor.future[-1]
    best = [(getattr(actor, kind) or [(None, None)])[0] for kind in _INTENT]
    return [
        *(actor.id, *actor.box, actor.score, actor.action, actor.action_score),
        *(last.time, *last.box, *(last.spread or (None, None))),
        *(cell for guess in best for cell in guess),
        "|".join(name for name, outlook in actor.zones.items() if outlook.inside),
        "|".join(name for name, outlook in actor.zones.items() if outlook.warning),
        *(*(actor.ground or (None, None)), actor.speed),
    ]
