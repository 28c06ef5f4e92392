"""A table of scores for each segment: what `evaluate` writes, and reads with `--predictions`."""

from pathlib import Path

import numpy as np
import polars as pl

from foreact.core.errors import DataError
from foreact.core.progress import log
from foreact.data.segments import GOALS
from foreact.data.steps import PARTS, numbered
from foreact.data.tables import LINE, SECONDS, Columns, read_table, refuse_rows, write_table
from foreact.evaluation.ranking import Ranking, Rankings

KINDS = ["action", *PARTS, *GOALS, "now"]
KEYS: Columns = {"video": pl.String, "start": SECONDS}
SAME_START_S = 0.0051  # a table may round a start to hundredths
WRITTEN = 20  # the best classes of each kind


def read_scores(path: Path, scored: pl.DataFrame, every: pl.DataFrame) -> dict[str, Ranking]:
    """Rankings for the `scored` segments. Each row must belong to one of `every` segment."""
    table = _rows_of_scores(path, every)
    starts = every.select("video", "start", onset="start").sort("start")
    table = table.sort("start").join_asof(
        starts,
        on="start",
        by="video",
        strategy="nearest",
        tolerance=SAME_START_S,
        check_sortedness=False,
    )
    refuse_rows(
        table.sort(LINE),
        path,
        pl.col("onset").is_null(),
        "no segment of {video} starts at {start:g} s. Give the start that segments.csv has.",
    )
    places = scored.select("video", onset="start").with_row_index("place")
    rankings = {}
    for kind in KINDS:
        rows = table.filter(pl.col(kind).is_not_null()).join(places, on=["video", "onset"])
        if len(rows):
            labels, classes = numbered(rows[kind], [])
            scores = np.full((len(scored), len(classes)), -np.inf)
            np.maximum.at(scores, (rows["place"].to_numpy(), labels), rows["score"].to_numpy())
            rankings[kind] = Ranking(classes, scores)
    if "action" not in rankings or not {*rankings["action"].classes} & {*every["action"]}:
        raise DataError(
            f"{path}: no row scores an action of segments.csv for the videos being scored. "
            "Spell the actions as there, and check --split and --part."
        )
    if strangers := sorted({*rankings["action"].classes} - {*every["action"]}):
        log.warning(
            "%s: segments.csv lacks %d of the scored actions, such as %r. Check their spelling.",
            *(path, len(strangers), strangers[0]),
        )
    return rankings


def write_scores(path: Path, scored: pl.DataFrame, rankings: Rankings) -> None:
    tables = []
    for kind, ranking in rankings.items():
        best = np.argsort(-ranking.scores, axis=1, kind="stable")[:, :WRITTEN]
        rows = scored.select(*KEYS)[np.repeat(np.arange(len(scored)), best.shape[1])]
        tables.append(
            rows.with_columns(
                pl.Series("score", np.take_along_axis(ranking.scores, best, 1).ravel()),
                pl.Series(kind, ranking.classes).gather(best.ravel()),
            )
        )
    write_table(path, pl.concat(tables, how="diagonal").filter(pl.col("score").is_finite()))


def _rows_of_scores(path: Path, every: pl.DataFrame) -> pl.DataFrame:
    """One row for each score, from a `score` column or from a column for each action."""
    kinds = dict.fromkeys(KINDS, pl.String)
    table = read_table(path, KEYS, {"score": pl.Float64, **kinds})
    if table["score"].is_not_null().any():
        unnamed = pl.all_horizontal(pl.col(KINDS).is_null())
        refuse_rows(table, path, unnamed, "the row names no class. Fill in its action.")
        refuse_rows(table, path, pl.col("score").is_null(), "score is empty. Fill it in.")
        return table
    actions = sorted({*every["action"]} & {*table.columns} - {*KEYS, *KINDS, LINE, "score"})
    if not actions:
        raise DataError(
            f"{path}:1: no scores. The header needs video,start,action,score, "
            "or video,start and a column for each action, spelt as in segments.csv."
        )
    table = read_table(path, KEYS, dict.fromkeys(actions, pl.Float64))
    table = table.unpivot(actions, index=[*KEYS, LINE], variable_name="action", value_name="score")
    others = (pl.lit(None, pl.String).alias(kind) for kind in KINDS[1:])
    return table.drop_nulls("score").with_columns(others)
