"""How the pixels in a person's box move, as numbers that a mirror leaves alone."""

from functools import cache
from typing import NamedTuple, cast

import cv2
import numpy as np

from foreact.actions.config import MARGIN
from foreact.core.arrays import Floats, Image
from foreact.video.pictures import square_crop

FLOW_GAP_S = 1 / 15  # between the two crops; other gaps are scaled to this
CROP_SIDE, GRID = 64, 32
CELLS = 4  # a box is cut into this many rows and columns

_ANGLES = np.arange(8) * np.pi / 4
_DIRECTIONS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)], np.float32)
# Where a mirror sends each direction of the flow, of its x part's gradient and of its y part's.
_MIRRORED = np.r_[(4 - np.arange(8)) % 8, 8 + -np.arange(8) % 8, 16 + (4 - np.arange(8)) % 8]
_KINDS = np.arange(24) < 8
_SAME_KIND = (_KINDS[:, None] == _KINDS).astype(np.float32) / np.where(_KINDS, 8, 16).astype("f4")
_NOISE = np.where(_KINDS, 0.01, 0.0025).astype(np.float32)  # a still person's level of votes
_PAIRS = np.triu_indices(CELLS * 8)


class FlowSample(NamedTuple):
    votes: Floats  # (CELLS, CELLS, 24) for 8 directions of the flow and of its two gradients
    body: Floats  # (4, 2) the mean flow of the top, middle and bottom of the body, and the camera's


class FlowSummary(NamedTuple):
    body: Floats  # how the whole body and the camera move
    pattern: Floats  # which parts move which way
    rhythm: Floats  # whether each part keeps going or turns back, as in clapping
    coupling: Floats  # which movements come together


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
    votes = np.maximum(votes, 0, out=votes).reshape(GRID, -1)

    size = box[2:] - box[:2]
    reach = np.clip(GRID / 2 * 1.15 / MARGIN * size / max(size.max(), 1), 4, GRID / 2).round()
    columns, rows = (_bands(int(side), CELLS) for side in reach)
    body = _bands(10, 3) @ flow[:, 11:21].mean(1)
    return FlowSample(columns @ (rows @ votes).reshape(CELLS, GRID, -1), np.vstack([body, camera]))


def summarise_flow(samples: FlowSample) -> FlowSummary:
    """From T samples stacked over time."""
    votes, count = samples.votes, len(samples.votes)
    ramp = np.linspace(-1, 1, count, dtype=np.float32) * (count > 1) / count
    # Divided by their level, the votes say where the motion is, however strong it is.
    levels = (votes @ _SAME_KIND).mean((1, 2), keepdims=True)
    shape = votes / (levels.mean(0) + _NOISE)
    roots, folded = np.sqrt(shape), np.sqrt(_folded(shape)[..., :8])
    mean = shape.mean(0)
    rightwards = mean[..., [0, 1, 7]].sum() >= mean[..., 3:6].sum()
    pattern = [
        np.sqrt(mean if rightwards else _mirrored(mean)),
        np.sqrt(_folded(votes / (levels + _NOISE))).mean(0),  # quiet moments count too
        abs(roots - _mirrored(roots))[:, :, : CELLS // 2].mean(0),  # one arm, or both alike
        np.sqrt(_folded(votes.mean(0))[..., :8]),
        3 * ramp @ folded.reshape(count, -1),
    ]

    directed = votes.reshape(count, CELLS, CELLS, 3, 2, 4)
    net = directed[..., 0, :] - directed[..., 1, :]
    flow = votes[..., :8] @ _DIRECTIONS.T
    rhythm = [_echo(net, (1, 2, 3)), _echo((flow - flow.mean(0))[..., None], (1, 2, 3, 5))]

    swings = folded.mean(2).reshape(count, -1)
    swings -= swings.mean(0)
    together = (swings.T @ swings / count)[_PAIRS]
    return FlowSummary(
        _body(samples.body, ramp),
        _joined(pattern),
        _joined(rhythm),
        np.sign(together) * np.sqrt(abs(together)),
    )


def _body(body: Floats, ramp: Floats) -> Floats:
    drift = body.mean(0)
    drift[:, 0] *= 1 if drift[1, 0] >= 0 else -1  # forwards, whichever way the person goes
    rise = body[..., 1]
    jerk = np.abs(body[1:] - body[:-1]).sum(0) / len(body)
    return np.arcsinh(
        3 * _joined([drift, body.std(0), jerk, rise.max(0), rise.min(0), ramp @ rise])
    )


def _echo(vectors: Floats, lags: tuple[int, ...]) -> Floats:
    """The autocorrelation of (T, CELLS, CELLS, K, D) vectors, with the two sides added."""
    count = len(vectors)
    sums = np.array(
        [
            np.einsum("trckd,trckd->rck", vectors[lag:], vectors[: max(count - lag, 0)])
            for lag in (0, *lags)
        ]
    )
    echo = sums[1:] / (sums[0] + 0.3 * sums[0].mean((0, 1)) + 1e-5 * count)
    return cast(Floats, (echo + echo[:, :, ::-1])[:, :, : CELLS // 2])


def _mirrored(votes: Floats) -> Floats:
    return votes[..., ::-1, _MIRRORED]


def _folded(votes: Floats) -> Floats:
    """The left columns, averaged with the mirrored right ones."""
    return (votes + _mirrored(votes))[..., : CELLS // 2, :] / 2


def _joined(parts: list[Floats]) -> Floats:
    return np.concatenate([part.ravel() for part in parts])


@cache
def _bands(reach: int, count: int) -> Floats:
    """(count, GRID) weights that average equal bands of the cells within `reach` of the middle."""
    edges, cells = GRID / 2 + np.linspace(-reach, reach, count + 1)[:, None], np.arange(GRID)
    covered = np.clip(np.minimum(edges[1:], cells + 1) - np.maximum(edges[:-1], cells), 0, 1)
    return cast(Floats, (covered / covered.sum(1, keepdims=True)).astype(np.float32))
