"""Each track's steps and goals, from the `track` column of `segments.csv`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from foreact.core.arrays import Floats, Ints
from foreact.core.errors import DataError
from foreact.data.dataset import Dataset
from foreact.data.segments import goal_levels
from foreact.data.splits import Split
from foreact.data.steps import NO_LABEL
from foreact.data.tables import refuse_rows
from foreact.steps.per_track.config import IntentNames
from foreact.tracking.labelled import LabelledTrack, labelled_tracks

_SLACK_S = 1e-3  # a start that was written with three decimals still holds its own frame


@dataclass(frozen=True, eq=False)
class TrackSequence:
    """One track with its segments, which may be none."""

    track: LabelledTrack
    segments: pl.DataFrame  # by start

    def labels(self, column: str, names: Sequence[str], times_s: Floats) -> Ints:
        """The place in `names` of the label at each time; `len(names)` for one that it lacks."""
        if column not in self.segments.columns:
            return np.full(times_s.shape, NO_LABEL)
        starts, ends = (self.segments[edge].to_numpy() - _SLACK_S for edge in ("start", "end"))
        places = {None: NO_LABEL} | {name: place for place, name in enumerate(names)}
        labels = np.full(times_s.shape, NO_LABEL)
        for start, end, name in zip(starts, ends, self.segments[column], strict=True):
            labels[(times_s >= start) & (times_s < end)] = places.get(name, len(names))
        return labels


def has_tracks(dataset: Dataset) -> bool:
    """Whether steps belong to tracks of boxes. Without boxes, a track only says who was watched."""
    has_both = dataset.has_boxes and dataset.has_segments
    return has_both and bool(dataset.segment_table["track"].is_not_null().any())


def track_sequences(dataset: Dataset, split: Split, part: str) -> list[TrackSequence]:
    path, table = dataset.root / "segments.csv", dataset.segment_table
    if table["track"].is_null().all():
        raise DataError(f"{path}: no segment names a track. Fill in the track column.")
    refuse_rows(table, path, pl.col("track").is_null(), "track is empty. Say whose step it is.")
    boxed = dataset.box_table.select("video", "track").unique()
    unknown = table.join(boxed, ["video", "track"], "anti", maintain_order="left")
    message = "boxes.csv has no track {track!r} in {video}. Spell it the same in both."
    refuse_rows(unknown, path, pl.lit(True), message)
    own = table.sort("start").partition_by("video", "track", as_dict=True)
    return [
        TrackSequence(piece, own.get((track.video, track.name), table.clear()))
        for track in labelled_tracks(dataset, split, part)
        for piece in track.unbroken()
    ]


def names_of(sequences: Sequence[TrackSequence], levels: int | None) -> IntentNames:
    table = pl.concat((sequence.segments for sequence in sequences), how="diagonal")

    def names(column: str) -> tuple[str, ...]:
        return tuple(table[column].drop_nulls().unique().sort())

    goals = {level: names(level) for level in goal_levels(table)[:levels]}
    return IntentNames(actions=names("action"), goals=goals)
