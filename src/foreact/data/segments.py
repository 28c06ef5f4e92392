"""`segments.csv`: which step is done when, and toward which goals."""

from pathlib import Path

import polars as pl

from foreact.core.errors import DataError
from foreact.data.tables import SECONDS, Columns, read_table, refuse_rows

GOALS = ["goal", *(f"goal{level}" for level in range(2, 10))]
REQUIRED: Columns = {
    "video": pl.String,
    "start": SECONDS,
    "end": SECONDS,
    "action": pl.String,
}
OPTIONAL: Columns = {
    **dict.fromkeys(["verb", "noun", "track", *GOALS], pl.String),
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
    views = table.select("video", "view").drop_nulls().unique().iter_rows()
    scenes = {video: "".join(video.rsplit(view, 1)) for video, view in views}
    return table.with_columns(
        pl.col("recording").fill_null(pl.col("video").replace(scenes)),
        pl.col("tail", "unseen").fill_null(False),
    )


def are_whole_clips(table: pl.DataFrame) -> bool:
    """Whether the segments only give each video a class, so that no step follows another."""
    return table.height > 0 and bool((table["start"] == 0).all())


def goal_levels(table: pl.DataFrame) -> list[str]:
    """Those of the columns `goal`, `goal2`, `goal3` and so on that hold any label."""
    return [name for name in GOALS if table[name].is_not_null().any()]
