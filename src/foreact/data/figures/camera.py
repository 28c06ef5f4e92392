"""A motion as a tracker would report it: through a random camera, with the networks' errors."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from foreact.core.arrays import Bools, Floats
from foreact.core.boxes import sizes
from foreact.core.skeleton import HIPS, JOINTS, KNEES, LIMBS, MIRRORED, SHOULDERS, WRISTS
from foreact.data.figures.body import RATE, Motion, wander

FRAME_RATES = {3: 0.04, 5: 0.05, 7: 0.06, 10: 0.2, 12: 0.05, 15: 0.12, 25: 0.18, 30: 0.26, 60: 0.04}
FAR = 1e5  # pixels to an edge that nobody reaches
FLESH = np.array([0.1, 0.09, 0.09, 0.1, 0.1, *np.repeat([0.08, 0.06, 0.09, 0.11, 0.08, 0.11], 2)])
# Measured on the pose network: each joint's score as a logit against the others', and the median
# error at a score of 0, in box sizes, which falls by e for each ERROR_FALL of score.
EASE = np.array([0.3, 0.2, 0.2, 0, 0, *np.repeat([0.45, -0.15, -0.55, 0.35, -0.15, -0.15], 2)])
ERROR, ERROR_FALL = 0.2, 0.41


class Recording(NamedTuple):
    """One track. Pixels count from anywhere."""

    times_s: Floats  # (F,)
    boxes: Floats  # (F, 4)
    pose_times_s: Floats  # (P,) some of `times_s`
    poses: Floats  # (P, 17, 3)
    picture: Floats  # (4,) its own box


def film(motion: Motion, rng: np.random.Generator) -> Recording:
    joints = motion.joints
    times_s = np.arange(len(joints)) / RATE
    points, depths, scales = _project(joints, rng)
    size = float(np.median(scales)) * 1.7  # pixels, standing
    if rng.random() < 0.15:  # a camera in the hand, or one that follows
        points -= rng.choice([0, 1]) * points[:, HIPS].mean(1, keepdims=True) * [1, 0]
        points += size * rng.exponential(0.12) * wander(rng, times_s, rng.uniform(0.5, 3), 1, 2)
    flesh = FLESH[:, None] * scales[..., None]
    outline = np.concatenate([points - flesh, points + flesh], -1)
    if rng.random() < 0.3:  # detectors often leave out thin arms
        outline[:, WRISTS] = (outline[:, WRISTS] + outline[:, SHOULDERS]) / 2
    whole = np.hstack([outline[..., :2].min(1), outline[..., 2:].max(1)])
    picture = _edges(whole, np.array([0.18, 0.12, 0.18, 0.35]), rng)
    furniture = _edges(whole, np.array([0.08, 0, 0.08, 0.15]), rng)
    low, high = np.maximum(picture, furniture)[:2], np.minimum(picture, furniture)[2:]
    torsos = joints[:, SHOULDERS].mean(1) - joints[:, HIPS].mean(1)
    lying = (1.6 - 2.2 * torsos[:, 2] / np.linalg.norm(torsos, axis=1).clip(0.01)).clip(0, 1)

    boxes = _in_view(outline, low, high)
    visible = sizes(boxes).prod(1) > rng.uniform(0.02, 0.2) * sizes(whole).prod(1)
    boxes = _detected(boxes, lying, times_s, rng).clip(
        np.tile(picture[:2], 2), np.tile(picture[2:], 2)
    )
    frames = _frames(visible & (sizes(boxes).min(1) > 2), lying, rng)
    every_s = rng.choice([0.09, 0.2, 0.35, 0.7, 2], p=[0.6, 0.15, 0.13, 0.08, 0.04])
    posed = frames[np.diff(times_s[frames] // every_s, prepend=-1) > 0]
    posed = posed[: len(posed) * (rng.random() > 0.04)]

    quality = rng.normal(1.5, 0.7) - 1.2 * np.clip(np.log(90 / size), 0, 2) + EASE
    quality = quality - rng.uniform(0, 3.2) * lying[posed, None] - 2.5 * depths[posed].clip(0, 0.25)
    hidden = ((points[posed] < low) | (points[posed] > high)).any(-1)
    quality[hidden] = rng.normal(-2.4, 0.6)
    if rng.random() < 0.15:  # a skirt, a blanket or a bag
        quality[:, rng.choice([KNEES.start, WRISTS.start - 2]) :][:, :4] -= rng.uniform(1, 3)
    guessed = np.where(hidden[..., None], points[posed].clip(low, high), points[posed])
    if rng.random() < 0.2:  # the pose network takes someone who lies for someone who stands
        tallest = (sizes(whole) @ [-1, 1]).argmax()
        upright = (points[tallest] - whole[tallest, :2]) / sizes(whole[tallest])
        wrong = lying[posed] > 0.8
        guessed[wrong] = boxes[posed][wrong, None, :2] + upright * sizes(boxes[posed])[wrong, None]
        quality[wrong] = np.minimum(quality[wrong], rng.uniform(-2, -0.3))
    poses = _estimated(guessed, quality, sizes(boxes[posed]).max(1), times_s, posed, rng)
    return Recording(times_s[frames], boxes[frames], times_s[posed], poses, picture)


def _project(joints: Floats, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
    """(T, 17, 2) pixels, (T, 17) metres behind the body's middle, and (T, 17) pixels a metre."""
    bearing, distance = rng.uniform(0, 2 * np.pi), np.exp(rng.uniform(np.log(1.3), np.log(25)))
    toward = np.array([np.cos(bearing), np.sin(bearing), 0])
    middle = joints.mean((0, 1))
    nearest = ((joints.reshape(-1, 3) - middle) @ toward).min()
    eye = middle - toward * (distance - nearest)
    eye[2] = rng.uniform(
        *[(0.3, 1), (0.7, 1.8), (1.8, 3.5), (3, 4 + 0.5 * distance)][rng.integers(4)]
    )
    forward = (middle - eye) / np.linalg.norm(middle - eye)
    forward += rng.normal(0, 0.3 / distance**0.5, 3)
    forward /= np.linalg.norm(forward)
    right = np.cross(forward, [*rng.normal(0, 0.04, 2), 1])
    right /= np.linalg.norm(right)
    seen = (joints - eye) @ np.array([right, np.cross(forward, right), forward]).T
    depths = seen[..., 2].clip(0.4)
    pixels = np.exp(rng.uniform(np.log(28), np.log(500)))
    scales = pixels / 1.7 * np.median(depths) / depths
    points = seen[..., :2] * scales[..., None] * [rng.uniform(0.9, 1.12), 1]
    return points, depths - depths.mean(1, keepdims=True), scales


