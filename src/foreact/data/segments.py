"""`segments.csv`: which step is done when, and toward which goals."""

import re
from pathlib import Path

import polars as pl

from foreact.core.errors import DataError
from foreact.data.tables import Columns, read_table, refuse_rows

REQUIRED: Columns = {
    "video": pl.String,
    "start": pl.Float64,  # seconds
    "end": pl.Float64,
    "action": pl.String,
}
OPTIONAL: Columns = {
    **dict.fromkeys(["verb", "noun", "goal", "goal2", "track"], pl.String),
    "view": pl.String,  # the camera; each view is a video of its own
    "recording": pl.String,  # what the views of one scene share
    "tail": pl.Boolean,  # subsets that `evaluate` also scores apart
    "unseen": pl.Boolean,
}


def read_segments(path: Path) -> pl.DataFrame:
    """The checked table in the file's order. Every optional column is there, null where empty.

    `recording` is always filled: by default it is the video's name without the view's.
    """
    if not path.is_file():
        raise DataError(f"{path}: no such file. This job needs a table of steps.")
    table = read_table(path, REQUIRED, OPTIONAL)
    if table.is_empty():
        raise DataError(f"{path}: the table has no rows. Add a row for each step.")
    refuse_rows(table, path, pl.col("start") < 0, "start is {start:g}. Give seconds from 0.")
    refuse_rows(
        table,
        path,
        pl.col("end") < pl.col("start"),
        "{action!r} ends at {end:g} s, before its start at {start:g} s. Give the time of its end.",
    )
    names = ["verb", "noun", "track", "view", "recording", *_goal_names(table)]
    table = table.with_columns(pl.col(names).str.strip_chars().replace("", None))
    views = table.select("video", "view").drop_nulls().unique().iter_rows()
    scenes = {video: "".join(video.rsplit(view, 1)) for video, view in views}
    return table.with_columns(
        pl.col("recording").fill_null(pl.col("video").replace(scenes)),
        pl.col("tail", "unseen").fill_null(False),
    )


def goal_levels(table: pl.DataFrame) -> list[str]:
    """The columns `goal`, `goal2`, `goal3` and so on that hold any label."""
    return [name for name in _goal_names(table) if table[name].is_not_null().any()]


def _goal_names(table: pl.DataFrame) -> list[str]:
    names = (name for name in table.columns if re.fullmatch(r"goal\d*", name))
    return sorted(names, key=lambda name: int(name.removeprefix("goal") or 1))
