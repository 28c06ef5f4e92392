"""Assembly101: fine actions, with the coarse step and the toy as goals; or coarse steps alone."""

from pathlib import Path

import polars as pl

from foreact.core.errors import DataError
from foreact.data.importers.archives import has_folder
from foreact.data.importers.feature_stores import stored_videos
from foreact.data.importers.labels import Labels
from foreact.data.limits import read_lines, table_in
from foreact.data.splits import PART_SPELLINGS
from foreact.data.tables import LINE, Columns, headers, read_headerless, read_table

RATE, POSE_RATE = 30, 60
FINE, COARSE = "fine-grained-annotations", "coarse-annotations"
NAMES: Columns = dict.fromkeys(["action_cls", "verb_cls", "noun_cls"], pl.String)
FRAMES: Columns = dict.fromkeys(["start_frame", "end_frame"], pl.Int64)
_STEP_COLUMNS: Columns = {**FRAMES, **dict.fromkeys(["action_cls", "recording", "mode"], pl.String)}
_TOY_COLUMNS = dict.fromkeys(["mode", "recording", "part", "shared", "toy_id", "toy"], pl.String)


def recognises(path: Path) -> bool:
    if path.is_dir():
        return (
            (path / FINE).is_dir() or (path / COARSE).is_dir() or has_folder(path / "coarse_labels")
        )
    return any({"video", "startframe", "actioncls"} <= keys for keys in headers(path))


def read(path: Path, labels: Labels) -> None:
    fine = path.absolute().parent if path.is_file() else path / FINE
    coarse = path if has_folder(path / "coarse_labels") else fine.parent / COARSE
    steps, toys = _coarse_steps(coarse, labels), _toys(coarse)
    stems = ("train", "validation", "test")
    files = [path] if path.is_file() else [f for stem in stems if (f := table_in(fine, stem))]
    # The published test table has no classes.
    files = [file for file in files if any("actioncls" in keys for keys in headers(file))]
    for file in files:
        part = PART_SPELLINGS.get(file.name.partition(".")[0])
        table = _fine_actions(file, steps, toys, labels).with_columns(part=pl.lit(part, pl.String))
        _add(table, fine, labels, file)
    if not files:
        if (actions_path := table_in(coarse, "actions")) is None:
            raise DataError(f"{path}: has no {FINE}/train.csv, nor {COARSE}/actions.csv. Add one.")
        actions = read_table(actions_path, NAMES).select(*NAMES)
        table = steps.join(actions, "action_cls", "left").join(toys, ["mode", "recording"], "left")
        table = table.with_columns(
            video="recording", goal=_toy_goal(), unseen=pl.col("shared") == "notshared"
        )
        _add(table, coarse, labels, coarse)


def _fine_actions(
    file: Path, steps: pl.DataFrame, toys: pl.DataFrame, labels: Labels
) -> pl.DataFrame:
    optional: Columns = {"toy_name": pl.String, "is_shared": pl.Boolean}
    table = read_table(file, {"video": pl.String, **FRAMES, **NAMES}, optional)
    # The tables for hand poses name no views. They last twice as many frames as the coarse steps.
    viewless = not table["video"].str.contains("/").any()
    if (rate := labels.options.fps or (POSE_RATE if viewless else RATE)) != RATE:
        labels.note(f"The fine actions were read at {rate:g} frames a second. --fps changes that.")
    table = table.with_columns(pl.col(*FRAMES) * RATE / rate)
    video = pl.col("video").str.strip_suffix(".mp4")
    middle = (pl.col("start_frame") + pl.col("end_frame")) / 2
    table = table.with_columns(video, recording=video.str.split("/").list.first(), middle=middle)
    steps = steps.select(
        "recording", "mode", begun=pl.col("start_frame") * 1.0, ended="end_frame", goal="action_cls"
    )
    table = table.sort("middle").join_asof(
        steps.sort("begun"),
        left_on="middle",
        right_on="begun",
        by="recording",
        check_sortedness=False,
    )
    # An action between two coarse steps has no goal, but is still part of its toy's assembly.
    spans = steps.group_by("recording", "mode").agg(until=pl.col("ended").max())
    table = table.join(spans, ["recording", "mode"], "left").join(
        toys, ["mode", "recording"], "left"
    )
    table = table.with_columns(pl.col("toy").fill_null(pl.col("toy_name").replace("-", None)))
    return table.with_columns(
        goal=pl.when(pl.col("middle") < pl.col("ended")).then("goal"),
        goal2=pl.when(pl.col("middle") < pl.col("until")).then(_toy_goal()),
        unseen=~pl.col("is_shared"),
    )


def _add(table: pl.DataFrame, folder: Path, labels: Labels, origin: Path) -> None:
    if labels.features and not table["video"].str.contains("/").any():
        stored = pl.DataFrame({"video": stored_videos(labels.features)}, {"video": pl.String})
        views = stored.with_columns(recording=pl.col("video").str.split("/").list.first())
        table = table.join(views, "recording", "left", suffix="_seen")
        table = table.with_columns(video=pl.coalesce("video_seen", "video"))
    tail = folder / "tail_actions.txt"
    scored = pl.col("part").ne_missing("train")
    table = table.with_columns(
        start=pl.col("start_frame") / RATE,
        end=pl.col("end_frame") / RATE,
        action="action_cls",
        verb="verb_cls",
        noun="noun_cls",
        view=pl.col("video").str.extract("/(.+)"),
        tail=pl.col("action_cls").is_in(read_lines(tail) if tail.is_file() else []) & scored,
        unseen=pl.col("unseen") & scored,
    )
    table = labels.named(table, origin, rate=RATE)
    for name, part in table.select("video", "part").drop_nulls().unique().iter_rows():
        labels.assign("official", labels.videos[name], part)
    labels.add_segments(table, origin)


def _toy_goal() -> pl.Expr:
    return pl.col("mode") + " " + pl.col("toy")


def _coarse_steps(folder: Path, labels: Labels) -> pl.DataFrame:
    tables = [pl.DataFrame(schema=_STEP_COLUMNS)]
    for file in sorted(labels.unpacker.folder(folder / "coarse_labels").glob("*assembly_*.txt")):
        mode, _, recording = file.stem.partition("_")
        table = read_headerless(file, {**FRAMES, "action_cls": pl.String}, required=3)
        tables.append(table.drop(LINE).with_columns(recording=pl.lit(recording), mode=pl.lit(mode)))
    if len(tables) == 1:
        labels.note(f"There is no {COARSE} folder beside the labels, so they have no goals.")
    return pl.concat(tables)


def _toys(folder: Path) -> pl.DataFrame:
    """Each coarse label file's part and toy. Some lists give only a toy's id, others its name."""
    rows = []
    for file in sorted((folder / "coarse_splits").glob("*_coarse_*.txt")):
        for line in read_lines(file):
            name, shared, toy_id, toy = [*filter(None, line.split("\t")), "-", "-", "-"][:4]
            mode, _, recording = name.removesuffix(".txt").partition("_")
            part = PART_SPELLINGS.get(file.name.partition("_")[0])
            rows.append((mode, recording, part, shared, toy_id, None if toy == "-" else toy))
    table = pl.DataFrame(rows, _TOY_COLUMNS, orient="row").unique(["mode", "recording"])
    return table.with_columns(pl.col("toy").fill_null(pl.col("toy").max().over("toy_id")))
