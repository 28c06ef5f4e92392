"""A data set: a folder of videos and tables that a person could type by hand."""

from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from foreact.core.errors import DataError
from foreact.core.tube import PERSON
from foreact.data.boxes import VideoBoxes, by_video, no_boxes, read_boxes
from foreact.data.splits import TEST_SHARE, Split, hold_out, named_split, read_splits
from foreact.video.files import Source, open_video


class Dataset:
    """Tables are read, and checked, when first used."""

    def __init__(self, root: str | Path) -> None:
        self.root = Path(root)
        if not any((self.root / name).is_file() for name in ("boxes.csv", "segments.csv")):
            raise DataError(
                f"{self.root}: not a data set. Name a folder that holds boxes.csv or segments.csv."
            )
        self.name = self.root.resolve().name

    @cached_property
    def box_table(self) -> pl.DataFrame:
        path = self.root / "boxes.csv"
        if not path.is_file():
            raise DataError(f"{path}: no such file. This job needs labelled boxes.")
        return read_boxes(path)

    @cached_property
    def actions(self) -> list[str]:
        """The classes of the boxes, in order of name."""
        return sorted(set(self.box_table["label"].unique()) - {PERSON})

    def boxes(self, video: str) -> VideoBoxes:
        return self._boxes.get(video) or no_boxes()

    def open(self, video: str) -> Source:
        return open_video(self.video_path(video))

    def video_path(self, video: str) -> Path:
        if video not in self._paths:
            raise DataError(
                f"{self.root / 'videos' / video}: no such video, though the tables name it. "
                "Add the file, or remove its rows."
            )
        return self._paths[video]

    def split(self, name: str | None = None, *, val_share: float = 0.1, seed: int = 0) -> Split:
        """The named scheme of `splits.csv`, or its first. Missing parts are held out here."""
        path = self.root / "splits.csv"
        if path.is_file() and (splits := read_splits(path)):
            split = named_split(splits, name, path)
        elif name is not None:
            raise DataError(f"{path}: there is no split {name!r}. Add it, or leave out --split.")
        else:
            # No run's seed reaches here, so that `evaluate` finds the videos that `train` left out.
            train, test = hold_out(list(self._boxes), TEST_SHARE, 0, self._commonest_label)
            split = Split("held-out", train, [], test)
        if split.val:
            return split
        train, val = hold_out(split.train, val_share, seed, self._commonest_label)
        return Split(split.name, train, val, split.test)

    def _commonest_label(self, video: str) -> str:
        rows = self.boxes(video)
        return rows.names[np.bincount(rows.labels).argmax()] if len(rows.labels) else ""

    @cached_property
    def _boxes(self) -> dict[str, VideoBoxes]:
        return by_video(self.box_table)

    @cached_property
    def _paths(self) -> dict[str, Path]:
        folder = self.root / "videos"
        paths = {}
        for path in sorted(folder.rglob("*")):
            name = path.relative_to(folder)
            paths[name.as_posix()] = path
            if not path.is_dir():
                paths[name.with_suffix("").as_posix()] = path
        return paths
