"""The feature store: `features.json`, and one array of rows for each video under `features/`."""

import math
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ConfigDict, Field, PositiveInt

from foreact.core.arrays import Bools, Floats, Ints
from foreact.core.errors import DataError
from foreact.core.settings import Settings
from foreact.core.stored import read_stored
from foreact.core.writing import whole_file, write_whole

FORMAT = 2
INFO = "features.json"
SUFFIXES = (".npy", ".npz")
MAX_RATE = 1000.0
FLOW_CHANNELS = 8  # x and y in each quarter of a cell
TIME_TOLERANCE_S = 5e-4  # tables round a frame's time to milliseconds
_CHECKED_AT_ONCE = 4096  # rows


class Grid(Settings):
    """The end of each row that `extract` makes: what each cell of the picture shows, and its flow.

    The start of the row describes the whole picture.
    """

    cells: PositiveInt  # on each side
    channels: PositiveInt  # of the encoder's map; each cell has `FLOW_CHANNELS` more

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.cells, self.cells, self.channels + FLOW_CHANNELS

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class FeatureInfo(Settings):
    """What `features.json` says."""

    model_config = ConfigDict(extra="ignore")

    format: int = FORMAT
    rate: float = Field(gt=0, le=MAX_RATE)  # rows a second
    offset: float = 0.0  # the time of row 0, in seconds
    encoder: str = "unnamed"
    # Only `extract` sets this: the side of the picture that the encoder saw. Without it,
    # `encoder` is only a label.
    side: int | None = None
    grid: Grid | None = None

    def last_row(self, time_s: ArrayLike) -> Ints:
        """The newest row that exists by `time_s`; negative when there is none yet."""
        rows = (np.asarray(time_s) - self.offset + TIME_TOLERANCE_S) * self.rate
        return np.asarray(np.floor(rows), np.int64)

    def first_row(self, time_s: ArrayLike) -> Ints:
        """The first row at or after `time_s`."""
        rows = (np.asarray(time_s) - self.offset - TIME_TOLERANCE_S) * self.rate
        return np.asarray(np.ceil(rows).clip(min=0), np.int64)

    def same_encoder(self, name: str) -> bool:
        return self.encoder.removeprefix("timm/") == name.removeprefix("timm/")

    def time_of(self, row: ArrayLike) -> Floats:
        return self.offset + np.asarray(row, np.float64) / self.rate


@dataclass(frozen=True, eq=False)
class Features:
    """One video's T rows of width D."""

    path: Path
    rows: Floats  # (T, D) as stored; memory-mapped from a .npy
    present: Bools  # (T,) False where a published store lacks the frame

    def row(self, place: int) -> Floats | None:
        return self.rows[place].astype(np.float32) if self.present[place] else None

    def narrowed(self, stored: FeatureInfo, wanted: FeatureInfo) -> Features:
        """Without the grid, for a model that reads only the start of each row."""
        if stored.grid is None or wanted.grid:
            return self
        return Features(self.path, self.rows[:, : -stored.grid.size], self.present)

    def check(self, width: int, whose: str) -> None:
        """Refuse rows that are not `width` wide, as `whose` are, or that are not finite."""
        if self.rows.shape[1] != width:
            raise DataError(
                f"{self.path}: row 0 has {self.rows.shape[1]} values, but {whose} have {width}. "
                "Make all features with one encoder."
            )
        for first in range(0, len(self.rows), _CHECKED_AT_ONCE):
            finite = np.isfinite(self.rows[first : first + _CHECKED_AT_ONCE]).all(1)
            if not finite.all():
                raise DataError(
                    f"{self.path}: row {first + finite.argmin()} holds a value that is not "
                    "finite. Make this video's features again."
                )


class FeatureStore:
    """The features of the data set at `root`. A video's name may hold slashes."""

    def __init__(self, root: Path) -> None:
        self.info_path, self.folder = root / INFO, root / "features"

    def info(self) -> FeatureInfo:
        return read_info(self.info_path)

    def path(self, video: str) -> Path | None:
        paths = (self.folder / f"{video}{suffix}" for suffix in SUFFIXES)
        return next((path for path in paths if path.is_file()), None)

    def write_info(self, info: FeatureInfo) -> None:
        write_whole(self.info_path, info.model_dump_json(exclude_none=True).encode() + b"\n")

    def write(self, video: str, rows: Floats, missing: ArrayLike = ()) -> None:
        """Store (T, D) `rows`. `missing` numbers the rows that are only placeholders."""
        path = self.folder / f"{video}.npy"
        if not path.resolve().is_relative_to(self.folder.resolve()):
            raise DataError(f"The video name {video!r} leaves {self.folder}. Rename the video.")
        _missing_path(path).unlink(missing_ok=True)
        if np.size(missing):
            _save(_missing_path(path), np.asarray(missing, np.int64))
        _save(path, rows)


def read_info(path: Path) -> FeatureInfo:
    example = 'Write, for example, {"rate": 2, "offset": 0, "encoder": "mine"}.'
    if not path.is_file():
        raise DataError(f"{path}: no such file, so the rows have no times. {example}")
    return read_stored(path, FeatureInfo, FORMAT, DataError, example)


def info_beside(path: Path) -> Path | None:
    """The `features.json` of the store that the feature file `path` lies in, or one next to it."""
    path = path.absolute()
    folders = [path.parent, *(up.parent for up in path.parents if up.name == "features")]
    return next((folder / INFO for folder in folders if (folder / INFO).is_file()), None)


def read_features(path: Path) -> Features:
    """A .npy, or a .npz with one array or one named `features`."""
    remedy = "Save one array of numbers, of shape (rows, width), with numpy.save."
    try:
        rows = np.load(path, mmap_mode="r")
        if not isinstance(rows, np.ndarray):
            with rows as arrays:
                rows = arrays[arrays.files[0] if len(arrays.files) == 1 else "features"]
        present = np.ones(rows.shape[:1], bool)
        if _missing_path(path).is_file():
            present[np.load(_missing_path(path))] = False
    except FileNotFoundError:
        raise DataError(f"{path}: no such file. Check the path.") from None
    except ValueError, LookupError, EOFError, zipfile.BadZipFile:
        raise DataError(f"{path}: not a readable feature file. {remedy}") from None
    if rows.ndim != 2 or not rows.size or rows.dtype.kind not in "fiub":
        raise DataError(f"{path}: holds {rows.dtype} of shape {rows.shape}. {remedy}")
    return Features(path, np.asarray(rows), present)


def _save(path: Path, array: ArrayLike) -> None:
    with whole_file(path) as draft, draft.open("wb") as file:
        np.save(file, array)


def _missing_path(path: Path) -> Path:
    return path.with_suffix(".missing")