def _edges(boxes: Floats, chances: Floats, rng: np.random.Generator) -> Floats:
    """(4,) limits, of which each may cut through the person at some time."""
    edges = np.array([-FAR, -FAR, FAR, FAR])
    for side in np.flatnonzero(rng.random(4) < chances):
        outward = 1 if side > 1 else -1
        order = np.argsort(outward * boxes[:, side])
        box = boxes[order[int(rng.uniform(0.4, 1) * len(order))]]
        depth = rng.uniform(-0.05, (0.6, 0.2, 0.6, 0.76)[side])
        edges[side] = box[side] + depth * (box[side - 2] - box[side])
    return edges if (sizes(edges) > 0).all() else np.array([-FAR, -FAR, FAR, FAR])


def _in_view(outline: Floats, low: Floats, high: Floats) -> Floats:
    """(T, 4) around the parts within the limits. Whoever walks out shows a leg last."""
    parts = np.concatenate([outline, outline[:, np.array(LIMBS)].mean(2)], 1)
    parts = parts.clip(np.tile(low, 2), np.tile(high, 2))
    shown = (sizes(parts) > 0).all(-1, keepdims=True)
    first, last = np.where(shown, parts[..., :2], high), np.where(shown, parts[..., 2:], low)
    return np.hstack([first.min(1), np.maximum(last.max(1), first.min(1))])


