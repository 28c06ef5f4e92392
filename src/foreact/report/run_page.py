"""The page of a run, and the index of several. Both open from disk."""

import base64
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from foreact.core.results import Event, Intent, Result
from foreact.core.writing import write_whole
from foreact.report.html import write_html
from foreact.report.plan_view import PlanView
from foreact.report.run_folder import (
    ANNOTATED,
    PAGE_PARTS,
    PREDICTIONS,
    RunRecord,
    read_record,
    read_results,
)
from foreact.report.shapes import scene_shapes

PART_BYTES = 2**19

Lane = str | int  # "now", "next" or "goal" of the scene, or a person's id


def write_page(folder: Path, record: RunRecord | None = None) -> Path:
    """Write `index.html`, and under `page/` the results in parts that it loads as it needs them.

    `record` stands in for the folder's `run.json`.
    """
    record, timeline = record or read_record(folder), Timeline()
    starts_s: list[float] = []
    frames, end_s = 0, 0.0
    for times_s, lines in _parts(folder, timeline):
        # A page on disk may load a script, but may not fetch a file.
        packed = base64.b64encode(zlib.compress(b"".join(lines), 1))
        script = b'document.currentScript.packed="%s";\n' % packed
        write_whole(folder / PAGE_PARTS / f"{len(starts_s)}.js", script)
        starts_s.append(times_s[0])
        frames, end_s = frames + len(lines), round(times_s[-1] + 1 / record.rate, 6)
    scene = record.scene()
    zones = scene.zones
    run = {
        "size": record.size,
        "horizon": record.horizon,
        "category": record.detector_class,
        "zones": [zone.name for zone in zones],
        "lines": [line.name for line in scene.lines],
        "plan": timeline.plan.layout(scene),
        "shapes": scene_shapes(scene),
        "views": [
            {"start": start_s, "size": size}
            for start_s, size in [(0.0, record.size), *record.size_changes]
            if record.size and size
        ],
        **timeline.finish(end_s),
        "parts": starts_s,
        "duration": end_s,
    }
    tables = sorted(path.name for path in folder.glob("*.csv"))
    return write_html(
        folder,
        "run.html",
        title=record.source,
        record=record,
        frames=frames,
        run=run,
        video=ANNOTATED if (folder / ANNOTATED).is_file() else None,
        downloads=[*tables, PREDICTIONS],
    )


def write_index(folder: Path, run_folders: Iterable[Path], missing: Sequence[str] = ()) -> Path:
    """Write an `index.html` that links the runs' pages, and names the sources that have none."""
    runs = [
        (
            quote(run.relative_to(folder).as_posix(), errors="surrogateescape"),
            read_record(run),
            ANNOTATED if (run / ANNOTATED).is_file() else None,
        )
        for run in run_folders
    ]
    return write_html(folder, "runs.html", title=folder.resolve().name, runs=runs, missing=missing)


def _parts(folder: Path, timeline: Timeline) -> Iterator[tuple[list[float], list[bytes]]]:
    times_s, lines, size = [], [], 0
    with (folder / PREDICTIONS).open("rb") as file:
        for result, line in zip(read_results(folder), file, strict=False):
            timeline.add(result)
            times_s.append(result.time)
            lines.append(line)
            size += len(line)
            if size >= PART_BYTES:
                yield times_s, lines
                times_s, lines, size = [], [], 0
    if lines:
        yield times_s, lines


class Timeline:
    """Each lane is a list of spans: start, end, and an index into the names."""

    def __init__(self) -> None:
        self.events: list[Event] = []
        self.plan = PlanView()
        self._names: dict[str | None, int] = {None: 0}  # None is a person with no sure action
        self._spans: dict[Lane, list[tuple[float, float, int]]] = defaultdict(list)
        self._current: dict[Lane, str | None] = {}
        self._since: dict[Lane, float] = {}

    def add(self, result: Result) -> None:
        current: dict[Lane, str | None] = {
            actor.id: actor.now[0].name if actor.now else actor.action for actor in result.actors
        }
        for kind in Intent._fields:
            if guesses := getattr(result, kind):
                current[kind] = guesses[0].name
        self._change(current, result.time)
        self.events += result.events or ()
        self.plan.add(result)

    def finish(self, end_s: float) -> dict[str, Any]:
        self._change({}, end_s)
        people = sorted(lane for lane in self._spans if isinstance(lane, int))
        return {
            "names": list(self._names),
            "scene": {kind: self._spans[kind] for kind in Intent._fields if kind in self._spans},
            "people": [(person, self._spans[person]) for person in people],
            "events": [e._asdict() for e in sorted(self.events, key=lambda event: event.time)],
        }

    def _change(self, current: dict[Lane, str | None], time_s: float) -> None:
        if current == self._current:
            return
        for lane, name in self._current.items():
            if (lane, name) not in current.items():
                index = self._names.setdefault(name, len(self._names))
                self._spans[lane].append((self._since.pop(lane), time_s, index))
        for lane in current:
            self._since.setdefault(lane, time_s)
        self._current = current
