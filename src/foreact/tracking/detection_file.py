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
from foreact.data.boxes import CORNERS, OPTIONAL, REQUIRED, are_shares, check_boxes
from foreact.data.csv_text import tidy_name
from foreact.data.folders import VideoFinder, name_parts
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
_ROUNDING = 0.01  # by which a score may pass 0 or 1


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
    if are_shares(table, path):
        raise DataError(f"{path}: its corners are shares of the picture. Give pixels.")
    table = table.with_columns(score=_probabilities(table, path))
    if has_header:
        table = table.with_columns(score=pl.when("ignore").then(0).otherwise("score"))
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
        table["score"].to_numpy(),
        f"{line}: frame {frame + (not has_header)}",
    )


def _read_csv(path: Path) -> pl.DataFrame:
    table = read_table(path, _PLACE, _EXTRA, {"score": ["score", "confidence", "conf"]})
    return check_boxes(table, path)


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
    """The longest name in the table that the source's path ends with."""
    names = table["video"].drop_nulls().unique().sort().to_list()
    whole = "/" + tidy_name(Path(source).absolute().as_posix())
    spellings = (whole, whole.removesuffix(Path(source).suffix))
    if fits := [name for name in names if any(s.endswith(f"/{name}") for s in spellings)]:
        video = str(max(fits, key=len))
        alike = [name for name in names if _plain(name) == _plain(video)]
        message = "the video {video!r} is spelt another way in other rows. Spell it one way."
        refuse_rows(table, path, pl.col("video").is_in(alike) & (pl.col("video") != video), message)
        return video
    if not names:
        return None
    finder = VideoFinder([("/".join(name_parts(whole)), Path(source))])
    if len(fits := [name for name in names if finder.find(name, path)]) == 1:
        return str(fits[0])
    stem = Path(source).stem
    raise DataError(
        f"{path}: has no rows for the video {stem!r}. {suggest(stem, names)} "
        "If the rows are this video's, write its name in the video column."
    )


def _plain(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def _probabilities(table: pl.DataFrame, path: Path) -> pl.Series:
    """The scores from 0 to 1. One stray value does not change what all the others mean."""
    scores = table["score"]
    if not ((scores < 0) & (scores != -1)).any():
        scores = scores.replace(-1, None)  # MOT's mark for no value
    given = scores.drop_nulls().to_numpy()
    below, above = given < -_ROUNDING, given > 1 + _ROUNDING
    if below.any() and (below | above).mean() >= 0.1:
        log.warning("%s: some scores are negative, so all are read as log odds.", path)
        scores = (1 + (scores / 2).tanh()) / 2
    elif (given > 2).any() and not below.any() and 2 * above.sum() > np.count_nonzero(given):
        log.warning("%s: most scores are above 1, so all are read as percent.", path)
        scores = scores / 100
    else:
        stray = ~pl.lit(scores).is_between(-_ROUNDING, 1 + _ROUNDING)
        refuse_rows(table, path, stray, "score is {score:g}. Give every score from 0 to 1.")
    return scores.fill_null(1).clip(0, 1)
