"""A sheet of sample frames with their labels drawn on, so that a wrong offset is seen at once."""

import itertools
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import polars as pl
from PIL import Image as Pillow

from foreact.core.arrays import Image
from foreact.data.boxes import CORNERS
from foreact.data.importers.video import Video
from foreact.data.importers.writer import Tables
from foreact.report.colours import INK, MUTED, PAPER, SLATE, person_colour
from foreact.report.shapes import draw_box
from foreact.report.text import chip_height, fitted_chip, paste
from foreact.video.pictures import resize

TILES, COLUMNS = 12, 4
TILE_SIDE, MARGIN, TEXT = 400, 8, 14  # pixels
PLACES = (0.5, 0.05, 0.95, 0.25, 0.75, *np.linspace(0, 1, 7))  # among a class's labels


def write_sheet(path: Path, tables: Tables, videos: Mapping[str, Video]) -> bool:
    """Whether there was any video to draw on."""
    seen = pl.col("video").is_in([name for name, video in videos.items() if video.path])
    tables = Tables(tables.boxes.filter(seen), tables.segments.filter(seen))
    tiles = [_tile(videos[name], frame, tables) for name, frame in _samples(tables, videos)]
    if not tiles:
        return False
    height = max(len(tile) for tile in tiles) + MARGIN
    rows, columns = -(-len(tiles) // COLUMNS), min(len(tiles), COLUMNS)
    shape = (rows * height + MARGIN, columns * (TILE_SIDE + MARGIN) + MARGIN, 3)
    sheet = np.full(shape, INK, np.uint8)
    for number, tile in enumerate(tiles):
        row, column = divmod(number, COLUMNS)
        paste(sheet, tile, MARGIN + column * (TILE_SIDE + MARGIN), MARGIN + row * height)
    Pillow.fromarray(sheet).save(path, compress_level=1)
    return True


def _samples(tables: Tables, videos: Mapping[str, Video]) -> list[tuple[str, int]]:
    """Frames from each of the commonest classes, early and late: a wrong rate shows only late."""
    classes = [
        table.filter(pl.col(column) == name)
        for table, column in zip(tables, ("label", "action"), strict=True)
        for name in table[column].value_counts().sort("count", column, descending=True)[:TILES, 0]
    ]
    samples: dict[tuple[str, int], None] = {}
    for place, rows in itertools.product(PLACES, classes):
        row = rows.row(round(place * (len(rows) - 1)), named=True)
        video = videos[row["video"]]
        if "frame" not in row:
            time_s = row["start"] + place * (row["end"] - row["start"]) * 0.999
            row["frame"] = min(int(video.frame_at(time_s)), (video.frames or 1) - 1)
        samples[video.name, row["frame"]] = None
    return sorted(list(samples)[:TILES])


def _tile(video: Video, frame: int, tables: Tables) -> Image:
    assert video.probe
    image = video.probe.picture(frame)
    scale = TILE_SIDE / max(image.shape[:2])
    height, width = (max(1, round(side * scale)) for side in image.shape[:2])
    tile = np.full((height + chip_height(TEXT), TILE_SIDE, 3), INK, np.uint8)
    picture = tile[:height, :width] = resize(image, width, height).copy()
    here = tables.boxes.filter(video=video.name, frame=frame)
    people = here.group_by(*CORNERS, "track", "ignore", maintain_order=True).agg("label")
    for number, (*corners, track, ignore, names) in enumerate(people.iter_rows(), 1):
        x1, y1, x2, y2 = (corner * scale for corner in corners)
        colour = MUTED if ignore else person_colour(number)
        draw_box(picture, (x1, y1, x2, y2), colour, 2)
        text = " + ".join(names) if track is None else f"{track} {' + '.join(names)}"
        label = fitted_chip(text, TEXT - 2, INK, colour, width)
        paste(picture, label, min(round(x1), width - label.shape[1]), round(y1) - len(label))
    start_s, end_s = video.time_of([frame, frame + 1]).tolist()
    during = (pl.col("start") < end_s - 1e-3) & (pl.col("end") > start_s + 1e-3)
    at_once = pl.col("start").is_between(start_s, end_s, "left")
    steps = tables.segments.filter(during | at_once, video=video.name).head(4)
    for number, step in enumerate(steps.iter_rows(named=True), 1):
        text = f"{step['action']}, {step['start']:.1f} to {step['end']:.1f} s"
        label = fitted_chip(text, TEXT, PAPER, SLATE, width)
        paste(picture, label, 0, height - number * len(label))
    tile[:height, :width] = picture
    caption = f"{start_s:.2f} s, frame {frame}, {video.name}"
    paste(tile, fitted_chip(caption, TEXT, PAPER, INK, TILE_SIDE), 0, height)
    return tile
