"""`keypoints.csv`: the joints of people in photographs, and their outlines cut out along them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
import polars as pl

from foreact.core.arrays import Floats, Image
from foreact.core.boxes import areas, intersections, sizes
from foreact.core.skeleton import JOINTS, LIMBS, SHOULDERS
from foreact.data.boxes import CORNERS
from foreact.data.dataset import Dataset
from foreact.data.footage import Footage
from foreact.data.tables import read_table

FILE = "keypoints.csv"
CUTOUT_SIDES = (80, 160)  # pixels; smaller people are too blurred, and larger ones are shrunk
CUTOUT_JOINTS = 11


class LabelledPose(NamedTuple):
    """One person in a photograph, in the pixels of its kept picture."""

    photo: Footage
    box: Floats
    joints: Floats  # (17, 3) x, y, and 0 for not labelled, 1 for hidden or 2 for visible


def read_poses(dataset: Dataset, photos: Sequence[Footage]) -> list[LabelledPose]:
    """Those in `photos`. None if the data set has no joints."""
    if not (path := dataset.root / FILE).is_file():
        return []
    columns = [f"{joint}_{axis}" for joint in JOINTS for axis in "xyv"]
    required = {"video": pl.String, **dict.fromkeys(CORNERS, pl.Float64)}
    table = read_table(path, required, dict.fromkeys(columns, pl.Float64))
    joints = np.nan_to_num(table[columns].to_numpy()).reshape(-1, len(JOINTS), 3)
    by_name = {photo.name: photo for photo in photos}
    return [
        LabelledPose(photo, box * photo.scale, pose * [photo.scale, photo.scale, 1])
        for video, box, pose in zip(table["video"], table[CORNERS].to_numpy(), joints, strict=True)
        if (photo := by_name.get(f"{dataset.name}/{video}"))
    ]


def cutouts(poses: Sequence[LabelledPose]) -> Iterator[Image]:
    """RGBA pictures of the people who are large, in full view and clear of others."""
    for photo, box, joints in poses:
        covered = intersections(photo.labels.boxes * photo.scale, box).sum() / areas(box) - 1
        in_view = (joints[:, 2] == 2).sum() >= CUTOUT_JOINTS and joints[13:, 2].any()
        if in_view and covered < 0.3 and sizes(box).max() >= CUTOUT_SIDES[0]:
            x1, y1, x2, y2 = (box + np.array([-4, -4, 4, 4])).clip(0).astype(int)
            scale = min(1.0, CUTOUT_SIDES[1] / sizes(box).max())
            crop = cv2.resize(photo.image(0)[y1:y2, x1:x2], None, fx=scale, fy=scale)
            points = ((joints[:, :2] - [x1, y1]) * scale).round().astype(int)
            yield np.dstack([crop, _outline(np.asarray(crop, np.uint8), points, joints[:, 2] > 0)])


def _outline(crop: Image, points: np.typing.NDArray[np.int64], labelled: Floats) -> Image:
    """GrabCut, told that the limbs are the person and that nothing far from them is."""
    face = np.flatnonzero(labelled[:5])
    head = points[face].mean(0) if len(face) else [points[SHOULDERS, 0].mean(), len(crop) / 12]
    bones = [points[[a, b]] for a, b in (*LIMBS, (5, 12), (6, 11)) if labelled[[a, b]].all()]
    bones += [np.array([head, points[joint]]) for joint in (5, 6) if labelled[joint]]
    lines, side = [bone.astype(np.int32) for bone in bones], max(crop.shape)
    mask = np.full(crop.shape[:2], cv2.GC_BGD, np.uint8)
    for kind, share in ((cv2.GC_PR_BGD, 0.26), (cv2.GC_PR_FGD, 0.11), (cv2.GC_FGD, 0.03)):
        cv2.polylines(mask, lines, False, (kind,), max(1, round(share * side)))
        cv2.circle(mask, np.int32(head).tolist(), round(0.7 * share * side), (kind,), -1)
    mask[[0, -1]] = mask[:, [0, -1]] = cv2.GC_BGD
    cv2.grabCut(
        crop, mask, (0, 0, 1, 1), np.zeros((1, 65)), np.zeros((1, 65)), 2, cv2.GC_INIT_WITH_MASK
    )
    return np.asarray(cv2.blur(255 * (mask & 1), (2, 2)), np.uint8)
