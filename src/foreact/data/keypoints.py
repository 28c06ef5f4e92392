"""`keypoints.csv`: the joints of people in photographs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from foreact.core.arrays import Floats
from foreact.core.skeleton import JOINTS
from foreact.data.boxes import CORNERS
from foreact.data.dataset import Dataset
from foreact.data.footage import Footage
from foreact.data.tables import read_table

FILE = "keypoints.csv"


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
