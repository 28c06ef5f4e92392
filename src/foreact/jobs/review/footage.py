"""A run as a review needs it: its video, and where each person is on each frame."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from foreact.core.arrays import Floats, Image, Ints
from foreact.core.checksums import checksum
from foreact.core.errors import DataError
from foreact.core.results import Event, Result
from foreact.data.csv_text import tidy_name
from foreact.report.bouts import Bout, find_bouts
from foreact.report.run_folder import PREDICTIONS, RunRecord, read_record, read_results
from foreact.video.files import Images, VideoFile, open_video

SCENE = ""  # the track of the whole scene's steps


class Person(NamedTuple):
    frames: Ints  # (T,) rising
    boxes: Floats  # (T, 4)

    def during(self, start: int, stop: int) -> Person:
        first, last = self.frames.searchsorted([start, stop])
        return Person(self.frames[first:last], self.boxes[first:last])


@dataclass(frozen=True, eq=False)
class Footage:
    name: str  # the video's, in the data set
    folder: Path
    record: RunRecord
    path: Path
    times_s: Floats  # of each frame, and the end of the last
    people: dict[str, Person]  # by track
    bouts: list[Bout]  # the model's: people's actions, and the scene's steps
    events: list[Event]

    @property
    def frames(self) -> int:
        return len(self.times_s) - 1

    @property
    def rate(self) -> Fraction:
        return Fraction(self.record.rate).limit_denominator(1001)

    def frames_in(self, seconds: float) -> int:
        return math.ceil(seconds * self.record.rate)

    def frame_at(self, time_s: float) -> int:
        """The first that starts then or later."""
        return min(int(self.times_s.searchsorted(time_s - 1e-3)), self.frames)

    def images(self, start: int, stop: int) -> Iterator[Image]:
        """As the run saw them."""
        turned = self.record.scene().turned
        return (turned(frame.image) for frame in islice(self._source.since(start), stop - start))

    @cached_property
    def checksum(self) -> str:
        return checksum(self.folder / PREDICTIONS)

    @cached_property
    def _source(self) -> Images | VideoFile:
        return open_video(self.path)


def read_footage(folder: Path, name: str | None) -> Footage:
    """Without a `name`, it has its video's."""
    record = read_record(folder)
    if record.live or not record.path or not record.size:
        what = "a live source" if record.live else "no video file"
        raise DataError(
            f"{folder}: this run was of {what}, so there is nothing to play or to train on. "
            "Run a recording, and review that."
        )
    if not Path(record.path).exists():
        raise DataError(
            f"{folder}: its video {record.path} is gone. Put it back, or run it where it now is."
        )
    frames: list[int] = []
    times_s: list[float] = []
    rows: dict[str, list[tuple[float, ...]]] = defaultdict(list)
    events: list[Event] = []

    def noted(result: Result) -> Result:
        frames.append(result.frame)
        times_s.append(result.time)
        events.extend(result.events or ())
        for actor in result.actors:
            rows[str(actor.id)].append((result.frame, *actor.box))
        return result

    bouts = find_bouts(map(noted, read_results(folder)), 1 / record.rate)
    if not frames:
        raise DataError(f"{folder / PREDICTIONS}: holds no results. Run the video again.")
    every_s = np.interp(
        range(frames[-1] + 2), [*frames, frames[-1] + 1], [*times_s, times_s[-1] + 1 / record.rate]
    )
    tables = {track: np.array(own) for track, own in rows.items()}
    people = {track: Person(own[:, 0].astype(int), own[:, 1:]) for track, own in tables.items()}
    bouts = [bout for bout in bouts if bout.kind == ("step" if bout.track == SCENE else "action")]
    path = Path(record.path)
    return Footage(
        tidy_name(name or path.stem), folder, record, path, every_s, people, bouts, events
    )
