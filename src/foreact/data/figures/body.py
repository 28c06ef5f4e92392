"""A jointed body. Lengths are metres and angles radians; x is forward, y left and z up."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from foreact.core.arrays import Floats, Ints
from foreact.core.skeleton import ANKLES, ELBOWS, HIPS, JOINTS, KNEES, SHOULDERS, WRISTS

RATE = 30  # moments a second
CLEARANCE = 0.07  # of a joint that rests on the floor
FACE = np.array([[10, 0, 0], [8, 3, 3.5], [8, -3, 3.5], [0, 7.5, 2], [0, -7.5, 2]]) / 100
_SIDES = np.array([1, -1])

POSTURE = np.dtype(
    [
        ("tilt", float, 2),  # of the whole body, forward and to the left
        ("twist", float),  # about its own length
        ("lean", float),  # of the torso, forward
        ("sway", float),  # and to the left
        ("nod", float),
        # Left and right limbs: swung forward, swung outward, and bent.
        *((name, float, 2) for name in ("hip", "stance", "knee", "arm", "spread", "elbow", "fan")),
        ("lift", float),  # off the ground
        ("seat", float),  # the pelvis's height on what carries it
        ("seated", float),  # from 0, carried by the lowest joint, to 1, carried by the seat
        ("planted", float),  # from 0, the pelvis stays in place, to 1, the feet do
        ("heading", float),
        ("speed", float),
        ("cadence", float),  # strides a second
        ("stride", float),  # the thighs' swing
        ("running", float),  # from 0 to 1
        ("swing", float),  # the arms'
        ("fidget", float),  # likewise, at random
    ]
)
type Postures = NDArray[Any]  # of POSTURE


class Action(IntEnum):
    STAND, WALK, RUN, SIT, LIE, BEND, JUMP, WAVE, FALL, OTHER = range(10)


class Motion(NamedTuple):
    """One person, `RATE` times a second."""

    joints: Floats  # (T, 17, 3)
    actions: Ints  # (T,)


def joints_of(postures: Postures, rng: np.random.Generator) -> Floats:
    """(T, 17, 3) for a body of random proportions, which walks wherever the postures take it."""
    postures = _with_gait(postures, rng)
    joints = _limbs(postures, rng)
    forward, left = postures["tilt"].T
    tilt = Rotation.from_rotvec(np.column_stack([-left, forward, 0 * left])).as_matrix()
    joints = joints @ (tilt @ _turn(postures["twist"], 2)).mT
    heading = _turn(postures["heading"], 2)
    joints = joints @ heading.mT

    slip = np.gradient(joints[:, ANKLES].mean(1), axis=0) * postures["planted"][:, None]
    root = np.cumsum(heading[..., 0] * postures["speed"][:, None] / RATE - slip, 0)
    standing = CLEARANCE - joints[..., 2].min(1)
    root[:, 2] = standing + postures["seated"] * (postures["seat"] - standing) + postures["lift"]
    joints += root[:, None]
    joints[..., 2] = joints[..., 2].clip(CLEARANCE)
    return np.asarray(joints * rng.uniform(0.85, 1.1), np.float32)


def wander(rng: np.random.Generator, times_s: Floats, pace_s: float, *shape: int) -> Floats:
    """(T, *shape) smooth noise of about unit size, which changes course every `pace_s`."""
    places = (times_s - times_s[0]) / pace_s + rng.random()
    knots, before = rng.standard_normal((int(places[-1]) + 2, *shape)), places.astype(int)
    share = (1 - np.cos(np.pi * (places - before))).reshape(-1, *[1] * len(shape)) / 2
    return np.asarray(knots[before] + share * (knots[before + 1] - knots[before]))


def _with_gait(postures: Postures, rng: np.random.Generator) -> Postures:
    moved, times_s = postures.copy(), np.arange(len(postures)) / RATE
    stride, running, swing, fidget = (
        postures[name][:, None] for name in ("stride", "running", "swing", "fidget")
    )
    phase = 2 * np.pi * (np.cumsum(postures["cadence"])[:, None] / RATE + rng.random() + [0, 0.5])
    swinging = np.cos(phase + 0.45).clip(0) ** rng.uniform(1.1, 1.8)
    moved["hip"] += stride * (np.sin(phase) + rng.uniform(0.2, 0.45))
    moved["knee"] += stride * (swinging * rng.uniform(1.8, 2.8) + 0.2 + 0.5 * running)
    moved["arm"] -= swing * np.sin(phase)
    moved["lift"] += running[:, 0] * rng.uniform(0.02, 0.08) * np.sin(phase[:, 0]) ** 2
    moved["sway"] += stride[:, 0] * rng.uniform(0, 0.12) * np.cos(phase[:, 0])
    for name, size in (("arm", 1), ("elbow", 1.4), ("spread", 0.4), ("fan", 0.6), ("knee", 0.15)):
        moved[name] += size * fidget * wander(rng, times_s, rng.uniform(0.35, 1.2), 2)
    for name, size in (("lean", 0.2), ("sway", 0.12), ("twist", 0.4), ("nod", 0.6)):
        moved[name] += size * fidget[:, 0] * wander(rng, times_s, rng.uniform(0.7, 2))
    return moved


def _limbs(postures: Postures, rng: np.random.Generator) -> Floats:
    """(T, 17, 3) around the pelvis."""
    back, neck, shoulder, hip, upper_arm, forearm, thigh, shin = rng.normal(1, 0.06, 8) * np.array(
        [0.5, 0.18, 0.175, 0.105, 0.28, 0.25, 0.42, 0.41]
    )
    arm, spread, left = postures["arm"], postures["spread"], _SIDES[:, None] * [0, 1, 0]
    joints = np.empty((len(postures), len(JOINTS), 3))
    joints[:, :5] = (FACE + np.array([0.02, 0, neck])) @ _turn(postures["nod"], 1).mT
    joints[:, :5, 2] += back
    joints[:, SHOULDERS] = shoulder * left + [0, 0, back]
    joints[:, ELBOWS] = joints[:, SHOULDERS] + upper_arm * _limb(arm, spread)
    bent = _limb(arm + postures["elbow"].clip(0, 2.6), spread + postures["fan"])
    joints[:, WRISTS] = joints[:, ELBOWS] + forearm * bent
    torso = _turn(postures["lean"], 1) @ _turn(-postures["sway"], 0)
    joints[:, : HIPS.start] = joints[:, : HIPS.start] @ torso.mT
    joints[:, HIPS] = hip * left
    stance = postures["stance"]
    joints[:, KNEES] = joints[:, HIPS] + thigh * _limb(postures["hip"], stance)
    flexed = postures["hip"] - postures["knee"].clip(0, 2.7)
    joints[:, ANKLES] = joints[:, KNEES] + shin * _limb(flexed, stance * np.cos(postures["knee"]))
    return joints


def _limb(forward: Floats, outward: Floats) -> Floats:
    """(T, 2, 3) the direction of both limbs, which hang down at angles of 0."""
    across = np.cos(outward)
    axes = np.sin(forward) * across, _SIDES * np.sin(outward), -np.cos(forward) * across
    return np.stack(axes, -1)


def _turn(angles: Floats, axis: int) -> Floats:
    """(T, 3, 3)."""
    return np.asarray(Rotation.from_rotvec(np.outer(angles, np.eye(3)[axis])).as_matrix())
