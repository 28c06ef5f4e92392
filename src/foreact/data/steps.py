"""The labelled steps of one part of a split, as training and scoring both read them."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from foreact.core.arrays import Ints
from foreact.data.dataset import Dataset
from foreact.data.features import FeatureInfo
from foreact.data.splits import Split

NO_LABEL = -1
PARTS = ("verb", "noun")


def segments_of(dataset: Dataset, split: Split, part: str) -> pl.DataFrame:
    """The segments that start in one part of a split, by video and start."""
    table = dataset.segment_table.filter(pl.col("video").is_in(getattr(split, part)))
    table = table.sort("video", "start", maintain_order=True)
    inside = [
        bool(split.span(part, video).holds_times(np.array(start)))
        for video, start in table.select("video", "start").iter_rows()
    ]
    return table.filter(pl.Series(inside, dtype=pl.Boolean))


def cutoffs_of(table: pl.DataFrame, info: FeatureInfo, gap_s: float, least_seen_s: float) -> Ints:
    """Each segment's last visible row, or -1 where it is too early."""
    starts = table["start"].to_numpy()
    rows = info.last_row(starts - gap_s)
    return np.where(info.last_row(starts - gap_s - least_seen_s) >= 0, rows, -1)


def numbered(column: pl.Series, classes: Sequence[str]) -> tuple[Ints, list[str]]:
    """Each label's class, and `classes` followed by the labels that it lacks."""
    every = [*classes, *sorted(set(column.drop_nulls()) - set(classes))]
    places = {name: place for place, name in enumerate(every)}
    return np.array([places.get(name, NO_LABEL) for name in column], np.int64), every
