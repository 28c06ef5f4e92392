"""`dataset.json`: what the tables cannot say about a data set's videos. All of it is optional."""

import json
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from foreact.core.arrays import Ints
from foreact.core.errors import DataError
from foreact.core.stored import read_stored
from foreact.data.csv_text import tidy_name
from foreact.data.limits import MAX_FRAMES, MAX_ROWS, MAX_SIDE, check_limit

FORMAT = 1
METADATA = "dataset.json"

Rate = Annotated[float, Field(ge=0.001, le=10_000)]
Side = Annotated[int, Field(gt=0, le=MAX_SIDE)]
FrameNumber = Annotated[int, Field(ge=0, le=MAX_FRAMES)]
Run = tuple[FrameNumber, FrameNumber, Annotated[int, Field(gt=0, le=MAX_FRAMES)]]


class VideoMetadata(BaseModel):
    """None stands for what is not known."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    rate: Rate | None = None  # frames a second
    frames: FrameNumber | None = None
    size: tuple[Side, Side] | None = None  # width and height
    film: str | None = None  # videos that share it are never parted by a split that we make
    labelled: list[Run] | None = None  # start, stop, step of the labelled frames; None is all

    def labelled_frames(self) -> Ints | None:
        if self.labelled is None:
            return None
        runs = [np.arange(*run) for run in self.labelled]
        return np.unique(np.concatenate([np.zeros(0, np.int64), *runs]))

    def over(self, other: Self) -> Self:
        """These values, and the other's where these say nothing."""
        return other.model_copy(update={name: value for name, value in self if value is not None})


class DatasetMetadata(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: int = FORMAT
    source: str | None = None  # the format that it was imported from
    every_video: VideoMetadata = VideoMetadata()
    videos: dict[str, VideoMetadata] = {}

    def save(self, folder: Path) -> None:
        content = self.model_dump(exclude_defaults=True)
        videos = ",\n".join(
            f"  {json.dumps(name, ensure_ascii=False)}: {json.dumps(metadata, ensure_ascii=False)}"
            for name, metadata in content.pop("videos", {}).items()
        )
        head = json.dumps({"format": FORMAT, **content}).removesuffix("}")
        (folder / METADATA).write_text(f'{head}, "videos": {{\n{videos}\n}}}}\n', encoding="utf-8")


def read_metadata(path: Path) -> DatasetMetadata:
    if not path.is_file():
        return DatasetMetadata()
    metadata = read_stored(
        path, DatasetMetadata, FORMAT, DataError, "Correct it, or import the labels again."
    )
    for video in (metadata.every_video, *metadata.videos.values()):
        count = sum(len(range(*run)) for run in video.labelled or ())
        check_limit(path, count, MAX_ROWS, "labelled frames in a video")
    metadata.videos = {tidy_name(name): video for name, video in metadata.videos.items()}
    return metadata


def as_runs(frames: Ints) -> list[Run]:
    """Sorted, distinct frame numbers as evenly stepped runs."""
    runs: list[Run] = []
    for frame in frames.tolist():
        start, stop, step = runs[-1] if runs else (0, 0, 0)
        if runs and (stop - start == 1 or frame == stop - 1 + step):
            runs[-1] = (start, frame + 1, frame - (stop - 1))
        else:
            runs.append((frame, frame + 1, 1))
    return runs
