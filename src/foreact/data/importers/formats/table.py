"""A plain table of boxes, segments or whole clips, in CSV, TSV or a workbook, as people type it."""

from pathlib import Path

import polars as pl

from foreact.core.errors import DataError
from foreact.core.tube import PERSON
from foreact.data.boxes import CORNERS, FLAGS, are_shares, check_boxes, is_sparse
from foreact.data.cells import SECONDS_OR_TIMECODE, TIMECODE, timecode_column
from foreact.data.importers.geometry import fit_to_video, scaled
from foreact.data.importers.labels import SEGMENT_COLUMNS, Labels
from foreact.data.importers.video import Video
from foreact.data.splits import PART_SPELLINGS, PARTS, read_splits
from foreact.data.tables import Columns, column_key, headers, read_table, refuse_rows

_CLASS = ["action", "label", "class", "activity", "behaviour", "behavior", "step", "category"]
_OTHER_NAMES = {
    "video": ["video name", "video id", "video file", "file", "file name", "clip", "path"],
    "frame": ["frame number", "frame index", "frame id"],
    "time": ["timestamp", "time s", "second", "seconds"],
    "start": ["start time", "start s", "start sec", "begin", "begin time", "onset", "from"],
    "end": ["end time", "end s", "end sec", "stop", "stop time", "offset", "to"],
    "start_frame": ["first frame", "start frames", "frame start", "begin frame"],
    "end_frame": ["last frame", "stop frame", "end frames", "frame end"],
    "x1": ["xmin", "xtl", "left", "x"],
    "y1": ["ymin", "ytl", "top", "y"],
    "x2": ["xmax", "xbr", "right"],
    "y2": ["ymax", "ybr", "bottom"],
    "width": ["w"],
    "height": ["h"],
    "label": _CLASS,
    "action": _CLASS,
    "track": ["track id", "person id", "person", "actor", "subject", "tube"],
    "goal": ["goal1"],
    "split": ["subset", "set"],
}
ALIASES = {name: [name, *others] for name, others in _OTHER_NAMES.items()}
_COMMON: Columns = dict.fromkeys(["video", "track", "split"], pl.String)
_FIRST_FRAME = "If the table counts frames from 1, add --first-frame 1."


def recognises(path: Path) -> bool:
    return _is_splits(path) or any(
        _has(keys, "x1", "y1")
        or _has(keys, "start")
        or _has(keys, "start_frame")
        or _of_clips(keys)
        for keys in headers(path)
        if _has(keys, "action") or _has(keys, "video") or _has(keys, "frame") or _has(keys, "end")
    )


def read(path: Path, labels: Labels) -> None:
    known = [*ALIASES, "duration"]
    keys = max(
        headers(path), key=lambda keys: sum(_has(keys, name) for name in known), default=set()
    )
    if _is_splits(path):
        for scheme, split in read_splits(path).items():
            for part in PARTS:
                for name in getattr(split, part):
                    labels.assign(scheme, labels.video(path, name), part)
    elif _has(keys, "x1"):
        _read_boxes(path, keys, labels)
    elif _of_clips(keys):
        _read_clips(path, labels)
    else:
        _read_segments(path, keys, labels)


