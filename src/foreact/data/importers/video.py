"""One labelled video: what its file shows, or else what the labels and the options state."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from foreact.core.arrays import Floats, Ints
from foreact.core.errors import DataError
from foreact.data.importers.probe import Probe, probe
from foreact.data.limits import MAX_FRAMES
from foreact.data.metadata import VideoMetadata, as_runs

TIME_TOLERANCE_S = 1e-3  # labels and containers both round times to milliseconds


@dataclass(eq=False)
class Video:
    name: str
    origin: Path  # the label file that first named it
    path: Path | None
    stated: VideoMetadata
    missing: bool = False  # looked for in vain, so its labels are dropped
    flow: Path | None = None  # a folder of published flow pictures
    last_track: int = 0
    observations: dict[str, pl.DataFrame] = field(default_factory=dict)  # BORIS's, by id
    _labelled: list[Ints] = field(default_factory=list)
    _all_labelled: bool = False

    @cached_property
    def probe(self) -> Probe | None:
        return probe(self.path, self.stated.rate) if self.path else None

    @property
    def rate(self) -> float | None:
        return self.probe.rate if self.probe else self.stated.rate

    @property
    def size(self) -> tuple[int, int] | None:
        return self.probe.size if self.probe else self.stated.size

    @property
    def frames(self) -> int | None:
        return len(self.probe.times_s) if self.probe else self.stated.frames

    @property
    def duration_s(self) -> float | None:
        return float(self.time_of(self.frames)) if self.frames and self.rate else None

    @property
    def other_rate(self) -> float | None:
        """The stated frame rate, if it is not the file's own. 30 is a way of saying 29.97."""
        stated = self.stated.rate
        return stated if stated and abs(stated / self.needed_rate() - 1) > 0.01 else None

    def needed_size(self) -> tuple[int, int]:
        if self.size is None:
            raise self._lacks("picture size", "--size WIDTHxHEIGHT")
        return self.size

    def needed_rate(self) -> float:
        if self.rate is None:
            raise self._lacks("frame rate", "--fps")
        return self.rate

    def needed_duration_s(self) -> float:
        if self.duration_s is None:
            raise DataError(
                f"{self.origin}: these labels need the length of {self.name}. "
                "Give its folder with --videos."
            )
        return self.duration_s

    def time_of(self, frames: ArrayLike) -> Floats:
        """When each frame comes on screen. Past the last one, the rate goes on."""
        frames, known_s = np.asarray(frames), self._known_times()
        inside = np.clip(frames, 0, len(known_s) - 1)
        return np.asarray(known_s[inside] + (frames - inside) / self.needed_rate())

    def frame_at(self, times_s: ArrayLike) -> Ints:
        """The frame on screen at each time."""
        times_s, known_s = np.asarray(times_s) + TIME_TOLERANCE_S, self._known_times()
        beyond = np.clip((times_s - known_s[-1]) * self.needed_rate(), 0, MAX_FRAMES + 1)
        return np.asarray(np.searchsorted(known_s, times_s, "right") - 1 + beyond.astype(np.int64))

    def segments(self, rows: pl.DataFrame, by: Sequence[str], step: int = 1) -> pl.DataFrame:
        """One segment for each unbroken run of `frame` among rows that agree in `by`."""
        rows = rows.select(*by, "frame").unique().sort(*by, "frame")
        begins = (pl.col("frame").diff().over(by) > step).fill_null(True)
        runs = rows.group_by(*by, begins.cum_sum().alias("run"), maintain_order=True).agg(
            first=pl.col("frame").min(), last=pl.col("frame").max()
        )
        stops = (runs["last"] + step).clip(runs["last"] + 1, self.frames or 2**62)
        return runs.select(*by).with_columns(
            video=pl.lit(self.name),
            start=self.time_of(runs["first"].to_numpy()),
            end=self.time_of(stops.to_numpy()),
        )

    def mark_labelled(self, frames: ArrayLike | None) -> None:
        """Note frames that were looked at, or with None that all were."""
        if frames is None:
            self._all_labelled = True
        else:
            self._labelled.append(np.asarray(frames, np.int64))

    @property
    def has_labelled_frames(self) -> bool:
        return self._all_labelled or bool(self._labelled)

    def new_track(self) -> str:
        self.last_track += 1
        return str(self.last_track)

    def metadata(self) -> VideoMetadata:
        runs = None
        if self._labelled and not self._all_labelled:
            labelled = np.unique(np.concatenate(self._labelled))
            labelled = labelled[labelled < (self.frames or MAX_FRAMES)]
            runs = None if len(labelled) == self.frames else as_runs(labelled)
        found = {"rate": self.rate, "frames": self.frames, "size": self.size, "labelled": runs}
        return self.stated.model_copy(update=found)

    def _known_times(self) -> Floats:
        return self.probe.times_s if self.probe else np.zeros(1)

    def _lacks(self, what: str, option: str) -> DataError:
        return DataError(
            f"{self.origin}: these labels need the {what} of {self.name}. "
            f"Give its folder with --videos, or state it with {option}."
        )
