"""Tells a label file's format from its content, and hands it to that format's reader."""

import re
from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from foreact.core.errors import DataError, SettingError, suggest
from foreact.data.folders import walk
from foreact.data.importers.archives import is_archive
from foreact.data.importers.documents import read_json
from foreact.data.importers.labels import Labels
from foreact.data.limits import first_bytes, plain_name
from foreact.data.sheets import WORKBOOK_SUFFIXES


class Format(Protocol):
    def recognises(self, path: Path) -> bool: ...

    def read(self, path: Path, labels: Labels) -> None: ...


# In the order in which they are asked: the more particular first.
_MODULES = (
    "run",
    "jaad",
    "cvat",
    "elan",
    "act",
    "jhmdb",
    "yowo",
    "coin",
    "label_studio",
    "frame_lists",
    "epic_kitchens",
    "assembly101",
    "boris",
    "table",
    "ava",
    "mot",
    "elan_table",
    "clips",
)
FORMATS = {
    name.replace("_", "-"): cast(Format, import_module(f"{__package__}.{name}"))
    for name in _MODULES
}
LAST_RESORT = "clips"  # any folder of folders of videos looks like this one
_LABEL_SUFFIXES = (
    ".xml",
    ".eaf",
    ".json",
    ".csv",
    ".tsv",
    ".txt",
    ".pkl",
    ".boris",
    *WORKBOOK_SUFFIXES,
)
_COUNT_AT_FPS = {"table", "label-studio", "frame-lists", "assembly101", "epic-kitchens"}
# What the tools also write: a pattern in its first bytes, what it is, and what to do instead.
_USE_JSON, _USE_CVAT = "Export the project as JSON.", 'Export it as "CVAT for video 1.1".'
_WRONG_EXPORTS = (
    (rb'"annotation_id"\s*:', "Label Studio's JSON-MIN export", _USE_JSON),
    (rb"^[^\n]{0,9999}\bannotation_id\b", "Label Studio's CSV export", _USE_JSON),
    (
        rb'"(project_format_version|behaviors_conf)"\s*:',
        "a BORIS project",
        "In BORIS, choose Observations, Export events, Aggregated events, and import that table.",
    ),
    (rb'"categories"\s*:', "in COCO's or Datumaro's format", _USE_CVAT),
    (rb"^\W*(xml[^>]*>\s*<)?annotation>", "in PASCAL VOC's format", _USE_CVAT),
    (rb'^\{"frame": ?\d+, ?"time"', "a run's results", "Import the folder that it is in."),
)


def read_labels(labels: Labels, format: str | None) -> None:
    """Read each of `labels.paths`: a file, an archive or a folder."""
    known = sorted(FORMATS)
    if format is not None and format not in known:
        raise SettingError(f"Unknown format {format!r}. {suggest(format, known)}")
    for path in labels.paths:
        if not path.exists():
            raise DataError(f"{path}: no such file or folder. Check the path.")
        if path.is_file() and not path.stat().st_size:
            raise DataError(f"{path}: the file is empty. Export it again.")
        place = labels.unpacker.unpack(path) if is_archive(path) else path
        if format != LAST_RESORT and _read(place, labels, format):
            continue
        is_clips = format in (None, LAST_RESORT) and FORMATS[LAST_RESORT].recognises(place)
        if not is_clips:
            _refuse_wrong_export([place] if place.is_file() else labels.passed_over)
        if format is None and not is_clips:
            if plain_name(place).endswith(".json"):
                read_json(place)  # to name the line at fault, if there is one
            raise DataError(
                f"{path}: holds no labels in a format that is known. A table needs a header such "
                "as video,start,end,action or video,frame,x1,y1,x2,y2,label. To learn what is "
                f"amiss, name the format with --format: {', '.join(known)}."
            )
        _read_as(format or LAST_RESORT, place, labels)
    ignores_fps = labels.options.fps and _COUNT_AT_FPS.isdisjoint(labels.formats)
    if ignores_fps and any(v.other_rate for v in labels.videos.values() if not v.missing):
        labels.note("--fps was not used for video files: these labels follow each video's clock.")


def _refuse_wrong_export(paths: list[Path]) -> None:
    for path in paths:
        head = first_bytes(path, 2**24)
        for pattern, kind, remedy in _WRONG_EXPORTS:
            if re.search(pattern, head):
                raise DataError(f"{path}: is {kind}, which is not read. {remedy}")


def _read(path: Path, labels: Labels, format: str | None) -> bool:
    """Whether `path` held anything that was recognised."""
    if is_archive(path):
        path = labels.unpacker.unpack(path)
    for name in [format] if format else FORMATS:
        if name != LAST_RESORT and FORMATS[name].recognises(path):
            _read_as(name, path, labels)
            return True
    if not path.is_dir():
        return False
    _, files = next(walk(path))
    inside = [path / file for file in files if not file.startswith("~$")]  # Excel's lock files
    inside = [p for p in inside if plain_name(p).endswith(_LABEL_SUFFIXES) or is_archive(p)]
    found = {file: _read(file, labels, format) for file in inside}
    labels.passed_over += [file for file, known in found.items() if not known]
    folders = (p for p in sorted(path.iterdir()) if p.is_dir() and not p.is_symlink())
    below = [_read(p, labels, format) for p in folders if not p.name.startswith((".", "__MACOSX"))]
    return any(found.values()) or any(below)


def _read_as(name: str, path: Path, labels: Labels) -> None:
    if name not in labels.formats:
        labels.formats.append(name)
    FORMATS[name].read(path, labels)
