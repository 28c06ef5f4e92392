"""How the pixels of a person's crop move, as a few hundred numbers that a mirror leaves alone."""

from functools import cache
from typing import NamedTuple, cast

import cv2
import numpy as np

from foreact.actions.config import MARGIN
from foreact.core.arrays import Floats, Image
from foreact.video.crops import square_crop

FLOW_GAP_S = 1 / 15  # between the two crops; other gaps are scaled to this
CROP_SIDE, GRID = 64, 32

_ANGLES = np.arange(8) * np.pi / 4
_DIRECTIONS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)], np.float32)
# Where a mirror sends each direction of the flow, of its x part's gradient and of its y part's.
_MIRRORED = np.r_[(4 - np.arange(8)) % 8, 8 + -np.arange(8) % 8, 16 + (4 - np.arange(8)) % 8]


class FlowSample(NamedTuple):
    """Histograms of direction, over the left half of a grid with the right half folded onto it."""

    square: Floats  # (8, 4, 8) of the flow, over the whole crop
    tight: Floats  # (4, 2, 8) of the flow, over the box alone
    edges: Floats  # (2, 4, 2, 16) of the flow's gradients, over the crop and over the box
    body: Floats  # (4, 2) the mean flow of the top, middle and bottom of the body, and the camera's


def grey_crop(image: Image, box: Floats) -> Image:
    return cast(Image, cv2.cvtColor(square_crop(image, box, MARGIN, CROP_SIDE), cv2.COLOR_RGB2GRAY))


def describe_flow(flow: Floats, box: Floats, gap_s: float) -> FlowSample:
    """flow (CROP_SIDE, CROP_SIDE, 2) between two crops at `box`, taken `gap_s` apart."""
    flow = cast(Floats, cv2.resize(flow, (GRID, GRID))) * np.float32(FLOW_GAP_S / gap_s)
    sides = np.concatenate([flow[:, :3], flow[:, -3:]]).reshape(-1, 2)
    camera = np.partition(sides, len(sides) // 2, axis=0)[len(sides) // 2]
    fields = np.empty((GRID, GRID, 3, 2), np.float32)
    fields[:, :, 0] = flow = flow - camera
    for axis, (dx, dy) in enumerate([(1, 0), (0, 1)]):
        fields[:, :, 1:, axis] = cv2.Sobel(flow, -1, dx, dy, ksize=1, scale=0.5)
    vectors = fields.reshape(-1, 2)
    # Each vector votes for the directions within 45 degrees of its own.
    votes = vectors @ _DIRECTIONS
    votes -= np.sqrt(vectors * vectors @ np.full((2, 8), 0.5, np.float32))
    votes = np.maximum(votes, 0, out=votes).reshape(GRID, GRID, 24)

    size = box[2:] - box[:2]
    reach = np.clip(GRID / 2 * 1.15 / MARGIN * size / max(size.max(), 1), 4, GRID / 2).round()
    square = _pooled(votes, _bands(GRID // 2, 8), _bands(GRID // 2, 8))
    tight = _pooled(votes, _bands(int(reach[1]), 4), _bands(int(reach[0]), 4))
    coarse = square[..., 8:].reshape(4, 2, 2, 2, 16).mean((1, 3))
    body = _bands(10, 3) @ flow[:, 11:21].mean(1)
    return FlowSample(
        square[..., :8],
        tight[..., :8],
        np.stack([coarse, tight[..., 8:]]),
        np.vstack([body, camera]),
    )


def summarise_flow(samples: FlowSample) -> tuple[Floats, Floats]:
    """From samples stacked over time: the histograms' statistics, and the body's."""
    count = len(samples.body)
    ramp = np.linspace(-1, 1, count, dtype=np.float32) / count
    square, tight, edges = (field.reshape(count, -1) for field in samples[:3])
    # Divided by their level, they say where the motion is; `tight` also says how strong it is.
    shapes = [square / (square.mean() + 0.02), edges / (edges.mean() + 0.005), tight]
    shapes.append(tight / (tight.mean() + 0.02))
    histograms = np.concatenate(shapes, 1)
    mean, spread = np.sqrt(histograms.mean(0)), np.sqrt(histograms.std(0))
    trend = ramp @ np.sqrt(shapes[-1])

    body = samples.body
    drift = body.mean(0)
    drift[:, 0] *= 1 if drift[1, 0] >= 0 else -1  # forwards, whichever way the person goes
    rise = body[..., 1]
    jerk = np.abs(body[1:] - body[:-1]).sum(0) / count
    statistics = [drift, body.std(0), jerk, rise.max(0), rise.min(0), ramp @ rise]
    body_part = np.arcsinh(3 * np.concatenate([part.ravel() for part in statistics]))
    return np.concatenate([mean, spread, trend]), body_part


def _pooled(votes: Floats, rows: Floats, columns: Floats) -> Floats:
    cells = columns @ (rows @ votes.reshape(GRID, -1)).reshape(len(rows), GRID, -1)
    return (cells + cells[:, ::-1, _MIRRORED])[:, : len(columns) // 2]


@cache
def _bands(reach: int, count: int) -> Floats:
    """(count, GRID) weights that average equal bands of the cells within `reach` of the middle."""
    edges, cells = GRID / 2 + np.linspace(-reach, reach, count + 1)[:, None], np.arange(GRID)
    covered = np.clip(np.minimum(edges[1:], cells + 1) - np.maximum(edges[:-1], cells), 0, 1)
    return cast(Floats, (covered / covered.sum(1, keepdims=True)).astype(np.float32))
