"""`splits.csv`: which videos train, validate and test."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from foreact.core.arrays import Bools
from foreact.core.errors import DataError, suggest
from foreact.data.tables import LINE, read_table, refuse_rows

PARTS = ("train", "val", "test")
PART_SPELLINGS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "dev"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}


@dataclass(frozen=True)
class Span:
    """The stretch of a video that belongs to one part. By default, all of it."""

    start_s: float = 0.0
    end_s: float = math.inf
    start_frame: int = 0
    stop_frame: int = 2**62  # the frame after the last

    def holds_frames(self, frames: ArrayLike) -> Bools:
        frames = np.asarray(frames)
        return (frames >= self.start_frame) & (frames < self.stop_frame)

    def holds_times(self, times_s: ArrayLike) -> Bools:
        times_s = np.asarray(times_s)
        return (times_s >= self.start_s) & (times_s < self.end_s)


@dataclass(frozen=True)
class Split:
    """A video that is split by time is in several parts, and has a span in each."""

    name: str
    train: list[str]
    val: list[str]
    test: list[str]
    spans: Mapping[tuple[str, str], Span] = field(default_factory=dict)  # by part and video

    def span(self, part: str, video: str) -> Span:
        return self.spans.get((part, video), Span())


def read_splits(path: Path) -> dict[str, Split]:
    """Each scheme as it is written. A column that names no part at all, such as notes, is none."""
    table = read_table(path, {"video": pl.String})
    repeated = ~pl.col("video").is_first_distinct()
    refuse_rows(table, path, repeated, "{video} is listed twice. Keep one row for each video.")
    columns = {
        name: table[name].str.strip_chars().str.to_lowercase().replace(PART_SPELLINGS)
        for name in table.columns
        if name not in ("video", LINE)
    }
    schemes = {name: parts for name, parts in columns.items() if parts.is_in(PARTS).any()}
    splits = {}
    for name, column in (schemes or columns).items():
        parts = table.select("video", LINE).with_columns(part=column)
        unknown = ~pl.col("part").is_in([*PARTS, ""])
        refuse_rows(parts, path, unknown, "{part!r} is not a part. Write train, val or test.")
        train, val, test = (parts.filter(part=part)["video"].to_list() for part in PARTS)
        splits[name] = Split(name, train, val, test)
    return splits


def named_split(splits: dict[str, Split], name: str | None, path: Path) -> Split:
    if name is not None and name not in splits:
        raise DataError(f"{path}: no split named {name!r}. {suggest(name, splits)}")
    return splits[name or next(iter(splits))]
