"""The ACT detector's ground truth, such as JHMDB-GT.pkl and UCF101v2-GT.pkl."""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
import polars as pl
from pydantic import BaseModel, Field, TypeAdapter

from foreact.core.errors import DataError
from foreact.data.boxes import CORNERS
from foreact.data.folders import name_parts
from foreact.data.importers.documents import Name, checked, read_pickle
from foreact.data.importers.labels import Labels
from foreact.data.importers.video import Video
from foreact.data.limits import MAX_ROWS, check_limit

# Where J-HMDB and UCF101-24 keep their pictures, however they were packaged.
PICTURES = ("Frames", "rgb-images", "Rename_Images")
FLOW = ("FlowBrox04", "brox-images")


class GroundTruth(BaseModel):
    labels: list[Name]
    train_videos: list[list[Name]]  # for each split
    test_videos: list[list[Name]]
    nframes: dict[Name, int]
    resolution: dict[Name, tuple[int, int]]  # height and width
    gttubes: dict[Name, dict[Annotated[int, Field(ge=0)], list[Any]]]  # by video and class


def recognises(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() in (".pkl", ".pickle")


def read(path: Path, labels: Labels) -> None:
    truth = checked(read_pickle(path), TypeAdapter(GroundTruth), path)
    videos, tubes, owners, count = {}, [], [], 0
    for name, classes in truth.gttubes.items():
        size = truth.resolution[name][::-1] if name in truth.resolution else None
        video = videos[name] = published_video(
            labels, path, path.parent, name, size=size, frames=truth.nframes.get(name)
        )
        for label, tube in ((label, tube) for label, each in classes.items() for tube in each):
            is_tube = isinstance(tube, np.ndarray) and tube.ndim == 2 and tube.shape[1] >= 5
            if not is_tube or label >= len(truth.labels):
                raise DataError(
                    f"{path}: a tube of {name} is not an array of frame, x1, y1, x2, y2 of a "
                    "listed class. Copy the file again."
                )
            check_limit(path, count := count + len(tube), MAX_ROWS, "boxes")
            if not video.missing:
                tubes.append(tube[:, :5])
                owners.append((video.name, truth.labels[label], video.new_track()))
    for part, splits in (("train", truth.train_videos), ("test", truth.test_videos)):
        for number, names in enumerate(splits, 1):
            for name in (name for name in names if name in videos):
                labels.assign(f"split{number}", videos[name], part)
    if tubes:
        # Frames count from 1, and a box includes its last column and row.
        with np.errstate(all="ignore"):
            rows = np.nan_to_num(np.concatenate(tubes, dtype=float), nan=1e12).clip(-1e12, 1e12)
        table = pl.DataFrame(rows + np.array([-1, 0, 0, 1, 1]), ["frame", *CORNERS], orient="row")
        each_row = np.repeat(np.arange(len(tubes)), list(map(len, tubes)))
        owner = pl.DataFrame(owners, ["video", "label", "track"], orient="row")[each_row]
        labels.add_boxes(table.hstack(owner), path)


def published_video(labels: Labels, origin: Path, root: Path, name: str, **stated: Any) -> Video:
    """The video `name`, with its frames and flow if they lie under `root` or under --videos."""
    roots = (
        [labels.options.videos, labels.options.videos.parent] if labels.options.videos else [root]
    )
    parts = name_parts(name)

    def folder(kinds: tuple[str, ...]) -> Path | None:
        places = (each.joinpath(kind, *parts) for each in roots for kind in kinds)
        return next((place for place in places if place.is_dir()), None)

    video = labels.video(origin, name, file=folder(PICTURES), **stated)
    video.flow = folder(FLOW)
    return video
