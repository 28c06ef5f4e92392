"""EPIC-KITCHENS-100, in the official tables or in those that RU-LSTM recast them as."""

from pathlib import Path

import polars as pl

from foreact.core.errors import DataError
from foreact.data.importers.labels import Labels
from foreact.data.limits import read_lines, table_in
from foreact.data.tables import SECONDS, Columns, read_headerless, read_table, refuse_rows

RATE = 30  # of RU-LSTM's frame numbers and features, whatever the videos' own
RECAST: Columns = {
    **dict.fromkeys(["id", "video"], pl.String),
    **dict.fromkeys(["first", "last", "verb", "noun", "action"], pl.Int64),
}
OFFICIAL: Columns = {
    **dict.fromkeys(["narration_id", "participant_id", "video_id"], pl.String),
    **dict.fromkeys(["start_timestamp", "stop_timestamp"], SECONDS),
    **dict.fromkeys(["verb_class", "noun_class"], pl.Int64),
}


def recognises(path: Path) -> bool:
    recast = table_in(path, "actions") and table_in(path, "training")
    return bool(recast or table_in(path, "EPIC_100_train") or table_in(path, "EPIC_100_validation"))


def read(path: Path, labels: Labels) -> None:
    for part, recast, official in (
        ("train", "training", "train"),
        ("val", "validation", "validation"),
    ):
        if file := table_in(path, f"EPIC_100_{official}"):
            table = _official(file, path)
        elif file := table_in(path, recast):
            table = _recast(file, path)
        else:
            continue
        scored = pl.lit(part == "val")
        table = table.with_columns(pl.col("tail", "unseen") & scored)
        table = labels.named(table, file, rate=RATE)
        for name in table["video"].unique():
            labels.assign("official", labels.videos[name], part)
        labels.add_segments(table, file)


def _recast(file: Path, folder: Path) -> pl.DataFrame:
    if (actions_path := table_in(folder, "actions")) is None:
        raise DataError(f"{folder}: has no actions.csv, which names the classes. Add it.")
    actions = read_table(actions_path, {"id": pl.Int64, "action": pl.String})
    names = dict(actions.select("id", "action").iter_rows())
    table = read_headerless(file, RECAST, required=len(RECAST))
    unknown = ~pl.col("action").is_in(list(names))
    refuse_rows(table, file, unknown, "action {action} is not in actions.csv. Copy both again.")
    action = pl.col("action").replace_strict(names, return_dtype=pl.String)
    words = action.str.splitn(" ", 2)
    return table.with_columns(
        start=pl.col("first") / RATE,
        end=pl.col("last") / RATE,
        action=action,
        verb=words.struct[0],
        noun=words.struct[1],
        tail=pl.col("id").is_in(_listed(folder, "validation_tail_actions_ids")),
        unseen=pl.col("id").is_in(_listed(folder, "validation_unseen_participants_ids")),
    )


def _official(file: Path, folder: Path) -> pl.DataFrame:
    table = read_table(file, OFFICIAL)
    words, rare = {}, pl.lit(False)
    for kind in ("verb", "noun"):
        if (classes := table_in(folder, f"EPIC_100_{kind}_classes")) is None:
            raise DataError(f"{folder}: has no EPIC_100_{kind}_classes.csv. Add it.")
        names = dict(
            read_table(classes, {"id": pl.Int64, "key": pl.String}).select("id", "key").iter_rows()
        )
        number = pl.col(f"{kind}_class")
        refuse_rows(
            table, file, ~number.is_in(list(names)), f"its {kind} is in no class. Correct it."
        )
        words[kind] = number.replace_strict(names, return_dtype=pl.String)
        rare |= number.cast(pl.String).is_in(_listed(folder, f"EPIC_100_tail_{kind}s"))
    unseen = _listed(folder, "EPIC_100_unseen_participant_ids_validation")
    return table.with_columns(
        **words,
        video="video_id",
        start="start_timestamp",
        end="stop_timestamp",
        action=words["verb"] + " " + words["noun"],
        tail=rare,
        unseen=pl.col("participant_id").is_in(unseen),
    )


def _listed(folder: Path, name: str) -> list[str]:
    return read_lines(file) if (file := table_in(folder, name)) else []
