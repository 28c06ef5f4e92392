"""CVAT's XML 1.1 as tables: its tasks, and every box and tag. JAAD is written in it too."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree.ElementTree import Element

import polars as pl

from foreact.core.errors import DataError
from foreact.data.csv_text import tidy_name
from foreact.data.importers.xml import pieces, whole
from foreact.data.limits import MAX_FRAMES, MAX_ROWS, check_limit, chunks

ROOT = "annotations"
_NUMBERS = ("frame", "x1", "y1", "x2", "y2", "rotation")
_SCHEMA = {
    **dict.fromkeys([*_NUMBERS, "keyframe"], pl.String),
    **dict.fromkeys(["owner", "attributes"], pl.Int64),
    "tag": pl.Boolean,
}


@dataclass(frozen=True)
class Task:
    names: list[str]  # what its video may be called; none in a job's export
    subset: str
    frames: range  # those that were shown, in the video's own numbering; empty if not stated
    shift: int  # what a project's export added to them
    size: tuple[int, int] | None
    has_source: bool = False  # or else `names` holds only the title that someone gave the task
    job_starts: frozenset[int] = frozenset()


@dataclass(frozen=True)
class Owner:
    """A <track>, or an <image>."""

    task: int
    image: str | None
    size: tuple[int, int] | None


# A label, and the attributes with their values.
LabelAttributes = tuple[str, tuple[tuple[str, str], ...]]


@dataclass
class CvatFile:
    tasks: list[Task] = field(default_factory=list)
    owners: list[Owner] = field(default_factory=list)
    attributes: list[LabelAttributes] = field(default_factory=list)
    # frame, x1, y1, x2, y2, rotation, interpolated, tag; task, owner and attributes index the lists
    shapes: pl.DataFrame = field(default_factory=pl.DataFrame)
    exits: pl.DataFrame = field(default_factory=pl.DataFrame)  # the same, for boxes marked outside
    listed: dict[int, list[int]] = field(default_factory=dict)  # each task's <image> frames
    by_cvat: bool = False  # and not by another program, which may leave tracks open
    other_shapes: Counter[str] = field(default_factory=Counter)


def read_cvat_file(path: Path) -> CvatFile:
    # Counting takes seconds, where parsing too many would take minutes.
    check_limit(path, sum(chunk.count(b"<box") for chunk in chunks(path)), MAX_ROWS, "boxes")
    file, task_places = CvatFile(), dict[str | None, int]()
    attributes: dict[object, int] = {}
    rows: list[tuple[object, ...]] = []
    batches, owner = [], None
    for parent, shape in pieces(path, ROOT, ("track", "image")):
        if parent.tag == ROOT:
            if shape.tag == "meta":
                file.tasks, task_places = _tasks(shape, path)
                file.by_cvat = shape.find("dumped") is not None
            elif shape.tag == "image":
                frames = file.listed.setdefault(task_places.get(shape.get("task_id"), 0), [])
                frames.append(whole(shape.get("id"), path, "an image's id"))
            continue
        get = shape.get
        if shape.tag not in ("box", "tag"):
            file.other_shapes[shape.tag] += get("outside") != "1"
            continue
        if parent is not owner:
            owner = parent
            file.owners.append(_owner(parent, task_places, path))
        entry = None  # which marks a box as outside
        if get("outside") != "1":
            values = tuple([(each.get("name"), each.text) for each in shape])
            label = get("label") or parent.get("label")
            entry = attributes.setdefault((label, values), len(attributes))
            if entry == len(file.attributes):
                file.attributes.append(_label_attributes(parent, shape))
        frame = get("frame") or parent.get("id")
        corners = get("xtl"), get("ytl"), get("xbr"), get("ybr")
        details = get("rotation", "0"), get("keyframe"), len(file.owners) - 1, entry
        rows.append((frame, *corners, *details, shape.tag == "tag"))
        if len(rows) == 50_000:
            batches.append(_typed(rows, path))
            rows = []
    file.tasks = file.tasks or [Task([], "", range(0), 0, None)]
    shapes = pl.concat([*batches, _typed(rows, path)])
    task = pl.Series([owner.task for owner in file.owners], dtype=pl.Int64).gather(shapes["owner"])
    if (task >= len(file.tasks)).any():
        raise DataError(f"{path}: has more than one <meta>. Export it again.")
    shift = pl.Series([each.shift for each in file.tasks]).gather(task)
    shapes = shapes.with_columns(task=task, frame=pl.col("frame") - shift)
    file.shapes = shapes.drop_nulls("attributes")
    file.exits = shapes.filter(pl.col("attributes").is_null())
    return file


def _tasks(meta: Element, path: Path) -> tuple[list[Task], dict[str | None, int]]:
    """The tasks, and where in that list each id is."""
    elements = meta.findall("project/tasks/task") or meta.findall("task") or meta.findall("job")
    tasks, shifts = [], Counter[str]()
    for element in elements:
        start = whole(element.findtext("start_frame") or "0", path, "start_frame")
        count = whole(element.findtext("size") or "0", path, "size")
        stepping = re.search(r"step\s*=\s*([1-9]\d{0,8})", element.findtext("frame_filter") or "")
        step = int(stepping[1]) if stepping else 1
        check_limit(path, max(abs(start) + step * abs(count), 0), MAX_FRAMES, "frames")
        check_limit(path, count, MAX_ROWS, "labelled frames")
        size = element.find("original_size")
        size = meta.find("original_size") if size is None else size
        sides = (
            None if size is None else _size(size.findtext("width"), size.findtext("height"), path)
        )
        source = (element.findtext("source") or meta.findtext("source", "")).strip()
        names = [name for name in (source, element.findtext("name", "").strip()) if name]
        subset = (element.findtext("subset") or "default").strip()
        frames = range(max(start, 0), start + step * count, step)
        jobs = element.iterfind("segments/segment/start")
        starts = frozenset(start + step * whole(job.text, path, "a job's start") for job in jobs)
        tasks.append(Task(names, subset, frames, shifts[subset], sides, bool(source), starts))
        shifts[subset] += start + step * count
    places: dict[str | None, int] = {
        e.findtext("id", "").strip(): n for n, e in enumerate(elements)
    }
    return tasks, places


def _owner(element: Element, task_places: dict[str | None, int], path: Path) -> Owner:
    if len(task_places) > 1 and element.get("task_id") not in task_places:
        raise DataError(
            f"{path}: {element.tag} {element.get('id')} has no task_id that the project lists. "
            "Export each task by itself."
        )
    width, height = element.get("width"), element.get("height")
    return Owner(
        task_places.get(element.get("task_id"), 0),
        tidy_name(element.get("name", "")) if element.tag == "image" else None,
        _size(width, height, path) if width and height else None,
    )


def _size(width: str | None, height: str | None, path: Path) -> tuple[int, int] | None:
    size = whole(width, path, "width"), whole(height, path, "height")
    return size if min(size) > 0 else None


def _label_attributes(parent: Element, shape: Element) -> LabelAttributes:
    values = ((tidy_name(each.get("name", "")), tidy_name(each.text or "")) for each in shape)
    return tidy_name(shape.get("label") or parent.get("label") or ""), tuple(values)


def _typed(rows: list[tuple[object, ...]], path: Path) -> pl.DataFrame:
    columns = list(zip(*rows, strict=True)) or None
    text = pl.DataFrame(columns, _SCHEMA, orient="col")
    table = text.with_columns(pl.col(_NUMBERS).str.strip_chars().cast(pl.Float64, strict=False))
    is_box = ~table["tag"] & table["attributes"].is_not_null()
    for name in _NUMBERS:
        wrong = ~(table[name].abs() < 1e12).fill_null(False)
        if (wrong := wrong if name == "frame" else wrong & is_box).any():
            row = text.row(wrong.arg_true()[0], named=True)
            raise DataError(
                f"{path}: a box on frame {row['frame']} has {row[name]!r} for its {name}. "
                "Export it again."
            )
    interpolated = pl.col("keyframe").eq_missing("0").alias("interpolated")
    return table.with_columns(pl.col("frame").cast(pl.Int64), interpolated).drop("keyframe")
