"""`boxes.csv`: who is where on which frame, and doing what."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from foreact.core.arrays import Bools, Floats, Ints
from foreact.core.tube import PERSON, Tube
from foreact.data.limits import MAX_CLASSES, MAX_FRAMES, check_limit
from foreact.data.tables import Columns, read_table, refuse_rows

CORNERS = ["x1", "y1", "x2", "y2"]
REQUIRED: Columns = {
    "video": pl.String,
    "frame": pl.Int64,
    **dict.fromkeys(CORNERS, pl.Float64),
    "label": pl.String,
}
FLAGS = ["ignore", "interpolated", "model_labelled"]
OPTIONAL: Columns = {"track": pl.String, **dict.fromkeys(FLAGS, pl.Boolean)}
NO_TRACK = -1


@dataclass(frozen=True, eq=False)
class VideoBoxes:
    """One video's N rows, by frame. A person with two actions at once has two rows."""

    frames: Ints  # (N,)
    boxes: Floats  # (N, 4)
    labels: Ints  # (N,) index into `names`
    tracks: Ints  # (N,) NO_TRACK where the table does not tell who it is
    ignore: Bools  # (N,) a crowd or a hard case: neither found nor missed
    names: tuple[str, ...]
    interpolated: Bools = field(default_factory=lambda: np.zeros(0, bool))  # (N,) not a keyframe
    track_names: Mapping[int, str] = field(default_factory=dict)  # as the table spells them

    def rows_on(self, frame: int) -> slice:
        first, last = np.searchsorted(self.frames, [frame, frame + 1])
        return slice(int(first), int(last))

    def tubes(self) -> list[Tube]:
        """Each unbroken run of one action along one track."""
        acting = np.array([name != PERSON for name in self.names], bool)[self.labels]
        rows = np.flatnonzero(acting & ~self.ignore & (self.tracks != NO_TRACK))
        rows = rows[np.lexsort((self.frames[rows], self.labels[rows], self.tracks[rows]))]
        breaks = np.diff(self.frames[rows]) != 1
        breaks |= (np.diff(self.tracks[rows]) != 0) | (np.diff(self.labels[rows]) != 0)
        return [
            Tube(
                self.names[self.labels[run[0]]],
                int(self.frames[run[0]]),
                self.boxes[run],
                track=int(self.tracks[run[0]]),
            )
            for run in np.split(rows, np.flatnonzero(breaks) + 1)
            if len(run)
        ]


def read_boxes(path: Path, also: Columns | None = None) -> pl.DataFrame:
    """The checked table, with `also` as further optional columns."""
    return check_boxes(read_table(path, REQUIRED, {**OPTIONAL, **(also or {})}), path)


def check_boxes(table: pl.DataFrame, path: Path) -> pl.DataFrame:
    impossible = ~pl.col("frame").is_between(0, MAX_FRAMES)
    refuse_rows(table, path, impossible, "frame is {frame}. Count frames from 0.")
    check_limit(path, table["label"].n_unique(), MAX_CLASSES, "classes")
    refuse_rows(
        table,
        path,
        (pl.col("x2") <= pl.col("x1")) | (pl.col("y2") <= pl.col("y1")),
        "the box {x1:g},{y1:g},{x2:g},{y2:g} is reversed or empty. "
        "Give the top left corner, then the bottom right one.",
    )
    return table.with_columns(pl.col(FLAGS).fill_null(False))


def are_shares(table: pl.DataFrame, path: Path) -> bool:
    """Whether the corners are shares of the picture, which may overshoot a little, or pixels."""
    far = pl.max_horizontal(pl.col("x2", "y2").abs())
    shares, pixels = table.select(a=(far <= 1.5).sum(), b=(far > 1.5).sum()).row(0)
    in_shares = bool(shares > pixels)
    refuse_rows(
        table,
        path,
        far > 1.5 if in_shares else far.is_between(0, 1.5, "right"),
        "the box is {x1:g},{y1:g},{x2:g},{y2:g}, but most are in "
        f"{'shares of the picture' if in_shares else 'pixels'}. Use one unit throughout.",
    )
    return in_shares


def by_video(table: pl.DataFrame) -> dict[str, VideoBoxes]:
    names = tuple(sorted(table["label"].unique()))
    track_names = dict(enumerate(table["track"].drop_nulls().unique().sort(), 1))
    numbered = pl.col("track").cast(pl.Enum(list(track_names.values()))).to_physical()
    numbered = (numbered.cast(pl.Int64) + 1).fill_null(NO_TRACK)
    if table["track"].has_nulls():
        lone = pl.struct(CORNERS).n_unique().over("video", "frame").max().over("video") == 1
        untracked = pl.col("track").is_null().all().over("video")
        numbered = pl.when(untracked & lone).then(0).otherwise(numbered)
    table = table.with_columns(track=numbered)
    table = table.sort("video", "frame", maintain_order=True)
    columns: tuple[NDArray[Any], ...] = (
        table["frame"].to_numpy(),
        table.select(CORNERS).to_numpy(order="c"),
        table["label"].cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int64),
        table["track"].to_numpy(),
        table["ignore"].to_numpy(),
        table["interpolated"].to_numpy(),
    )
    videos, first = {}, 0
    for count, video in table["video"].rle().struct.unnest().iter_rows():
        frames, boxes, labels, tracks, ignore, filled = (c[first : first + count] for c in columns)
        videos[video] = VideoBoxes(
            frames, boxes, labels, tracks, ignore, names, filled, track_names
        )
        first += count
    return videos


def is_sparse(frames: Ints) -> bool:
    """Whether few of these sorted, distinct frames are neighbours, as with one label a second."""
    return bool(2 * (np.diff(frames) == 1).sum() < len(frames))


def no_boxes() -> VideoBoxes:
    none = np.zeros(0, np.int64)
    return VideoBoxes(none, np.zeros((0, 4)), none, none, np.zeros(0, bool), ())
