"""Another detector's boxes for one video, from MOTChallenge text or from `boxes.csv`."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from foreact.core.arrays import Floats, Ints
from foreact.core.detections import Detections
from foreact.core.errors import DataError, suggest
from foreact.core.progress import log
from foreact.data.boxes import CORNERS, OPTIONAL, REQUIRED, check_boxes
from foreact.data.csv_text import tidy_name
from foreact.data.limits import MAX_FRAMES
from foreact.data.sheets import open_sheets
from foreact.data.tables import LINE, Columns, column_key, read_headerless, read_table, refuse_rows

_MOT: Columns = {
    "frame": pl.Int64,
    "id": pl.String,
    **dict.fromkeys(["left", "top", "width", "height", "score"], pl.Float64),
    **dict.fromkeys(["8", "9", "10"], pl.String),
}
_PLACE: Columns = {name: REQUIRED[name] for name in ("frame", *CORNERS)}
_EXTRA: Columns = {"video": pl.String, "label": pl.String, "score": pl.Float64, **OPTIONAL}


@dataclass(frozen=True, eq=False)
class DetectionFile:
    path: Path
    names_videos: bool  # whether the rows were chosen by the video's name
    _frames: Ints  # (N,) rising, from 0
    _boxes: Floats
    _scores: Floats
    _last_place: str  # the line of the last frame, and its number as the file has it

    @property
    def frames(self) -> int:
        """How many frames the video needs to have."""
        return int(self._frames[-1]) + 1

    def on(self, frame: int) -> Detections:
        rows = slice(*self._frames.searchsorted([frame, frame + 1]))
        return Detections(self._boxes[rows], self._scores[rows])

    def check_length(self, frames: int) -> None:
        if self.frames > frames:
            raise DataError(
                f"{self.path}:{self._last_place} does not exist: the video has {frames} frames. "
                "Check that the detections are this video's. MOT text counts frames from 1, "
                "and a table with a header from 0."
            )


def read_detections(path: Path, source: str) -> DetectionFile:
    """The detections for the video at `source`. Ids in the file are not used."""
    top = open_sheets(path).top_rows()
    has_header = any("x1" in map(column_key, row.cells) for row in top)
    table = _read_csv(path) if has_header else _read_mot(path)
    if table.is_empty():
        raise DataError(f"{path}: holds no detections. Check the file, or leave out --detections.")
    video = _named_video(table, path, source) if has_header else None
    if video is not None:
        table = table.filter(video=video)
    # Someone with two actions at once has two rows.
    table = table.unique(["frame", *CORNERS], keep="first", maintain_order=True)
    table = table.sort("frame", maintain_order=True)
    line, frame = table.select(LINE, "frame").row(-1)
    return DetectionFile(
        path,
        video is not None,
        table["frame"].to_numpy(),
        table.select(CORNERS).to_numpy(order="c"),
        _as_chances(table["score"].fill_null(1).to_numpy(), path),
        f"{line}: frame {frame + (not has_header)}",
    )


def _read_csv(path: Path) -> pl.DataFrame:
    table = read_table(path, _PLACE, _EXTRA, {"score": ["score", "confidence", "conf"]})
    table = check_boxes(table, path)
    return table.with_columns(score=pl.when("ignore").then(0).otherwise("score"))


def _read_mot(path: Path) -> pl.DataFrame:
    """MOTChallenge counts both frames and pixels from 1."""
    table = read_headerless(path, _MOT, required=6)
    impossible = ~pl.col("frame").is_between(1, MAX_FRAMES)
    refuse_rows(table, path, impossible, "frame is {frame}. MOT text counts frames from 1.")
    empty = (pl.col("width") <= 0) | (pl.col("height") <= 0)
    message = "the box is {width:g} by {height:g}. Write frame,id,left,top,width,height,score."
    refuse_rows(table, path, empty, message)
    x1, y1 = pl.col("left") - 1, pl.col("top") - 1
    return table.with_columns(
        x1=x1, y1=y1, x2=x1 + pl.col("width"), y2=y1 + pl.col("height"), frame=pl.col("frame") - 1
    )


def _named_video(table: pl.DataFrame, path: Path, source: str) -> str | None:
    """The longest name in the table that the source's path ends with. One name fits any source."""
    names = table["video"].drop_nulls().unique().sort().to_list()
    whole = "/" + tidy_name(Path(source).absolute().as_posix())
    spellings = (whole, whole.removesuffix(Path(source).suffix))
    if fits := [name for name in names if any(s.endswith(f"/{name}") for s in spellings)]:
        video = str(max(fits, key=len))
        alike = [name for name in names if _plain(name) == _plain(video)]
        message = "the video {video!r} is spelt another way in other rows. Spell it one way."
        refuse_rows(table, path, pl.col("video").is_in(alike) & (pl.col("video") != video), message)
        return video
    if len(names) > 1:
        stem = Path(source).stem
        raise DataError(f"{path}: has no rows for the video {stem!r}. {suggest(stem, names)}")
    return None


def _plain(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def _as_chances(scores: Floats, path: Path) -> Floats:
    if (scores == -1).all():  # MOT's mark for no value
        return np.ones(len(scores))
    if scores.min() < 0:
        log.warning("%s: some scores are negative, so all are read as log odds.", path)
        return np.asarray((1 + np.tanh(scores / 2)) / 2)
    if scores.max() > 1:
        log.warning("%s: some scores are above 1, so all are read as percent.", path)
        return np.minimum(scores / 100, 1)
    return scores
