"""The page of a run, and the index of several. Both open from disk."""

import base64
import json
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from foreact.core.errors import DataError
from foreact.core.results import Result
from foreact.core.writing import write_whole
from foreact.report.html import write_html
from foreact.report.plan_view import PlanView
from foreact.report.run_folder import (
    ANNOTATED,
    MOMENTS,
    PAGE_PARTS,
    PREDICTIONS,
    RunRecord,
    read_record,
    read_results,
)
from foreact.report.shapes import scene_shapes
from foreact.report.timeline import STAY, Moment, Timeline

PART_BYTES = 2**19


def write_page(folder: Path, record: RunRecord | None = None) -> Path:
    """Write `index.html`, and under `page/` the results in parts that it loads as it needs them.

    `record` stands in for the folder's `run.json`.
    """
    record, parts, plan = record or read_record(folder), _Parts(folder), PlanView()

    def results() -> Iterator[Result]:
        with (folder / PREDICTIONS).open("rb") as file:
            for result, line in zip(read_results(folder), file, strict=False):
                parts.add(result.time, line)
                plan.add(result)
                yield result
        parts.flush()

    timeline, scene = Timeline(results(), record), record.scene()
    write_whole(folder / MOMENTS, json.dumps(timeline.moments, separators=(",", ":")).encode())
    run = {
        "size": record.size,
        "horizon": record.horizon,
        "category": record.detector_class,
        "shapes": scene_shapes(scene),
        "plan": plan.layout(scene),
        "views": [(0.0, record.size), *record.size_changes],
        "moments": timeline.moments,
        "guesses": timeline.guesses,
        "parts": parts.starts_s,
        "duration": round(parts.last_s + 1 / record.rate, 6) if parts.frames else 0.0,
        "started": record.started and record.started.timestamp(),
        "video": _video(folder),
    }
    return write_html(
        folder,
        "run.html",
        title=record.source,
        record=record,
        frames=parts.frames,
        people=_head_count(timeline.moments),
        run=run,
        downloads=[*sorted(path.name for path in folder.glob("*.csv")), PREDICTIONS],
    )


def write_index(folder: Path, run_folders: Iterable[Path], missing: Sequence[str] = ()) -> Path:
    """Write an `index.html` that searches the runs, and names the sources that have none."""
    runs, cards = [], []
    for run in run_folders:
        record = read_record(run)
        link = f"./{quote(run.relative_to(folder).as_posix(), errors='surrogateescape')}/"
        moments = _moments(run, record)
        runs.append(
            {
                "link": link,
                "name": record.source,
                "size": record.size,
                "duration": record.duration_s,
                "started": record.started and record.started.timestamp(),
                "video": (video := _video(run)) and link + video,
                "moments": moments,
            }
        )
        cards.append({"link": link, "record": record, **_counts(moments)})
    title = folder.resolve().name
    return write_html(folder, "runs.html", title=title, runs=runs, cards=cards, missing=missing)


def _moments(folder: Path, record: RunRecord) -> list[Moment]:
    with suppress(OSError, ValueError, TypeError):
        return [Moment(*row) for row in json.loads((folder / MOMENTS).read_bytes())]
    with suppress(OSError, DataError):  # a run that was killed, or made by 0.1.0, has no such file
        return Timeline(read_results(folder), record).moments
    return []


def _counts(moments: Sequence[Moment]) -> dict[str, Any]:
    return {
        "people": _head_count(moments),
        "actions": Counter(m.action for m in moments if m.action and not m.text).most_common(),
        "events": Counter(m.kind for m in moments if m.text).most_common(),
    }


def _head_count(moments: Sequence[Moment]) -> int:
    return len({moment.person for moment in moments if moment.kind == STAY})


def _video(folder: Path) -> str | None:
    return ANNOTATED if (folder / ANNOTATED).is_file() else None


class _Parts:
    def __init__(self, folder: Path) -> None:
        self.starts_s: list[float] = []
        self.frames, self.last_s = 0, 0.0
        self._folder, self._lines = folder / PAGE_PARTS, bytearray()

    def add(self, time_s: float, line: bytes) -> None:
        if not self._lines:
            self.starts_s.append(time_s)
        self._lines += line
        self.frames, self.last_s = self.frames + 1, time_s
        if len(self._lines) >= PART_BYTES:
            self.flush()

    def flush(self) -> None:
        if self._lines:
            # A page on disk may load a script, but may not fetch a file.
            packed = base64.b64encode(zlib.compress(self._lines, 1))
            script = b'document.currentScript.packed="%s";\n' % packed
            write_whole(self._folder / f"{len(self.starts_s) - 1}.js", script)
            self._lines.clear()
