"""The page of a run, and the index of several. Both open from disk."""

import base64
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

from foreact.core.writing import write_whole
from foreact.core.zone import checked_zones
from foreact.report.html import write_html
from foreact.report.run_folder import (
    ANNOTATED,
    PAGE_PARTS,
    PREDICTIONS,
    RunRecord,
    read_record,
    read_results,
)
from foreact.report.shapes import outlines
from foreact.report.timeline import Timeline

PART_BYTES = 2**19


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
    zones = checked_zones(record.zones)
    run = {
        "size": record.size,
        "horizon": record.horizon,
        "category": record.detector_class,
        "zones": [zone.name for zone in zones],
        "views": [
            {"start": start_s, "size": size, "zones": outlines(zones, record.size, size)}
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
