"""Training crops: people turned, cut off and loosely boxed, and a detector's own boxes."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from foreact.core.arrays import Floats, Image
from foreact.core.boxes import areas, sizes
from foreact.core.skeleton import AREA_SHARE, JOINTS, MIRRORED
from foreact.data.footage import Footage
from foreact.data.keypoints import LabelledPose
from foreact.learning.augmentation import Exposure
from foreact.pose.config import PoseConfig
from foreact.pose.crops import GREY, LARGE, SMALL, SMALL_BELOW, Window, crop, window_around
from foreact.video.pictures import resize

SHAPE_ODDS = dict(zip((*LARGE, *SMALL), (0.36, 0.23, 0.23, 0.13, 0.05), strict=True))
PROPOSAL_SHARE = 0.28
MAX_TRIES = 200
LYING_SHARE, CUT_OFF_SHARE, HIDDEN_SHARE, COARSE_SHARE = 0.3, 0.25, 0.2, 0.15
_ELLIPSE = 0.5 + 0.5 * np.array([[np.cos(a), np.sin(a)] for a in np.arange(12) * np.pi / 6])


class Proposal(NamedTuple):
    """A box that a detector gave."""

    photo: Footage
    box: Floats
    overlap: float  # IoU with the nearest labelled person


class Batch(NamedTuple):
    names: list[str]
    crops: Tensor  # (B, H, W, 3) uint8
    joints: Tensor  # (B, 17, 2) crop pixels
    labelled: Tensor  # (B, 17) bool: has a true place in the crop
    judged: Tensor  # (B,) bool: whether a joint without a place is known to be absent
    areas: Tensor  # (B,) square crop pixels
    person: Tensor  # (B,) from 0 to 1


class _View(NamedTuple):
    """A photograph seen by another camera."""

    matrix: Floats  # (3, 3) from the photograph
    box: Floats
    limits: Floats  # the box that the camera sees
    window: Window


class Sampler:
    def __init__(
        self, poses: Sequence[LabelledPose], proposals: Sequence[Proposal], config: PoseConfig
    ) -> None:
        self._poses = [
            pose
            for pose in poses
            if sizes(pose.box).max() >= config.min_side
            for _ in range(1 + (pose.joints[5:, 2] > 0).sum() // 4)  # whole bodies teach more
        ]
        self._proposals, self._config = proposals, config

    def batch(self, rng: np.random.Generator) -> Batch:
        """Its crops share one shape."""
        shape = list(SHAPE_ODDS)[rng.choice(len(SHAPE_ODDS), p=list(SHAPE_ODDS.values()))]
        names, rows = [], []
        for _ in range(self._config.schedule.batch):
            proposed = bool(self._proposals) and rng.random() < PROPOSAL_SHARE
            pool: Sequence[LabelledPose | Proposal] = self._proposals if proposed else self._poses
            for tries in itertools.count():
                if tries == MAX_TRIES:  # few proposals may hold none of this shape
                    pool = self._poses
                subject = pool[rng.integers(len(pool))]
                if shape in LARGE and sizes(subject.box).max() < 0.7 * SMALL_BELOW:
                    continue
                if (view := _random_view(subject, shape in SMALL, rng)).window.shape == shape:
                    break
            names.append(subject.photo.name)
            rows.append((self._crop(subject.photo, view, rng), *_targets(subject, view)))
        crops, joints, labelled, judged, area, person = map(np.array, zip(*rows, strict=True))
        arrays = crops, np.float32(joints), labelled, judged, np.float32(area), np.float32(person)
        return Batch(names, *map(torch.from_numpy, arrays))

    def _crop(self, photo: Footage, view: _View, rng: np.random.Generator) -> Image:
        image, window = photo.image(0), view.window
        picture = crop(image, window, np.linalg.inv(view.matrix))
        if rng.random() < COARSE_SHARE:
            scale = rng.uniform(0.4, 0.7)
            coarse = cv2.resize(picture, None, None, scale, scale, cv2.INTER_AREA)
            picture = resize(np.asarray(coarse, np.uint8), *window.shape)
        if rng.random() < HIDDEN_SHARE:
            width, height = (rng.uniform(0.15, 0.45, 2) * window.shape).astype(int)
            x, y = rng.integers(np.subtract(window.shape, (width, height)))
            picture[y : y + height, x : x + width] = cv2.resize(image[:48, :48], (width, height))
        picture = Exposure.random(rng, self._config.poor_share)(picture, rng)
        limits = (view.limits - np.tile(window.corner, 2)) / window.step
        x1, y1, x2, y2 = limits.clip(0, max(window.shape)).astype(int)
        picture[:y1] = picture[y2:] = picture[:, :x1] = picture[:, x2:] = GREY
        return picture


def _random_view(subject: LabelledPose | Proposal, small: bool, rng: np.random.Generator) -> _View:
    posed, lying = isinstance(subject, LabelledPose), rng.random() < LYING_SHARE
    degrees = lying * rng.choice([90, -90]) + posed * rng.normal(0, 45 if lying else 10)
    matrix = np.eye(3)
    scale = SMALL_BELOW * (0.8 if small else 3) / max(sizes(subject.box).max(), 1)
    matrix[:2] = cv2.getRotationMatrix2D((0, 0), float(degrees), scale)
    matrix[0] *= rng.choice([-1, 1])
    matrix[1] *= rng.uniform(0.6, 1) if lying else rng.uniform(0.85, 1.15)
    outline = subject.box[:2] + _ELLIPSE * sizes(subject.box)
    if isinstance(subject, LabelledPose):
        outline = np.vstack([outline, subject.joints[subject.joints[:, 2] > 0, :2]])
    outline = outline @ matrix[:2, :2].T
    box, limits = np.r_[outline.min(0), outline.max(0)], np.array([-1e6, -1e6, 1e6, 1e6])
    if posed and rng.random() < CUT_OFF_SHARE:
        edge = rng.choice(4, p=[0.15, 0.15, 0.15, 0.55])
        box[edge] = limits[edge] = box[edge] + rng.uniform(0.05, 0.5) * (box[edge - 2] - box[edge])
    box += rng.normal(0, 0.045 if posed else 0.015, 4) * np.tile(sizes(box), 2)
    return _View(matrix, box, limits, window_around(box))


def _targets(
    subject: LabelledPose | Proposal, view: _View
) -> tuple[Floats, Floats, bool, float, float]:
    area = AREA_SHARE * max(float(areas(view.box)) / view.window.step**2, 100)
    if isinstance(subject, Proposal):
        nowhere, person = np.zeros((len(JOINTS), 2)), np.clip((subject.overlap - 0.3) / 0.35, 0, 1)
        return nowhere, nowhere[:, 0] > 0, subject.overlap < 0.05, area, person
    joints = subject.joints[MIRRORED] if np.linalg.det(view.matrix) < 0 else subject.joints
    seen = joints[:, :2] @ view.matrix[:2, :2].T
    places = (seen - view.window.corner) / view.window.step
    inside = (seen > view.limits[:2]) & (seen < view.limits[2:])
    inside &= (places > 0) & (places < view.window.shape)
    return places, inside.all(1) & (joints[:, 2] > 0), True, area, 1.0
