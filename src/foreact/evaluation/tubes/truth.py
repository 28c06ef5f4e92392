"""What the labels say about the videos that are scored."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from foreact.core.arrays import Floats, Ints
from foreact.core.errors import DataError
from foreact.core.tube import PERSON
from foreact.data.boxes import NO_TRACK
from foreact.data.dataset import Dataset
from foreact.data.footage import check_length
from foreact.data.splits import Split
from foreact.data.tables import read_table
from foreact.evaluation.tubes.table import TubeTable, meetings
from foreact.video.files import survey

ENDLESS = 2**31  # the stop of a video whose length is unknown


class Extent(NamedTuple):
    frames: int = ENDLESS
    size: tuple[float, float] = (np.inf, np.inf)  # width and height


@dataclass(frozen=True, eq=False)
class Truth:
    videos: list[str]
    known_videos: set[str]  # the data set's, scored or not
    classes: list[str]
    lengths: Ints  # (V,) in frames, ENDLESS where unknown
    sizes: Floats  # (V, 2) width and height, infinite where unknown
    windows: TubeTable  # the stretches of frames that are labelled, and in the scored part
    firsts: Ints  # (V,) each video's first such frame
    stops: Ints  # (V,) the frame after its last
    tubes: TubeTable | None  # None when the labels do not say who is who
    actions: TubeTable  # single boxes, by class
    people: TubeTable  # single boxes, one a person
    ignored: TubeTable
    prior: Floats  # (C,) how common each class is in training
    has_bystanders: bool  # whether people who do none of the actions are labelled

    @property
    def lengths_known(self) -> bool:
        return bool((self.stops < ENDLESS).all())

    @property
    def trimmed(self) -> bool:
        """Whether every tube spans its video."""
        if not self.tubes:
            return False
        videos, tubes = self.tubes.videos, self.tubes
        return bool(
            ((tubes.starts == self.firsts[videos]) & (tubes.stops == self.stops[videos])).all()
        )

    def cuts(self, share: int) -> Ints:
        """(V,) the first unseen frame, once `share` percent of each video is seen."""
        seen: Ints = np.maximum(1, -(-share * (self.stops - self.firsts) // 100))
        return self.firsts + seen

    def scored(self, table: TubeTable) -> TubeTable:
        """The pieces of `table` about which the labels speak."""
        return _within(table, self.windows)


def read_truth(dataset: Dataset, split: Split, part: str) -> Truth:
    videos, classes = getattr(split, part), dataset.actions
    extents = [_extent(dataset, video) for video in videos]
    runs = [_windows(dataset, split, part, *each) for each in zip(videos, extents, strict=True)]
    starts, stops = np.concatenate(runs).T
    owners = np.repeat(np.arange(len(videos)), list(map(len, runs)))
    windows = TubeTable.of_boxes(owners, starts, np.zeros((0, 4)), np.zeros(len(starts)))
    windows = replace(windows, stops=stops)

    rows = [dataset.boxes(video) for video in videos]
    index = {name: label for label, name in enumerate(classes)} | {PERSON: -1}
    labels = np.concatenate([np.array([index[n] for n in r.names], int)[r.labels] for r in rows])
    frames, boxes, tracks, ignore = (
        np.concatenate([getattr(each, name) for each in rows])
        for name in ("frames", "boxes", "tracks", "ignore")
    )
    owners = np.repeat(np.arange(len(videos)), [len(each.frames) for each in rows])
    every = TubeTable.of_boxes(owners, frames, boxes, np.ones(len(frames)), labels)
    acting = ~ignore & (labels >= 0)
    tubes = TubeTable.of_tubes((each.tubes() for each in rows), classes)
    truth = Truth(
        videos,
        _known_videos(dataset),
        classes,
        np.array([extent.frames for extent in extents]),
        np.array([extent.size for extent in extents], float),
        windows,
        firsts=np.array([run[0, 0] if len(run) else 0 for run in runs]),
        stops=np.array([run[-1, 1] if len(run) else 0 for run in runs]),
        tubes=None if (tracks[acting] == NO_TRACK).any() else _within(tubes, windows),
        actions=_within(every[acting], windows),
        # Two actions at once are two rows with one box.
        people=_within(every[~ignore].unlabelled().distinct(), windows),
        ignored=every[ignore].unlabelled(),
        prior=_prior(dataset, {*split.train, *split.val} or set(videos)),
        has_bystanders=PERSON in dataset.box_table["label"],
    )
    if not truth.people:
        raise DataError(
            f"{dataset.root / 'boxes.csv'}: the {part} videos have no boxes to score against. "
            "Label some, or choose another --split."
        )
    return truth


def _extent(dataset: Dataset, video: str) -> Extent:
    """As the data set states it, or else from the video itself."""
    frames, size = dataset.facts(video).frames, dataset.facts(video).size
    if not (frames and size) and dataset.has_video(video):
        times_s, size = survey(dataset.video_path(video))
        frames = frames or len(times_s)
    check_length(dataset, video, frames or ENDLESS)
    return Extent(frames or ENDLESS, size or Extent().size)


def _known_videos(dataset: Dataset) -> set[str]:
    """A video with nobody in it may be named in splits.csv alone."""
    path = dataset.root / "splits.csv"
    listed = read_table(path, {"video": pl.String})["video"] if path.is_file() else ()
    return {*dataset.videos, *listed}


def _prior(dataset: Dataset, videos: set[str]) -> Floats:
    """(C,) one more than the number of `videos` with each class."""
    counts = Counter(r.names[c] for r in map(dataset.boxes, videos) for c in np.unique(r.labels))
    return np.array([1.0 + counts[name] for name in dataset.actions])


def _windows(dataset: Dataset, split: Split, part: str, video: str, extent: Extent) -> Ints:
    """(R, 2) the starts and stops of the runs of frames that are scored."""
    span, labelled = split.span(part, video), dataset.labelled_frames(video)
    runs = np.array([[0, ENDLESS]])
    if labelled is not None:
        alone = np.setdiff1d(labelled, labelled + 1), np.setdiff1d(labelled + 1, labelled)
        runs = np.column_stack(alone)
    runs = runs.clip(span.start_frame, min(span.stop_frame, extent.frames))
    return runs[runs[:, 1] > runs[:, 0]]


def _within(table: TubeTable, windows: TubeTable) -> TubeTable:
    rows, places = meetings(table.unlabelled(), windows)
    order = np.argsort(rows, kind="stable")  # ties in score keep the order of the input
    pieces, places = table[rows[order]], places[order]
    starts = np.maximum(pieces.starts, windows.starts[places])
    return replace(pieces, starts=starts, stops=np.minimum(pieces.stops, windows.stops[places]))