def _detected(boxes: Floats, lying: Floats, times_s: Floats, rng: np.random.Generator) -> Floats:
    """With a steady error, a drift, a tremor, and moments in which a part is missed."""
    errors = rng.normal(0, 0.02, 4) + rng.normal(0, rng.uniform(0.002, 0.014), boxes.shape)
    errors += rng.uniform(0.003, 0.022) * wander(rng, times_s, rng.uniform(0.15, 0.8), 4)
    errors *= 1 + rng.uniform(0, 2) * lying[:, None]
    moved = boxes + errors * np.tile(sizes(boxes) + sizes(boxes).max(1, keepdims=True), 2) / 2
    odds = (0.4 + lying) / (0.4 + lying).sum()
    for start in rng.choice(len(boxes), rng.poisson(1.3 + 3 * lying.mean()), p=odds):
        side = rng.integers(4)
        during = slice(start, start + 2 + int(rng.exponential(0.5) * RATE))
        moved[during, side] += rng.uniform(-0.3, 0.45) * (
            boxes[during, side - 2] - boxes[during, side]
        )
    if rng.random() < 0.15:  # they pass out of sight, and a shred of them is followed
        during = slice(start := rng.integers(len(boxes)), start + rng.integers(RATE // 4, RATE))
        shred = np.sort(rng.random((2, 2)), 0).ravel() * 0.6 + [0, 0, 0.4, 0.4]
        moved[during] = np.tile(boxes[during, :2], 2) + shred * np.tile(sizes(boxes[during]), 2)
    return moved


def _frames(visible: Bools, lying: Floats, rng: np.random.Generator) -> np.typing.NDArray[np.int64]:
    """The moments at which the person is sighted."""
    rate = rng.choice(list(FRAME_RATES), p=list(FRAME_RATES.values()))
    sighted = visible & (np.diff(np.arange(len(visible)) * rate // RATE, prepend=-1) > 0)
    odds = (0.2 + lying) / (0.2 + lying).sum()
    for start in rng.choice(len(visible), rng.poisson(0.7), p=odds):
        sighted[start : start + int(rng.uniform(0.1, 1) * RATE)] = False
    return np.flatnonzero(sighted)


def _estimated(
    points: Floats,
    quality: Floats,
    sides: Floats,
    times_s: Floats,
    posed: np.typing.NDArray[np.int64],
    rng: np.random.Generator,
) -> Floats:
    """(P, 17, 3) with errors that fit the scores, and left and right confused."""
    if not len(posed):
        return np.zeros((0, len(JOINTS), 3))
    slow = wander(rng, times_s[posed], rng.uniform(0.3, 2), len(JOINTS) + 1, 3)
    quality = quality + 0.55 * slow[:, 1:, 2] + 0.4 * slow[:, :1, 2]
    scores = expit(quality + rng.normal(0, 0.25, quality.shape))
    errors = 0.45 * rng.standard_normal((len(JOINTS), 2)) + 0.35 * slow[:, 1:, :2]
    errors += rng.uniform(0.08, 0.3) * rng.standard_t(3, errors.shape)
    spread = rng.uniform(0.4, 1.2) * ERROR * np.exp(-scores / ERROR_FALL) * sides[:, None]
    poses = np.dstack([points + errors * spread[..., None], scores])
    for first in (0, KNEES.start):
        swapped = rng.random(len(poses)) < rng.choice([0, 0.03, 0.3])
        poses[swapped, first:] = poses[swapped][:, MIRRORED[first:]]
    if rng.random() < 0.15:  # both legs are put on the nearer one
        merged = rng.random(len(poses)) < rng.uniform(0.1, 0.5)
        poses[merged, KNEES.start + 1 :: 2] = poses[merged, KNEES.start :: 2]
    return poses
