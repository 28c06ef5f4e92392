"""A data set: a folder of videos and tables that a person could type by hand."""

import hashlib
import json
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import polars as pl

from foreact.core.arrays import Ints
from foreact.core.errors import DataError
from foreact.core.progress import log
from foreact.core.tube import PERSON
from foreact.data import features
from foreact.data.boxes import VideoBoxes, by_video, is_sparse, no_boxes, read_boxes
from foreact.data.folders import names_under
from foreact.data.holdout import Video, completed, film_of
from foreact.data.metadata import METADATA, DatasetMetadata, VideoMetadata, read_metadata
from foreact.data.segments import are_whole_clips, read_segments
from foreact.data.splits import Split, named_split, read_splits
from foreact.data.tables import LINE
from foreact.video.decoding import ASSUMED_RATE
from foreact.video.files import Images, VideoFile, open_video


class Dataset:
    """Tables are read, and checked, when first used."""

    def __init__(self, root: str | Path) -> None:
        self.root = Path(root)
        self.has_boxes = (self.root / "boxes.csv").is_file()
        self.has_segments = (self.root / "segments.csv").is_file()
        if not (self.has_boxes or self.has_segments or (self.root / features.INFO).is_file()):
            raise DataError(
                f"{self.root}: not a data set. Name a folder that holds boxes.csv or "
                "segments.csv, or make one with `foreact import`."
            )
        self.name = self.root.resolve().name

    @cached_property
    def box_table(self) -> pl.DataFrame:
        path = self.root / "boxes.csv"
        if not self.has_boxes:
            raise DataError(f"{path}: no such file. This job needs labelled boxes.")
        return read_boxes(path)

    @cached_property
    def segment_table(self) -> pl.DataFrame:
        return read_segments(self.root / "segments.csv")

    @cached_property
    def actions(self) -> list[str]:
        """The classes of the boxes, in order of name."""
        return sorted(set(self.box_table["label"].unique()) - {PERSON})

    @cached_property
    def videos(self) -> list[str]:
        """Every video that has labels, or is stated to be empty; failing those, features."""
        named = {*(self._boxes if self.has_boxes else ()), *self._steps, *self._facts.videos}
        stored = names_under(self.root / "features", features.SUFFIXES) if not named else {}
        return sorted(named or stored)

    @property
    def source(self) -> str | None:
        """The format that the data set was imported from."""
        return self._facts.source

    @property
    def is_clips(self) -> bool:
        """Whether it is videos with a class each, and no boxes."""
        plain = self.has_segments and not self.has_boxes and any(map(self.has_video, self.videos))
        return plain and are_whole_clips(self.segment_table)

    @cached_property
    def checksum(self) -> str:
        """Of the labels as they were read, so the same however their files were saved."""
        hashed = hashlib.sha256()
        tables = [self.box_table] if self.has_boxes else []
        for table in tables + ([self.segment_table] if self.has_segments else []):
            hashed.update(table.select(sorted({*table.columns} - {LINE})).write_csv().encode())
        hashed.update(self._facts.model_dump_json(exclude_defaults=True).encode())
        path = self.root / "splits.csv"
        for split in read_splits(path).values() if path.is_file() else ():
            hashed.update(json.dumps([split.name, split.train, split.val, split.test]).encode())
        return hashed.hexdigest()[:16]

    def boxes(self, video: str) -> VideoBoxes:
        return self._boxes.get(video) or no_boxes()

    def facts(self, video: str) -> VideoMetadata:
        """What `dataset.json` states."""
        stated = self._facts.videos.get(video)
        return stated.over(self._facts.every_video) if stated else self._facts.every_video

    def labelled_frames(self, video: str) -> Ints | None:
        """The frames that someone looked at, in order. None means every frame."""
        stated = self.facts(video).labelled_frames()
        return self._typed_sparsely.get(video) if stated is None else stated

    def rate(self, video: str) -> float | None:
        """Frames a second, as stated or as the video has it."""
        stated = self.facts(video).rate
        return stated or (float(self.open(video).rate) if self.has_video(video) else None)

    def has_video(self, video: str) -> bool:
        return video in self._paths

    def open(self, video: str) -> Images | VideoFile:
        path, rate = self.video_path(video), self.facts(video).rate
        stated = Fraction(rate).limit_denominator(1001) if rate and path.is_dir() else None
        return open_video(path, stated)

    def video_path(self, video: str) -> Path:
        if video not in self._paths:
            raise DataError(
                f"{self.root / 'videos' / video}: no such video, though the tables name it. "
                "Add the file, or remove its rows."
            )
        return self._paths[video]

    def split(
        self,
        name: str | None = None,
        *,
        val_share: float = 0.1,
        seed: int = 0,
        as_in_0_1: bool = False,
    ) -> Split:
        """The named scheme of `splits.csv`, or its first. Missing parts are held out here.

        `as_in_0_1` holds out what foreact 0.1.0 did, for the models that it trained.
        """
        about = partial(self._about, as_in_0_1=as_in_0_1)
        path = self.root / "splits.csv"
        if path.is_file() and (splits := read_splits(path)):
            split = named_split(splits, name, path)
        elif name is not None:
            raise DataError(f"{path}: there is no split {name!r}. Add it, or leave out --split.")
        else:
            split = Split("held-out", [], [], [])
        if not split.train:
            taken = {about(video).film for video in split.val + split.test}
            rest = [video for video in self.videos if about(video).film not in taken]
            split = replace(split, train=rest)
        if split.val and split.test:
            return split
        return completed(split, about, val_share, seed, by_quota=as_in_0_1)

    def _about(self, video: str, as_in_0_1: bool) -> Video:
        facts = self.facts(video)
        rows = self.boxes(video) if self.has_boxes else no_boxes()
        rate = facts.rate or float(ASSUMED_RATE)
        if len(self.videos) <= 100:  # many videos are never split by time, so need not be opened
            rate = self.rate(video) or rate
        kind, recording, times_s = "", video, []
        if len(rows.frames):
            kind = rows.names[np.bincount(rows.labels).argmax()]
            times_s = [int(rows.frames[0]) / rate, int(rows.frames[-1] + 1) / rate]
        if video in self._steps:
            goal, recording, *steps_s = self._steps[video]
            kind, times_s = goal or kind, times_s + steps_s
        film = facts.film or (
            film_of(video, kind, folders=not as_in_0_1) if recording == video else recording
        )
        return Video(film, kind, min(times_s, default=0.0), max(times_s, default=0.0), rate)

    @cached_property
    def _steps(self) -> dict[str, tuple[str | None, str, float, float]]:
        """For each video: its usual goal or only action, its recording, first start, last end."""
        if not self.has_segments:
            return {}
        only_action = pl.when(pl.col("action").n_unique() == 1).then(pl.col("action").first())
        summary = self.segment_table.group_by("video").agg(
            pl.col("goal").drop_nulls().mode().min().fill_null(only_action),
            pl.col("recording").first(),
            pl.col("start").min(),
            pl.col("end").max(),
        )
        return {row[0]: row[1:] for row in summary.iter_rows()}

    @cached_property
    def _boxes(self) -> dict[str, VideoBoxes]:
        return by_video(self.box_table)

    @cached_property
    def _typed_sparsely(self) -> dict[str, Ints]:
        """As `import` has it: nobody is in view for just one frame in thirty."""
        typed = self._boxes if self.has_boxes and self.source is None else {}
        drawn = {v: np.unique(r.frames) for v, r in typed.items() if self.facts(v).labelled is None}
        sparse = {video: frames for video, frames in drawn.items() if is_sparse(frames)}
        if any(len(frames) > 1 for frames in sparse.values()):
            log.info(
                "%s skips most frames, so those between count as not labelled.",
                self.root / "boxes.csv",
            )
        return sparse

    @cached_property
    def _facts(self) -> DatasetMetadata:
        return read_metadata(self.root / METADATA)

    @cached_property
    def _paths(self) -> dict[str, Path]:
        """By name, with or without its extension."""
        paths = {}
        for name, path in names_under(self.root / "videos").items():
            paths[name] = path
            paths.setdefault(name + path.suffix, path)
        return paths
