"""Kinect recordings as motions. Their one label a recording is spread over time by geometry."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from scipy.interpolate import make_interp_spline
from scipy.ndimage import gaussian_filter1d, median_filter
from scipy.spatial.transform import Rotation

from foreact.core.arrays import Floats, Ints
from foreact.core.skeleton import ANKLES, HIPS, KNEES, SHOULDERS
from foreact.data.figures.body import CLEARANCE, FACE, RATE, Action, Motion

RATES = {"ucla": 12, "utk": 15, "daily": 20}  # by the pace of their steps: none was recorded
BODY = [4, 8, 5, 9, 6, 10, 12, 16, 13, 17, 14, 18]  # Kinect's joints, in COCO's order
HEAD, DROP = 3, 0.07  # its head and hips are this much higher than COCO's
HELD_S = 1.5  # a recording that starts or ends at rest is held so for this long


def read_recordings(folder: Path) -> Iterator[tuple[str, Motion]]:
    """From `joints.npz`, (frames, 20, 3) millimetres for each name, and `segments.csv`."""
    segments = pl.read_csv(folder / "segments.csv").partition_by("sequence", as_dict=True)
    with np.load(folder / "joints.npz") as arrays:
        for (name,), rows in segments.items():
            rate, frames = RATES[name.split("_")[0]], arrays[name] / 1000
            times_s = np.arange(0, (len(frames) - 1) / rate, 1 / RATE)
            frames = median_filter(frames, (3, 1, 1))
            kinect = make_interp_spline(np.arange(len(frames)) / rate, frames, 1)(times_s)
            named = np.full(len(times_s), "", object)
            for _, start, end, action in rows.rows():
                named[(times_s >= start / rate) & (times_s <= end / rate)] = action
            if len(times_s) >= RATE / 2 and not (name.startswith("daily") and "throw" in named):
                joints = _as_coco(kinect[..., [0, 2, 1]])
                if "cheer" not in named:  # half of those are seated, and none says so
                    yield name, _held(Motion(joints, _actions(joints, named)))


def _as_coco(kinect: Floats) -> Floats:
    """Levelled so that the person stands upright when tallest, and put on the floor."""
    joints = np.concatenate([kinect[:, [HEAD] * 5], kinect[:, BODY]], 1)
    left, up = joints[:, 5] - joints[:, 6], joints[:, SHOULDERS].mean(1) - joints[:, HIPS].mean(1)
    left, up = (
        axis / np.linalg.norm(axis, axis=1, keepdims=True).clip(0.01) for axis in (left, up)
    )
    joints[:, :5] += FACE @ np.stack([np.cross(left, up), left, up], 1)
    joints[:, [0, 1, 2, 3, 4, 11, 12]] -= DROP * up[:, None]
    body = joints[:, SHOULDERS].mean(1) - joints[:, ANKLES].mean(1)
    upright = body[body[:, 2] >= np.quantile(body[:, 2], 0.8)].mean(0) * [0, 1, 1]
    joints = joints @ Rotation.align_vectors([0, 0, 1], upright)[0].as_matrix().T
    joints[..., 2] += CLEARANCE - np.quantile(joints[:, ANKLES, 2].min(1), 0.2)
    return gaussian_filter1d(joints, 1.5, 0).astype(np.float32)


def _actions(joints: Floats, named: np.typing.NDArray[np.object_]) -> Ints:
    hips, shoulders = joints[:, HIPS].mean(1), joints[:, SHOULDERS].mean(1)
    speed = np.linalg.norm(gaussian_filter1d(hips[:, :2], RATE / 5, 0, order=1), axis=1) * RATE
    torso = (shoulders - hips) / np.linalg.norm(shoulders - hips, axis=1, keepdims=True).clip(0.01)
    actions = np.where(speed > 0.3, Action.WALK, Action.STAND)
    actions[np.isin(named, ["walk", "carry"]) & (speed > 0.15)] = Action.WALK
    low, high = np.quantile(hips[:, 2], [0.03, 0.9])
    seating = np.isin(named, ["sit down", "stand up", "lie down"])
    if seating.any():
        seating[seating.argmax() : len(named) - seating[::-1].argmax()] = True
        actions[seating & (hips[:, 2] < high - 0.2 * (high - low))] = Action.STAND
        actions[seating & (hips[:, 2] < (low + high) / 2)] = Action.SIT
    level_thighs = hips[:, 2] - joints[:, KNEES, 2].mean(1) < 0.28
    actions[named == "lie down"] = np.where(level_thighs, Action.SIT, actions)[named == "lie down"]
    actions[(named == "lie down") & (torso[:, 2] < 0.6)] = Action.LIE
    actions[~seating & (shoulders[:, 2] < 0.85 * np.quantile(shoulders[:, 2], 0.9))] = Action.BEND
    actions[named == "wave"] = Action.WAVE
    return median_filter(actions, 7, mode="nearest")


def _held(motion: Motion) -> Motion:
    before, after = (round(HELD_S * RATE) * (a != Action.WALK) for a in motion.actions[[0, -1]])
    moments = np.arange(-before, len(motion.actions) + after).clip(0, len(motion.actions) - 1)
    return Motion(motion.joints[moments], motion.actions[moments])
