"""Predicted tubes as a table: `boxes.csv` with scores."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from foreact.core.errors import DataError, suggest
from foreact.core.tube import PERSON
from foreact.data.boxes import CORNERS, read_boxes
from foreact.data.tables import LINE, refuse_rows, write_table
from foreact.evaluation.tubes.average_precision import survivors
from foreact.evaluation.tubes.table import TubeTable, origins, ranges
from foreact.evaluation.tubes.truth import ENDLESS, Truth

WHOLE = 100
SHARES = tuple(range(10, WHOLE + 1, 10))  # percent of a video
SAME_PERSON_IOU = 0.5
_TUBE = ["video", "observed", "label", "track"]


@dataclass(frozen=True, eq=False)
class Predictions:
    by_share: dict[int, TubeTable]  # the tubes with their futures, once that share was seen
    people: TubeTable  # single boxes

    @property
    def final(self) -> TubeTable:
        return self.by_share[WHOLE]

    def at(self, share: int) -> TubeTable | None:
        """Finished tubes stand for every share when there are no others."""
        return self.by_share.get(share if len(self.by_share) > 1 else WHOLE)


def read_predictions(path: Path, truth: Truth) -> Predictions:
    """Rows about videos that are known but not scored are left out."""
    table = read_boxes(path, dict.fromkeys(["score", "frame_score", "observed"], pl.Float64))
    refuse_rows(table, path, pl.col("score").is_null(), "the score is missing. Give each row one.")
    table = _with_shares(table, path)
    length = pl.col("video").replace_strict(truth.videos, truth.lengths, default=ENDLESS)
    refuse_rows(
        table.with_columns(length=length),
        path,
        # A forecast may overshoot an end that it could not know.
        pl.col("frame") >= pl.when(observed=WHOLE).then("length").otherwise(ENDLESS),
        "frame is {frame}, but {video} has {length} frames. Count frames from 0.",
    )
    _refuse_unknown(table, path, "video", truth.known_videos)
    _refuse_unknown(table, path, "label", [*truth.classes, PERSON])
    own_scores = pl.col("frame_score").is_not_null().any() & (pl.col("label") != PERSON)
    table = table.with_columns(
        frame_score=pl.when(own_scores).then("frame_score").otherwise("score")
    )
    tubes = table.filter(pl.col("label") != PERSON).with_columns(
        first=pl.col(LINE).min().over(_TUBE)
    )
    tubes = tubes.sort("first", "frame", maintain_order=True)
    _refuse_broken(tubes, path)

    tubes = _numbered(tubes, truth)
    shares = {WHOLE, *tubes["observed"].unique()}
    by_share = {share: _tubes(tubes.filter(observed=share)) for share in sorted(shares)}
    people = _numbered(table.filter(label=PERSON, observed=WHOLE), truth)
    if people.is_empty():
        boxes = by_share[WHOLE].detections().unlabelled().distinct()
        return Predictions(by_share, boxes[survivors(boxes, SAME_PERSON_IOU)])
    columns = people["video"], people["frame"], people.select(CORNERS), people["frame_score"]
    return Predictions(by_share, TubeTable.of_boxes(*(column.to_numpy() for column in columns)))


def write_predictions(path: Path, predictions: Predictions, truth: Truth) -> None:
    parts = [(share, table, truth.classes) for share, table in predictions.by_share.items()]
    parts.append((WHOLE, predictions.people, [PERSON]))
    write_table(path, pl.concat(_rows(*part, truth.videos) for part in parts))


def _rows(share: int, table: TubeTable, labels: list[str], videos: list[str]) -> pl.DataFrame:
    rows, frames = ranges(table.starts, table.stops)
    places = table.origins[rows] + frames
    return pl.DataFrame(
        {
            "video": pl.Series(videos, dtype=pl.String).gather(table.videos[rows]),
            "frame": frames,
            **dict(zip(CORNERS, table.boxes[places].T, strict=True)),
            "label": pl.Series(labels, dtype=pl.String).gather(table.labels[rows]),
            "track": rows,
            "score": table.scores[rows],
            "frame_score": pl.Series(table.box_scores[places], nan_to_null=True),
            "observed": np.full(len(rows), share),
        }
    )


def _refuse_unknown(table: pl.DataFrame, path: Path, column: str, known: Collection[str]) -> None:
    if (wrong := table.filter(~pl.col(column).is_in(list(known)))).height:
        name = wrong[column][0]
        raise DataError(
            f"{path}:{wrong[LINE][0]}: the data set has no {column} {name!r}. "
            + suggest(name, known)
        )


def _with_shares(table: pl.DataFrame, path: Path) -> pl.DataFrame:
    """`observed` in whole percent. The file may give percent or fractions, and nothing for all."""
    observed = pl.col("observed")
    percent = (observed * pl.when(observed.max() <= 1).then(100).otherwise(1)).round(6)
    refuse_rows(
        table,
        path,
        ~percent.is_in([float(share) for share in SHARES]),
        "observed is {observed:g}. Give the percent of the video that was seen: 10, 20, ... 100.",
    )
    return table.with_columns(percent.cast(pl.Int64).fill_null(WHOLE))


def _refuse_broken(tubes: pl.DataFrame, path: Path) -> None:
    before = pl.when(pl.col("first").diff() == 0).then(pl.col("frame").shift())
    tubes, step = tubes.with_columns(before=before), pl.col("frame") - pl.col("before")
    refuse_rows(
        tubes,
        path,
        step == 0,
        "a tube of {label} in {video} has a second box on frame {frame}. "
        "Give each tube its own number in the column track.",
    )
    refuse_rows(
        tubes,
        path,
        step > 1,
        "a tube of {label} in {video} has a gap: frame {frame} follows frame {before}. "
        "Add the boxes between them, or give the later part its own track.",
    )


def _numbered(table: pl.DataFrame, truth: Truth) -> pl.DataFrame:
    """The scored videos' rows, with names turned into indices."""
    return table.filter(pl.col("video").is_in(truth.videos)).with_columns(
        pl.col(column).cast(pl.Enum(names)).to_physical().cast(pl.Int64)
        for column, names in (("video", truth.videos), ("label", [*truth.classes, PERSON]))
    )


def _tubes(rows: pl.DataFrame) -> TubeTable:
    score = pl.col("score")
    tubes = rows.group_by("first", maintain_order=True).agg(
        pl.col("video", "label", "frame").first(),
        stop=pl.col("frame").last() + 1,
        # Exact where the rows agree, so that tubes of equal score stay tied.
        score=score.first() + (score - score.first()).mean(),
    )
    videos, labels, starts, stops, scores = (
        tubes[name].to_numpy() for name in ("video", "label", "frame", "stop", "score")
    )
    pool = rows.select(CORNERS).to_numpy(order="c"), rows["frame_score"].to_numpy()
    return TubeTable(videos, labels, starts, stops, scores, origins(starts, stops), *pool)
