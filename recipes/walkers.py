"""Simulated people on flat ground, seen by fixed cameras.

JAAD's camera sits low on a moving car, and those of UCF101 and J-HMDB follow the actor. None shows
what a camera on a wall sees: someone who walks steadily across, up or down the picture.
"""

from pathlib import Path

import numpy as np
import polars as pl

from foreact.core.arrays import Floats
from foreact.core.boxes import clip, sizes
from foreact.data.metadata import DatasetMetadata, VideoMetadata

RATE = 30
FRAMES = 240
PICTURES = [(640, 480), (1280, 720), (1280, 720), (720, 1280)]


def write_walkers(folder: Path, count: int, seed: int = 0) -> Path:
    """A data set of `count` videos with one track each, and no pictures."""
    rng = np.random.default_rng(seed)
    tables, facts = [], DatasetMetadata()
    while len(tables) < count:
        name, picture = f"walker{len(tables)}", PICTURES[rng.integers(len(PICTURES))]
        boxes = _in_view(_filmed(*_walk(rng), picture, rng), picture)
        if len(boxes) > RATE:
            table = pl.DataFrame(boxes.round(2), ["x1", "y1", "x2", "y2"], orient="row")
            tables.append(table.with_row_index("frame").with_columns(video=pl.lit(name)))
            facts.videos[name] = VideoMetadata(rate=RATE, size=picture)
    folder.mkdir()
    pl.concat(tables).with_columns(label=pl.lit("person")).write_csv(folder / "boxes.csv")
    facts.save(folder)
    return folder


def _walk(rng: np.random.Generator) -> tuple[Floats, Floats]:
    """(T, 2) places in metres, with the middle one at the origin, and (T, 2) velocities."""
    restless = rng.uniform(0, 1.8)
    usual = rng.uniform(2, 5) if rng.random() < 0.12 else np.clip(rng.normal(1.3, 0.4), 0.3, 2.2)
    stops = np.cumsum(rng.random(FRAMES) < 0.1 * restless / RATE) + (rng.random() < 0.15)
    speed = usual * _smoothed(1.0 - stops % 2, 0.3) * (1 + 0.1 * restless * _wander(rng))
    turns = (rng.random(FRAMES) < 0.3 * restless / RATE) * rng.normal(0, 1.0, FRAMES)
    heading = _smoothed(np.cumsum(turns + 0.3 * restless * _wander(rng) / RATE), 0.3)
    heading += rng.uniform(0, 2 * np.pi)
    velocity = speed[:, None] * np.column_stack([np.cos(heading), np.sin(heading)])
    places = np.cumsum(velocity, 0) / RATE
    return places - places[FRAMES // 2], velocity


def _filmed(
    places: Floats, velocity: Floats, picture: tuple[int, int], rng: np.random.Generator
) -> Floats:
    """(T, 4) boxes through a pinhole camera that looks down at the scene."""
    distance, tilt = 5 * 8 ** rng.random(), np.radians(rng.uniform(0, 45))
    tall = rng.normal(1.7, 0.12)
    focal = picture[1] * distance / tall * 0.06 * 9 ** rng.random()  # a person is 6 to 54% high
    centre = np.array(picture) * rng.uniform(0.15, 0.85, 2)

    speed = np.hypot(*velocity.T)
    stride = abs(np.sin(np.cumsum(np.pi * (1 + 0.6 * np.sqrt(speed)) / RATE) + rng.uniform(0, 3)))
    sway = rng.choice([0, rng.random()])  # some labellers and detectors follow the legs
    width = rng.uniform(0.5, 0.75) + 0.3 * sway * stride * np.minimum(abs(velocity[:, 0]), 1.3)
    top = tall - 0.03 * sway * stride * np.minimum(speed, 2)

    def projected(across: Floats | float, height: Floats | float) -> Floats:
        above = height - tall / 2
        depth = np.maximum(distance + places[:, 1] * np.cos(tilt) - above * np.sin(tilt), 0.5)
        up = places[:, 1] * np.sin(tilt) + above * np.cos(tilt)
        return centre + focal * np.column_stack([places[:, 0] + across, -up]) / depth[:, None]

    left, right = (projected(side * width / 2, tall / 2)[:, 0] for side in (-1, 1))
    boxes = np.column_stack([left, projected(0, top)[:, 1], right, projected(0, 0)[:, 1]])
    # No real box follows its person exactly: arms, bags and shadows move its edges.
    wobble = rng.uniform(0, 0.035) * np.column_stack([_wander(rng) for _ in range(4)])
    return boxes + wobble * sizes(boxes)[:, 1:]


def _in_view(boxes: Floats, picture: tuple[int, int]) -> Floats:
    """The stretch around the middle frame in which most of the box is in the picture."""
    seen = clip(boxes, *picture)
    out = np.flatnonzero((sizes(seen) < np.maximum(0.6 * sizes(boxes), 1)).any(1))
    middle = FRAMES // 2
    return seen[out[out <= middle].max(initial=-1) + 1 : out[out > middle].min(initial=FRAMES)]


def _smoothed(values: Floats, seconds: float) -> Floats:
    reach = round(3 * seconds * RATE)
    bell = np.exp(-((np.arange(-reach, reach + 1) / (seconds * RATE)) ** 2) / 2)
    return np.convolve(np.pad(values, reach, "edge"), bell / bell.sum(), "valid")


def _wander(rng: np.random.Generator) -> Floats:
    """Slow noise of about unit size."""
    return 7 * _smoothed(rng.standard_normal(FRAMES + 100), 0.5)[50:-50]