def _read_boxes(path: Path, keys: set[str], labels: Labels) -> None:
    timed = _has(keys, "time") and not _has(keys, "frame")
    sized = _has(keys, "width", "height") and not _has(keys, "x2")
    shape = ["x1", "y1", "width", "height"] if sized else CORNERS
    required: Columns = {"time": SECONDS_OR_TIMECODE} if timed else {"frame": pl.Int64}
    optional = {**dict.fromkeys(shape, pl.Float64), **dict.fromkeys(FLAGS, pl.Boolean)}
    if missing := [name for name in shape if not _has(keys, name)]:
        raise DataError(f"{path}: no column {missing[0]!r}. A box needs x1,y1,x2,y2.")
    table = _read(path, required, {**optional, "label": pl.String}, "label", labels)
    # A row with a frame and no box says that the frame was looked at, and is empty.
    filled = pl.sum_horizontal(pl.col(shape).is_not_null())
    refuse_rows(table, path, filled % 4 != 0, "a corner of the box is empty. Fill it in.")
    if sized:
        table = table.with_columns(
            x2=pl.col("x1") + pl.col("width"), y2=pl.col("y1") + pl.col("height")
        )
    if in_shares := are_shares(table, path):
        labels.note("Corners were read as shares of the picture.")
    parts = []
    for video, rows in _by_video(table, labels):
        if timed:
            rows = rows.with_columns(frame=video.frame_at(_clock(rows["time"], labels)))
        else:
            rows = rows.with_columns(pl.col("frame") - labels.options.first_frame)
            if rate := _counting_rate(video, labels):
                shown = video.frame_at(rows["frame"].to_numpy() / rate)
                rows = rows.with_columns(counted="frame", frame=shown)
                later = pl.col("counted") > pl.col("counted").min().over("frame")
                rows = labels.without(rows, later, "rows between the video's frames").drop(
                    "counted"
                )
        _mark_sparse(video, rows["frame"], labels)
        if in_shares:
            parts.append(scaled(rows, *video.needed_size()))
        else:
            parts.append(fit_to_video(rows, labels.options.size, video, labels, path))
    if parts:
        table = pl.concat(parts).drop_nulls("x1").with_columns(pl.col("label").fill_null(PERSON))
        labels.add_boxes(check_boxes(table, path), path, "" if timed else _FIRST_FRAME)


def _read_segments(path: Path, keys: set[str], labels: Labels) -> None:
    in_frames = _has(keys, "start_frame") and not _has(keys, "start")
    until = "duration" if _has(keys, "duration") and not _has(keys, "end") else "end"
    times: Columns = dict.fromkeys(["start", until], SECONDS_OR_TIMECODE)
    times = {"start_frame": pl.Int64, "end_frame": pl.Int64} if in_frames else times
    optional = {name: kind for name, kind in SEGMENT_COLUMNS.items() if kind != pl.Float64}
    table = _read(path, {**times, "action": pl.String}, optional, "action", labels)
    if in_frames:
        labels.note("Each segment was taken to include its end frame.")
        parts = [table.clear().with_columns(start=0.0, end=0.0)]
        for video, rows in _by_video(table, labels):
            frames = rows.select(*times).to_numpy() - labels.options.first_frame + [0, 1]
            rate = _counting_rate(video, labels)
            times_s = frames / rate if rate else video.time_of(frames)
            parts.append(rows.with_columns(start=times_s[:, 0], end=times_s[:, 1]))
        table = pl.concat(parts)
    else:
        end = table["end"] if until == "end" else table["start"] + table["duration"]
        table = table.with_columns(start=_clock(table["start"], labels), end=_clock(end, labels))
    remedy = "Give seconds in the columns start and end, or frames in start_frame and end_frame."
    labels.add_segments(table, path, remedy)


def _read_clips(path: Path, labels: Labels) -> None:
    table = _read(path, {"action": pl.String}, {"action": pl.String}, "action", labels)
    lengths_s = [labels.videos[name].needed_duration_s() for name in table["video"]]
    labels.add_segments(table.with_columns(start=0.0, end=pl.Series(lengths_s)), path)


