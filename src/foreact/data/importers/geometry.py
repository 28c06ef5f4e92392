"""Puts boxes into the video's displayed pixels."""

from pathlib import Path

import polars as pl

from foreact.core.errors import DataError
from foreact.data.importers.labels import Labels
from foreact.data.importers.video import Video

X, Y = pl.col("x1", "x2"), pl.col("y1", "y2")


def scaled(table: pl.DataFrame, across: float, down: float) -> pl.DataFrame:
    return table.with_columns(X * across, Y * down)


def fit_to_video(
    table: pl.DataFrame, drawn_on: tuple[int, int] | None, video: Video, labels: Labels, path: Path
) -> pl.DataFrame:
    """Boxes that were drawn on a picture of size `drawn_on`, on `video` as it is displayed."""
    if drawn_on is None or video.probe is None or drawn_on == video.probe.size:
        return table
    width, height = video.probe.size
    across, down = width / drawn_on[0], height / drawn_on[1]
    if drawn_on == video.probe.stored_size():
        return scaled(table, across, down)
    if abs(across / down - 1) > 0.02:
        turned = abs(width * drawn_on[0] / (height * drawn_on[1]) - 1) < 0.02
        raise DataError(
            f"{path}: the boxes were drawn on {drawn_on[0]}x{drawn_on[1]} pixels, but {video.path} "
            f"shows {width}x{height}{', turned on its side' if turned else ''}. "
            "Give the very video that was labelled."
        )
    labels.note("Boxes were scaled to their video, whose size is not the one they were drawn on.")
    return scaled(table, across, down)


def enclose_rotated(
    table: pl.DataFrame, labels: Labels, *, about_corner: bool = False
) -> pl.DataFrame:
    """The boxes that enclose those turned clockwise by `rotation` degrees, about their centres."""
    if not (table["rotation"] != 0).any():
        return table
    labels.note("Each rotated box was replaced by the upright box around it.")
    cos, sin = pl.col("rotation").radians().cos(), pl.col("rotation").radians().sin()
    half_w, half_h = (pl.col("x2") - pl.col("x1")) / 2, (pl.col("y2") - pl.col("y1")) / 2
    x = pl.col("x1") + (half_w * cos - half_h * sin if about_corner else half_w)
    y = pl.col("y1") + (half_w * sin + half_h * cos if about_corner else half_h)
    across, down = half_w * cos.abs() + half_h * sin.abs(), half_w * sin.abs() + half_h * cos.abs()
    return table.with_columns(x1=x - across, y1=y - down, x2=x + across, y2=y + down)
