"""AVA: one keyframe a second in CSV, with class names in a .pbtxt and a list of seconds to skip."""

import re
from pathlib import Path

import polars as pl

from foreact.core.errors import DataError
from foreact.data.boxes import CORNERS
from foreact.data.csv_text import tidy_name
from foreact.data.importers.geometry import scaled
from foreact.data.importers.labels import Labels
from foreact.data.limits import read_text
from foreact.data.splits import PART_SPELLINGS
from foreact.data.tables import (
    Columns,
    first_cells,
    is_number,
    read_headerless,
    refuse_rows,
    top_rows,
)

SECONDS: Columns = {"video": pl.String, "second": pl.Float64}
COLUMNS: Columns = {
    **SECONDS,
    **dict.fromkeys(CORNERS, pl.Float64),
    "action": pl.Int64,
    "last": pl.Float64,  # a person's id in labels, a score in results
}
OFFICIAL_START_S = 900
_OFFSET = "Say at which second the videos start with --offset: 900 for AVA's usual clips."


def recognises(path: Path) -> bool:
    if path.is_file() and (path.suffix.lower() == ".pbtxt" or _is_exclusion_list(path)):
        return True
    first = first_cells(path)  # a header, which AVA never has, holds no number
    may_be = len(first) in (2, 7, 8) and any(map(is_number, first))
    return may_be and any(_is_box(row.cells) for row in top_rows(path))


def read(path: Path, labels: Labels) -> None:
    if path.suffix.lower() == ".pbtxt" or _is_exclusion_list(path):
        return  # read with the boxes that they belong to
    table = read_headerless(path, COLUMNS, required=2)
    filled = pl.sum_horizontal(pl.col(*CORNERS, "action").is_not_null())
    refuse_rows(table, path, filled % 5 != 0, "a corner or the action is missing. Fill it in.")
    beyond = pl.any_horizontal(~pl.col(CORNERS).is_between(-0.5, 1.5))
    refuse_rows(table, path, beyond, "corners are {x1},{y1},{x2},{y2}. Give shares, from 0 to 1.")
    near = [*labels.paths, *sorted(path.parent.iterdir())]
    for other in (other for other in near if other.is_file() and _is_exclusion_list(other)):
        skipped = (
            read_headerless(other, SECONDS, required=2).select(pl.struct(*SECONDS)).to_series()
        )
        excluded = pl.struct(*SECONDS).is_in(skipped.implode())
        table = labels.without(table, excluded, "rows on excluded seconds")
    table = labels.named(_with_names(table, near, labels), path)
    scores = bool((table["last"] != table["last"].floor()).any())
    person = pl.lit(None) if scores else pl.col("last").cast(pl.Int64, strict=False)
    table = _one_box_each(table.with_columns(track=person, model_labelled=pl.lit(scores)), labels)
    part = next(filter(None, map(PART_SPELLINGS.get, re.split(r"[\W_]", path.stem.lower()))), None)
    for (name,), rows in table.partition_by("video", as_dict=True).items():
        _add_video(rows, name, part, labels, path)


def _one_box_each(table: pl.DataFrame, labels: Labels) -> pl.DataFrame:
    """One person's rows, one for each action, must share one box. Boxes apart are other people."""
    person, corners = ("video", "second", "track"), pl.col(CORNERS)
    first, tracked = corners.first().over(person), pl.col("track").is_not_null()
    side = pl.min_horizontal(pl.col("x2") - pl.col("x1"), pl.col("y2") - pl.col("y1"))
    strays = (pl.col(c) - pl.col(c).first().over(person) for c in CORNERS)
    table = table.with_columns(apart=pl.max_horizontal(s.abs() for s in strays) > side / 4)
    shared = tracked & pl.col("apart").any().over(person)
    if (clashes := table.filter(shared)).height:
        video, second, track = clashes.select(person).row(0)
        labels.note(
            f"Person {track} of {video} is in two places at second {second:g}. "
            f"The {clashes.height:,} such boxes were kept, without a track."
        )
    table = table.with_columns(track=pl.when(~shared).then("track"))
    return table.with_columns(pl.when(tracked).then(first).otherwise(corners))


def _add_video(rows: pl.DataFrame, name: str, part: str | None, labels: Labels, path: Path) -> None:
    video, offset = labels.videos[name], labels.options.offset
    times_s = rows["second"].to_numpy() - (offset or 0)
    if offset is None and video.duration_s is None and times_s.min() >= OFFICIAL_START_S:
        raise DataError(f"{path}: the labels of {name} begin at {times_s.min():g} s. {_OFFSET}")
    rows = rows.with_columns(frame=video.frame_at(times_s))
    if video.frames:  # a keyframe may fall on the very end
        on_end = pl.Series(abs(times_s - (video.duration_s or 0)) < 1e-3)
        rows = rows.with_columns(pl.col("frame") - on_end)
    outside = ~pl.col("frame").is_between(0, (video.frames or 10**8) - 1)
    lasts = f", which lasts {video.duration_s:g} s" if video.duration_s else ""
    refuse_rows(rows, path, outside, f"second {{second:g}} is outside {{video}}{lasts}. {_OFFSET}")
    video.mark_labelled(rows["frame"].to_numpy())
    if part:
        labels.assign("official", video, part)
    labels.add_boxes(scaled(rows.drop_nulls("label"), *video.needed_size()), path)


def _with_names(table: pl.DataFrame, near: list[Path], labels: Labels) -> pl.DataFrame:
    """With `label` from the class list that was named, or else from the longest one beside."""
    lists = {path: _class_names(path) for path in near if path.suffix.lower() == ".pbtxt"}
    if not lists:
        labels.note("There is no .pbtxt beside the labels, so classes are named by their numbers.")
        return table.with_columns(label=pl.col("action").cast(pl.String))
    names = lists[max(lists, key=lambda path: (path in labels.paths, len(lists[path])))]
    label = pl.col("action").replace_strict(names, default=None, return_dtype=pl.String)
    unlisted = pl.col("action").is_not_null() & label.is_null()
    labels.drop("rows whose action the .pbtxt does not list", table.filter(unlisted).height)
    # Someone whose only actions are not listed is still a person.
    someone = label.is_null().all().over("video", "second", *CORNERS) & unlisted
    return table.with_columns(label=pl.when(someone).then(pl.lit("person")).otherwise(label))


def _class_names(path: Path) -> dict[int, str]:
    names = {}
    for item in re.findall(r"\{([^{}]*)\}", read_text(path)):
        name = re.search(r"""\bname\s*:\s*(["'])(.+?)(?<!\\)\1""", item)
        number = re.search(r"\b(?:label_)?id\s*:\s*(\d{1,9})", item)
        if name and number and tidy_name(name[2]):
            names[int(number[1])] = tidy_name(re.sub(r"\\(.)", r"\1", name[2]))
    if not names:
        raise DataError(f'{path}: lists no classes. Write item {{ name: "wave" id: 1 }} for each.')
    return names


def _is_box(cells: list[str]) -> bool:
    """A video may be named by a number, and then only the corners tell the row from MOT's."""
    if len(cells) < 7 or not all(map(is_number, cells[1:7])):
        return False
    corners = (float(cell.replace(",", ".")) for cell in cells[2:6])
    return not is_number(cells[0]) or all(-0.5 <= corner <= 1.5 for corner in corners)


def _is_exclusion_list(path: Path) -> bool:
    return (
        "exclu" in path.name.lower()
        and path.suffix.lower() == ".csv"
        and len(first_cells(path)) < 3
    )
