"""Writes `Labels` as a data set folder."""

import shutil
from pathlib import Path
from typing import NamedTuple

import polars as pl

from foreact.core.errors import DataError, SettingError, suggest
from foreact.data.boxes import CORNERS
from foreact.data.csv_text import tidy_name, write_csv
from foreact.data.importers.labels import BOX_COLUMNS, SEGMENT_COLUMNS, Labels
from foreact.data.limits import MAX_CLASSES, check_limit, read_lines
from foreact.data.metadata import DatasetMetadata
from foreact.data.tables import LINE, Columns, write_table

_FILE = "file"


class Tables(NamedTuple):
    boxes: pl.DataFrame
    segments: pl.DataFrame


def joined_tables(labels: Labels) -> Tables:
    """All rows in a fixed order, each once, with classes renamed and dropped as the user asked."""
    boxes, segments = _joined(labels.boxes, BOX_COLUMNS), _joined(labels.segments, SEGMENT_COLUMNS)
    if missing := [name for name, video in labels.videos.items() if video.missing]:
        labels.drop("videos that are missing or unreadable, with their labels", len(missing))
        boxes, segments = (t.filter(~pl.col("video").is_in(missing)) for t in (boxes, segments))
    options, classes = labels.options, {*boxes["label"].unique(), *segments["action"].unique()}
    check_limit(labels.paths[0], len(classes), MAX_CLASSES, "classes")
    renames = {tidy_name(old): tidy_name(new) for old, new in options.rename.items()}
    unwanted = set(map(tidy_name, options.drop))
    if unknown := sorted({*renames, *unwanted} - classes):
        raise SettingError(f"There is no class {unknown[0]!r}. {suggest(unknown[0], classes)}")
    if options.keep:
        unwanted |= classes - set(read_lines(options.keep))
    tables = []
    for table, column, noun in ((boxes, "label", "boxes"), (segments, "action", "segments")):
        left_out = pl.col(column).is_in(list(unwanted))
        table = labels.without(table, left_out, f"{noun} of classes that were not wanted")
        tables.append(table.with_columns(pl.col(column).replace(renames)) if renames else table)
    boxes, same_box = tables[0], pl.struct("video", "frame", "track", "label", *CORNERS)
    if boxes.select(same_box.hash().n_unique()).item() < len(boxes):  # far cheaper than comparing
        boxes = labels.without(boxes, ~same_box.is_first_distinct(), "boxes that were repeated")
    # Within one file a repeat is kept: benchmarks have some, and count them.
    first_file = pl.col(_FILE).min().over("video", "start", "end", "action", "track")
    again = pl.col(_FILE) > first_file
    segments = labels.without(tables[1], again, "segments that another file holds too")
    if boxes.is_empty() and segments.is_empty():
        reasons = [f"Dropped: {count:,} {what}." for what, count in labels.dropped.items()]
        why = " ".join([*reasons, *labels.notes]) or "Export them again."
        raise DataError(f"{labels.paths[0]}: there are no labels to import. {why}")
    return Tables(
        boxes.drop(_FILE).sort("video", "frame", "track", "label", maintain_order=True),
        segments.drop(_FILE).sort("video", "start", "track", "end", "action", maintain_order=True),
    )


def write_dataset(labels: Labels, tables: Tables, folder: Path) -> None:
    for name, table in tables._asdict().items():
        if table.height:
            write_table(folder / f"{name}.csv", _without_empty_columns(table))
    videos = {name: video for name, video in sorted(labels.videos.items()) if not video.missing}
    if tables.boxes.height:
        _mark_boxless(labels, tables)
    metadata = {name: video.metadata() for name, video in videos.items()}
    DatasetMetadata(source="+".join(labels.formats), videos=metadata).save(folder)
    if schemes := _schemes(labels):
        rows = ([name, *(parts.get(name, "") for parts in schemes.values())] for name in videos)
        write_csv(folder / "splits.csv", ["video", *schemes], rows)
    for name, video in videos.items():
        if video.path:
            suffix = "" if video.path.is_dir() else video.path.suffix
            place(video.path, folder / "videos" / f"{name}{suffix}", labels)
        if video.flow:
            place(video.flow, folder / "flow" / name, labels)


def place(source: Path, target: Path, labels: Labels) -> None:
    """Link to the user's file. One that came out of an archive is moved in."""
    work = labels.unpacker.scratch.parent
    if any(folder.is_symlink() for folder in target.parents if work in folder.parents):
        return  # it lies in a folder that is already linked, and nothing may be written there
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_relative_to(labels.unpacker.scratch):
        source.move(target)
    else:
        link(source, target)


def link(source: Path, target: Path) -> None:
    try:
        target.symlink_to(source.resolve(), source.is_dir())
    except OSError:  # Windows, and some disks, allow no links
        (shutil.copytree if source.is_dir() else shutil.copyfile)(source, target)


def _mark_boxless(labels: Labels, tables: Tables) -> None:
    """A video with segments alone shows people whom nobody drew: its frames are not empty."""
    boxless = set(tables.segments["video"].unique()) - set(tables.boxes["video"].unique())
    for video in (
        labels.videos[name] for name in boxless if not labels.videos[name].has_labelled_frames
    ):
        video.mark_labelled([])
        labels.note(
            "Some videos have segments and no boxes, and training on the boxes passes over them. "
            "To learn actions from both, import them apart and name both data sets in `train`."
        )


def _joined(parts: list[pl.DataFrame], columns: Columns) -> pl.DataFrame:
    parts = [part.drop(LINE) for part in parts] or [pl.DataFrame(schema=columns)]
    table = pl.concat(part.with_columns(pl.lit(n).alias(_FILE)) for n, part in enumerate(parts))
    return table.with_columns(pl.col(pl.Boolean).fill_null(False))


def _without_empty_columns(table: pl.DataFrame) -> pl.DataFrame:
    return table.select(
        column.name
        for column in table
        if (column.any() if column.dtype == pl.Boolean else column.null_count() < len(column))
    )


def _schemes(labels: Labels) -> dict[str, dict[str, str]]:
    """Where only validation videos are set apart, they are the ones to report on."""
    schemes = {}
    for name, parts in labels.splits.items():
        if "val" in parts.values() and "test" not in parts.values():
            labels.note(
                "There are no test labels, so the validation videos are marked test. "
                "Training holds out validation videos of its own."
            )
            parts = {video: "test" if part == "val" else part for video, part in parts.items()}
        schemes[name] = parts
    return schemes
