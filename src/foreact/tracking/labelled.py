"""A data set's tracks, for the parts that learn from boxes alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from foreact.core.arrays import Floats, Ints
from foreact.core.progress import log
from foreact.data.boxes import NO_TRACK
from foreact.data.dataset import Dataset
from foreact.data.splits import Split
from foreact.tracking.history import LAGS_S, Histories, histories
from foreact.video.decoding import ASSUMED_RATE
from foreact.video.files import survey

MAX_GAP_S = 1.05  # a longer gap in the labels cuts a track in two


@dataclass(frozen=True, eq=False)
class LabelledTrack:
    video: str
    name: str  # as in the `track` column
    frames: Ints  # (T,) rising
    boxes: Floats  # (T, 4)
    rate: float  # frames a second
    size: tuple[float, float]  # of the picture

    @property
    def times_s(self) -> Floats:
        return self.frames / self.rate

    def cut_at(self, places: Ints) -> list[LabelledTrack]:
        pieces = zip(np.split(self.frames, places), np.split(self.boxes, places), strict=True)
        return [LabelledTrack(self.video, self.name, *p, self.rate, self.size) for p in pieces]

    def unbroken(self) -> list[LabelledTrack]:
        return self.cut_at(np.flatnonzero(np.diff(self.times_s) > MAX_GAP_S) + 1)

    def histories_at(self, rows: Ints) -> Histories:
        """What a stream that had followed these very boxes would know at each of `rows`."""
        times_s = self.times_s
        firsts = np.maximum(times_s.searchsorted(times_s[rows] - LAGS_S[-1] + 1e-6) - 1, 0)
        counts = rows - firsts + 1
        seen = firsts.repeat(counts) + counts.cumsum().repeat(counts) - 1 - np.arange(counts.sum())
        lags_s = times_s[rows].repeat(counts) - times_s[seen]
        return histories(lags_s, self.boxes[seen], counts.tolist(), np.array(self.size))


def labelled_tracks(dataset: Dataset, split: Split, part: str) -> list[LabelledTrack]:
    """The tracks of the train, val or test part. Ignored boxes are left out."""
    videos: Sequence[str] = getattr(split, part)
    unseen = [video for video in videos if not dataset.has_video(video)]
    reach = dataset.box_table.select("x2", "y2").max().row(0)
    for fact, stand_in in {"rate": f"{ASSUMED_RATE} a second", "size": "the boxes' reach"}.items():
        if part != "val" and not all(getattr(dataset.facts(video), fact) for video in unseen):
            log.warning(
                "%s has neither videos nor a frame %s in dataset.json: taking %s.",
                *(dataset.name, fact, stand_in),
            )
    return [track for video in videos for track in _of_video(dataset, split, part, video, reach)]


def _of_video(
    dataset: Dataset, split: Split, part: str, video: str, reach: tuple[float, float]
) -> Iterator[LabelledTrack]:
    rows = dataset.boxes(video)
    usable = ~rows.ignore & (rows.tracks != NO_TRACK)
    usable &= split.span(part, video).holds_frames(rows.frames)
    if not usable.any():
        return
    rate, size = dataset.rate(video) or float(ASSUMED_RATE), dataset.facts(video).size
    if size is None and dataset.has_video(video):
        size = survey(dataset.video_path(video))[1]
    order = np.flatnonzero(usable)[np.argsort(rows.tracks[usable], kind="stable")]
    for own in np.split(order, np.flatnonzero(np.diff(rows.tracks[order])) + 1):
        frames, first = np.unique(rows.frames[own], return_index=True)  # two actions, two rows
        name = rows.track_names.get(int(rows.tracks[own[0]]), "")
        yield LabelledTrack(video, name, frames, rows.boxes[own[first]], rate, size or reach)
