"""New paths from labelled ones: other people, seen by other cameras.

A few hundred videos hold only a handful of turns of the camera, and those make most of the error.
"""

import numpy as np

from foreact.core.arrays import Bools, Floats
from foreact.core.boxes import centres, from_centres, sizes

# The scene that is assumed, to put a box on the ground.
PERSON_M = 1.7
FOCAL = 0.7  # in picture widths
HORIZON = 0.6  # down the picture
NEAREST_M = 1.0
# The standard deviations of what is done to the camera.
ASIDE_M, FURTHER, AIM = 0.7, 0.2, 0.06  # the last two in log distance and in radians
SPEED, SPEEDING = 0.5, 0.15  # metres a second, and that speed's growth in a second
TURN = 1.2  # radians
TURNING_SHARE = 0.3
TURN_MIDDLE_S, TURN_EASE_S = (-3.0, 4.0), (0.4, 1.3)


def jitter_size(boxes: Floats, picture: Floats, spread: float, rng: np.random.Generator) -> Floats:
    """(N, T, 4) the paths of taller or wider people, through a camera that is tilted a little."""
    taller, wider, lower = spread * rng.standard_normal((3, len(boxes), 1, 1))
    size = sizes(boxes) * np.exp(taller + wider * [1, 0])
    moved = from_centres(centres(boxes) + lower * picture[:, None] * [0, 0.25], size)
    reach = np.tile(picture[:, None], 2)
    # An edge that the picture cuts stays cut, and no other leaves the picture.
    cut = np.minimum(abs(boxes), abs(boxes - reach)) <= 1
    moved = np.where(cut, boxes, moved.clip(np.minimum(boxes, 0), np.maximum(boxes, reach)))
    return np.where((sizes(moved) >= 1).all((1, 2), keepdims=True), moved, boxes)


def simulate_camera_motion(
    boxes: Floats, times_s: Floats, picture: Floats, rng: np.random.Generator
) -> tuple[Floats, Bools]:
    """The (N, T, 4) paths from a camera that stands elsewhere, drives and turns.

    `times_s` (N, T) are 0 at the first box. Also returns (N, T) where someone is wholly in view of
    both cameras.
    """
    x1, y1, x2, y2 = np.moveaxis(boxes, -1, 0)
    width, height = picture[:, :1], picture[:, 1:]
    focal, middle, horizon = FOCAL * width, width / 2, HORIZON * height
    metres = PERSON_M / np.maximum(np.maximum(y2 - y1, x2 - x1), 1)  # of a pixel at the person
    aside, further, speed, speeding = rng.standard_normal((4, len(boxes), 1))
    across = ((x1 + x2) / 2 - middle) * metres + ASIDE_M * aside
    away = focal * (metres + metres[:, :1] * np.expm1(FURTHER * further))
    away -= SPEED * speed * times_s * (1 + SPEEDING * speeding * times_s)

    angles = _angles(times_s, rng)
    cos, sin = np.cos(angles), np.sin(angles)
    across, away = across * cos + away * sin, away * cos - across * sin
    pixels = focal / np.maximum(away, NEAREST_M)  # of a metre, in the new picture
    zoom, centre = metres * pixels, middle + across * pixels
    half, top, bottom = (x2 - x1) / 2 * zoom, (y1 - horizon) * zoom, (y2 - horizon) * zoom
    new = np.stack([centre - half, horizon + top, centre + half, horizon + bottom], -1)
    return new, _in_view(boxes, picture) & _in_view(new, picture) & (away > NEAREST_M)


def _angles(times_s: Floats, rng: np.random.Generator) -> Floats:
    """(N, T) a slightly different aim, and for some a smooth turn that may be under way."""
    shape = len(times_s), 1
    aim, turn = AIM * rng.standard_normal(shape), TURN * rng.standard_normal(shape)
    middle_s, ease_s = rng.uniform(*TURN_MIDDLE_S, shape), rng.uniform(*TURN_EASE_S, shape)
    done = np.tanh((times_s - middle_s) / (2 * ease_s)) / 2
    return np.asarray(aim + turn * (rng.random(shape) < TURNING_SHARE) * (done - done[:, :1]))


def _in_view(boxes: Floats, picture: Floats) -> Bools:
    x1, y1, x2, y2 = np.moveaxis(boxes, -1, 0)
    margins = [x1, y1, picture[:, :1] - x2, picture[:, 1:] - y2]
    return np.asarray(np.minimum.reduce(margins) > 1)
