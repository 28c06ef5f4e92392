"""People, entries, crossings and time, by the hour, over runs and the folders of `watch`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from foreact.core.errors import DataError, SettingError
from foreact.core.progress import QUIET, Progress
from foreact.core.writing import check_unused, whole_folder
from foreact.jobs.run.folders import unused_folders
from foreact.report.history import HISTORY, has_history, read_history
from foreact.report.html import counted
from foreact.report.run_folder import ANNOTATED, PREDICTIONS, RECORD, read_record
from foreact.report.summary_page import Source, write_summary
from foreact.report.tally import CameraTally, tally_run

EVENTS_ONLY = (
    "foreact watch keeps only events, so its cameras add nothing to the people, the actions "
    "or the heat maps."
)


def summary(
    *folders: str | Path, out: str | Path | None = None, progress: Progress = QUIET
) -> Path:
    """Write `summary.csv` and a page into `out`, or a new folder under `runs/`, and return it.

    Each of `folders` is a run, the `out` of `foreact watch`, one camera's folder in that, or any
    folder above some of these. Whatever is named twice counts once.
    """
    if not folders:
        raise SettingError("There is nothing to sum up. Name the folders of some runs.")
    out = next(unused_folders("summary")) if out is None else Path(out)
    check_unused(out)
    found = dict.fromkeys(each for folder in folders for each in _found_in(Path(folder)))
    records = {folder: read_record(folder) for folder in found if (folder / RECORD).is_file()}
    sites = [f for f in found if f not in records and not _is_within_site(f, found)]
    names = Counter(name for name, _ in {(r.source, r.path) for r in records.values()})
    sources: dict[str, Source] = defaultdict(Source)
    for folder, record in progress.over(records.items(), "Runs", len(records)) if records else ():
        source = sources[record.path if names[record.source] > 1 and record.path else record.source]
        hours, heat = tally_run(folder, record)
        source.add(hours)
        source.heat[heat.shape] = source.heat.get(heat.shape, 0) + heat
        if (folder / ANNOTATED).is_file():
            source.videos[heat.shape] = folder / ANNOTATED
    for site in sites:
        for camera, tally in _cameras_of(site).items():
            sources[camera].add(tally.by_hour())
    cut = sum(not record.complete for record in records.values())
    notes = [f"Cut short or still going: {counted(cut, 'run')}."] * bool(cut)
    with whole_folder(out) as draft:
        write_summary(draft, sources, notes + [EVENTS_ONLY] * bool(sites))
    return out


def _found_in(folder: Path) -> list[Path]:
    if not folder.is_dir():
        problem = "is a file" if folder.exists() else "no such folder"
        raise DataError(f"{folder}: {problem}. Name a folder of `foreact run` or `foreact watch`.")
    if found := list(folders_below(folder.resolve())) or [folder.resolve()] * has_history(folder):
        return found
    raise DataError(
        f"{folder}: holds no {RECORD} with its {PREDICTIONS}, and no {HISTORY}. "
        "Name a folder that `foreact run` or `foreact watch` wrote."
    )


def folders_below(root: Path) -> Iterator[Path]:
    """Those of runs and of `watch`."""
    for folder, below, files in root.walk():
        below.sort()
        if HISTORY in files:
            yield folder
        elif RECORD in files and PREDICTIONS in files:
            below.clear()  # what a rerun set aside is no run of its own
            yield folder


def _is_within_site(folder: Path, found: Iterable[Path]) -> bool:
    return not (folder / HISTORY).is_file() and folder.parent in found


def _cameras_of(site: Path) -> dict[str, CameraTally]:
    cameras: dict[str, CameraTally] = {}
    for event in read_history(site):
        if (name := event.camera or "") not in cameras:
            cameras[name] = CameraTally(event)
        cameras[name].add(event)
    return cameras
