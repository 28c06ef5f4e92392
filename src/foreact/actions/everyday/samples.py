"""Training tracks: motions filmed at random, some spliced as by a cut or a swap of identities."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from foreact.actions.everyday.config import AHEAD_S, STEP_S
from foreact.actions.everyday.window import NEVER, Window, window_at
from foreact.core.arrays import Floats, Ints
from foreact.core.boxes import centres, sizes
from foreact.data.figures.body import RATE, Action, Motion
from foreact.data.figures.camera import film

MOMENTS = 100
MOTION_S = 14.0
UNKNOWN = -100  # a label that the loss leaves out
SPLICED_SHARE = 0.12
FALLEN_STEPS = 35  # after a fall, for which it is to be reported


class Batch(NamedTuple):
    names: list[str]
    boxes: Tensor
    poses: Tensor
    ages_s: Tensor
    picture: Tensor
    now: Tensor  # (B, T) actions
    ahead: Tensor  # (B, T)
    fallen: Tensor  # (B, T) 0 or 1


class _Sample(NamedTuple):
    window: Window
    picture: Floats
    labels: Ints  # (T, 3) now, ahead and fallen


def batch_of(motions: Sequence[Motion], rng: np.random.Generator, *, splice: bool) -> Batch:
    samples = [_sample(motion, rng) for motion in motions]
    for index in np.flatnonzero(rng.random(len(samples)) < SPLICED_SHARE * splice):
        samples[index] = _spliced(samples[index], samples[index - 1], rng)
    windows, pictures, labels = zip(*samples, strict=True)
    inputs = [np.array(each, np.float32) for each in (*zip(*windows, strict=True), pictures)]
    names = [f"figure {index}" for index in range(len(samples))]
    return Batch(names, *map(torch.from_numpy, (*inputs, *np.moveaxis(np.array(labels), 2, 0))))


def _sample(motion: Motion, rng: np.random.Generator) -> _Sample:
    # Cameras and files are often a little off their stated rate.
    pace = np.exp(rng.normal(0.02, 0.12))
    length = round((MOMENTS * STEP_S + AHEAD_S) * RATE * pace)
    start = rng.integers(max(len(motion.actions) - length, 0) + 1)
    shown = slice(start, start + length)
    joints, actions = motion.joints[shown], motion.actions[shown]
    while len((seen := film(Motion(joints, actions), rng)).times_s) < 2:
        pass
    at_s = seen.times_s[0] + (np.arange(MOMENTS) - 1) * STEP_S * pace
    window = window_at(seen, at_s)
    padded = np.append(actions, UNKNOWN)
    now, ahead = (
        padded[np.round((at_s + later_s * pace) * RATE).astype(int).clip(0, len(actions))]
        for later_s in (0, AHEAD_S)
    )
    labels = np.column_stack([now, ahead, _fallen(now)])
    # A stream answers on a frame. Between frames, a box would be drawn toward the next.
    labels[(window.ages_s[:, 0] == NEVER) | (window.ages_s[:, 0] > 0.07)] = UNKNOWN
    return _Sample(window, seen.picture, labels)


def _fallen(now: Ints) -> Ints:
    """1 for a while after a fall that was seen, and unknown during and after that."""
    fallen, falling = np.where(now == UNKNOWN, UNKNOWN, 0), now == Action.FALL
    for end in np.flatnonzero(falling[:-1] & ~falling[1:]):
        down = np.logical_and.accumulate(np.isin(now[end + 1 :], [Action.LIE, Action.SIT]))
        fallen[max(end - 4, 0) : end + 2 * FALLEN_STEPS] = UNKNOWN
        if not falling[1] or end >= 8:
            fallen[end - 1 : end + 1 + min(down.sum(), FALLEN_STEPS)] = 1
    return fallen


def _spliced(first: _Sample, second: _Sample, rng: np.random.Generator) -> _Sample:
    cut = int(rng.integers(10, MOMENTS - 10))
    here, there = first.window.boxes[cut], second.window.boxes[cut]
    scale = sizes(here).max() / sizes(there).max() * rng.uniform(0.55, 1.2)
    offset = centres(here) + sizes(here) * rng.normal([0, 0.15], 0.2) - scale * centres(there)
    boxes, poses, ages_s = second.window
    later = boxes * scale + np.tile(offset, 2), poses * [scale, scale, 1], ages_s
    window = (np.concatenate([a[:cut], b[cut:]]) for a, b in zip(first.window, later, strict=True))
    labels = np.concatenate([first.labels[:cut], second.labels[cut:]])
    labels[cut - round(AHEAD_S / STEP_S) : cut, 1] = UNKNOWN
    if first.labels[max(cut - FALLEN_STEPS, 0) : cut, 2].any() or labels[cut, 2]:
        labels[cut:, 2] = UNKNOWN
    return _Sample(Window(*window), first.picture, labels)
