"""Labels on frames as segments."""

from collections.abc import Sequence

import polars as pl

from foreact.data.importers.video import Video


def as_segments(
    frames: pl.DataFrame, by: Sequence[str], video: Video, step: int = 1
) -> pl.DataFrame:
    """One segment for each unbroken run of `frame` among rows that agree in the columns `by`."""
    frames = frames.select(*by, "frame").unique().sort(*by, "frame")
    begins = (pl.col("frame").diff().over(by) > step).fill_null(True)
    runs = frames.group_by(*by, begins.cum_sum().alias("run"), maintain_order=True).agg(
        first=pl.col("frame").min(), last=pl.col("frame").max()
    )
    stops = (runs["last"] + step).clip(runs["last"] + 1, video.frames or 2**62)
    return runs.select(*by).with_columns(
        video=pl.lit(video.name),
        start=video.time_of(runs["first"].to_numpy()),
        end=video.time_of(stops.to_numpy()),
    )