def _read(
    path: Path, required: Columns, optional: Columns, action: str, labels: Labels
) -> pl.DataFrame:
    """The table with its videos looked up, and their parts noted."""
    options = labels.options
    asked = {action: options.action[:1], "goal": [options.goal] if options.goal else []}
    asked = {name: columns for name, columns in asked.items() if columns and name in optional}
    required = {**required, **dict.fromkeys(asked, pl.String)}
    table = read_table(path, required, {**_COMMON, **optional}, {**ALIASES, **asked})
    used = {*_COMMON, *required, *optional}
    if unused := [name for name in table.columns if name not in used and name[:2] != "__"]:
        labels.note(f"Columns not used: {', '.join(unused[:20])}.")
    if table["video"].null_count() == table.height:
        video = labels.video(path, path.stem, guessed=True)
        table = table.with_columns(video=pl.lit(video.name)).filter(pl.lit(not video.missing))
    else:
        refuse_rows(table, path, pl.col("video").is_null(), "video is empty. Fill it in.")
        table = labels.named(table, path)
    table = table.with_columns(pl.col("split").str.to_lowercase().replace(PART_SPELLINGS))
    unknown = ~pl.col("split").is_in(PARTS)
    refuse_rows(table, path, unknown, "{split!r} is not a part. Write train, val or test.")
    for name, part in table.select("video", "split").drop_nulls().unique().iter_rows():
        labels.assign("split", labels.videos[name], part)
    for name in (name for name, kind in required.items() if kind is SECONDS_OR_TIMECODE):
        table = _with_timecodes(table, name, labels, path)
    return table


def _with_timecodes(table: pl.DataFrame, name: str, labels: Labels, path: Path) -> pl.DataFrame:
    """`table` with the SMPTE timecodes of the column `name` as seconds."""
    code = pl.col(timecode_column(name))
    videos = [labels.videos[each] for each in table.filter(code.is_not_null())["video"].unique()]
    if not videos:
        return table
    rates = {video.name: _counting_rate(video, labels) or video.needed_rate() for video in videos}
    rate = pl.col("video").replace_strict(rates, default=None, return_dtype=pl.Float64)
    parts, per_second = code.str.extract_groups(TIMECODE).struct, rate.round()
    hours, minutes, seconds, frames = (parts.field(each).cast(pl.Int64) for each in "hmsf")
    refuse_rows(
        table.with_columns(code=code, rate=rate),
        path,
        frames >= per_second,
        "{code} is no timecode at {rate:g} frames a second. Give the rate it counts in with --fps.",
    )
    # A semicolon marks drop-frame code, which skips numbers in nine minutes out of ten.
    skipped = ((parts.field("mark") == ";") & (rate != per_second)) * (per_second / 15).round()

    def count(whole_s: pl.Expr) -> pl.Expr:
        return whole_s * per_second - skipped * (whole_s // 60 - whole_s // 600)

    offset_s = 0.0 if name == "duration" else labels.options.offset or 0.0  # on the code's clock
    counted = count(hours * 3600 + minutes * 60 + seconds) + frames - count(pl.lit(offset_s))
    return table.with_columns(pl.coalesce(counted / rate + offset_s, name).alias(name))


def _counting_rate(video: Video, labels: Labels) -> float | None:
    """--fps, if the table counts other frames than the video's."""
    if rate := labels.options.fps and video.other_rate:
        labels.note(f"Frames were counted at --fps {rate:g}, which is not the video's own rate.")
    return rate


def _mark_sparse(video: Video, frames: pl.Series, labels: Labels) -> None:
    distinct = frames.unique().sort().to_numpy()
    if is_sparse(distinct):
        video.mark_labelled(distinct[distinct >= 0])
        labels.note("Where rows skip most frames, the frames between count as not labelled.")
    else:
        video.mark_labelled(None)


def _by_video(table: pl.DataFrame, labels: Labels) -> list[tuple[Video, pl.DataFrame]]:
    parts = table.partition_by("video", as_dict=True)
    return [(labels.videos[name], rows) for (name,), rows in parts.items()]


def _clock(times_s: pl.Series, labels: Labels) -> pl.Series:
    return times_s - (labels.options.offset or 0)


def _has(keys: set[str], *names: str) -> bool:
    return all(keys & set(map(column_key, ALIASES.get(name, [name]))) for name in names)


def _of_clips(keys: set[str]) -> bool:
    """With any further column, such as times under a name that is not known, it is not sure."""
    return _has(keys, "video", "action") and len(keys - {""}) == 2 + _has(keys, "split")


def _is_splits(path: Path) -> bool:
    return path.name.lower() == "splits.csv" and path.is_file()
