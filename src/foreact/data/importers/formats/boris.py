"""BORIS's exports: aggregated, with one event a row, and tabular, with one edge a row."""

import itertools
import math
import re
from pathlib import Path
from typing import Any

import polars as pl

from foreact.core.errors import DataError
from foreact.data.importers.labels import Labels
from foreact.data.importers.video import Video
from foreact.data.tables import (
    LINE,
    SECONDS,
    Columns,
    column_key,
    headers,
    is_number,
    read_table,
    refuse_rows,
    top_rows,
)

OPTIONAL: Columns = {
    **dict.fromkeys(["observation id", "subject", "source", "media", "durations"], pl.String),
    "offset": SECONDS,
}
ALIASES = {
    "behavior": ["behavior", "behaviour"],
    "edge": ["status", "behavior type", "behaviour type"],
    "media": ["media file name", "media file", "media file path"],
    "durations": ["media duration"],
    "offset": ["time offset"],
}
CALENDAR_S = 1e8  # no video lasts this long, so a later time is a date

Event = dict[str, Any]


def recognises(path: Path) -> bool:
    marks = {"observationid", "behaviortype", "behavioralcategory", "status", "mediafilepath"}
    return any(
        "behavior" in keys and keys & marks and keys & {"time", "stop"} for keys in headers(path)
    )


def read(path: Path, labels: Labels) -> None:
    if any({"behavior", "start", "stop"} <= keys for keys in headers(path)):
        required: Columns = {"behavior": pl.String, "start": SECONDS, "stop": SECONDS}
        table = read_table(path, required, OPTIONAL, ALIASES)
    else:
        required = {"behavior": pl.String, "time": SECONDS, "edge": pl.String}
        table = _paired(read_table(path, required, OPTIONAL, ALIASES), labels, path)
    preamble = _preamble(path)
    table = table.with_columns(pl.col("subject").replace("No focal subject", None)).sort("start")
    for rows in table.sort("observation id", maintain_order=True).partition_by("observation id"):
        events = rows.rows(named=True)
        playlist = _playlist(events, preamble, labels, path)
        stated = events[0]["offset"] or _seconds(preamble.get("timeoffset", [""])[0]) or 0.0
        offset_s = stated if labels.options.offset is None else labels.options.offset
        if events[0]["start"] - offset_s > CALENDAR_S:
            raise DataError(
                f"{path}:{events[0][LINE]}: {events[0]['start']:.0f} is a date, not a time in the "
                "video. Give the date of its first frame, in the same form, with --offset."
            )
        _close_gaps(events)
        pieces = [piece for event in events for piece in _pieces(event, playlist, offset_s)]
        name = events[0]["observation id"] or preamble.get("observationid", [path.stem])[0]
        found = pl.DataFrame(pieces, infer_schema_length=None)
        for segments in found.partition_by("video") if pieces else ():
            _add_observation(name, segments, labels, path)


def _add_observation(name: str, segments: pl.DataFrame, labels: Labels, path: Path) -> None:
    """Two coders of one stretch are two opinions, and adding them up would count it twice."""
    video = labels.videos[segments["video"][0]]
    spans = segments.group_by(pl.col("track").cast(pl.String).fill_null(""), "action").agg(
        pl.col("start").min(), pl.col("end").max()
    )
    overlap = (pl.col("start") <= pl.col("end_right")) & (pl.col("start_right") <= pl.col("end"))
    for other, earlier in video.observations.items():
        if other == name:
            continue
        both = f"The observations {other!r} and {name!r} both label {video.name}"
        if spans.join(earlier, ["track", "action"]).filter(overlap).height:
            labels.note(f"{both}. The first was kept; to use the second, export it alone.")
            labels.drop("events of a second observation of the same scene", len(segments))
            return
        labels.note(f"{both}, but other subjects, behaviours or times, so they were joined.")
    video.observations[name] = spans
    labels.add_segments(segments, path, "Check the observation's time offset and its media files.")


def _paired(table: pl.DataFrame, labels: Labels, path: Path) -> pl.DataFrame:
    """Each START with the next STOP of the same subject, behaviour and modifiers."""
    table = table.with_columns(pl.col("edge").str.to_uppercase())
    unknown = ~pl.col("edge").is_in(["START", "STOP", "POINT"])
    refuse_rows(table, path, unknown, "{edge!r} is not START, STOP or POINT. Export it again.")
    modifiers = [name for name in table.columns if column_key(name).startswith("modifier")]
    same = ["observation id", "subject", "behavior", *modifiers]
    table = table.sort("time", maintain_order=True)
    edges = table.filter(pl.col("edge") != "POINT")
    closed = (pl.col("edge") == "START") & (pl.col("edge").shift(-1).over(same) == "STOP")
    states = edges.with_columns(stop=pl.col("time").shift(-1).over(same)).filter(closed)
    labels.drop("STARTs and STOPs that have no partner", len(edges) - 2 * len(states))
    points = table.filter(edge="POINT").with_columns(stop="time")
    return pl.concat([states, points]).with_columns(start="time")


def _preamble(path: Path) -> dict[str, list[str]]:
    """What an older export says above its header: the offset and the first player's files."""
    said: dict[str, list[str]] = {}
    for row in top_rows(path):
        cells = [cell.strip() for cell in row.cells if cell.strip()]
        if len(cells) == 2:
            said.setdefault(column_key(cells[0]), []).append(cells[1])
    return said


def _playlist(
    events: list[Event], preamble: dict[str, list[str]], labels: Labels, path: Path
) -> list[tuple[Video, float]]:
    """The first player's videos in order, each with its length; that of the last is endless."""
    first, *others = (events[0]["source"] or "").split("|")
    if others:
        labels.note("BORIS showed several players at once. The labels went to the first one's.")
    names = [name for name in re.sub(r"(?i)^player #\d+:", "", first).split(";") if name.strip()]
    seen = (name for event in events for name in (event["media"] or "").split(";"))
    names = (
        names or preamble.get("player#1") or [n for n in dict.fromkeys(seen) if n not in ("", "NA")]
    )
    videos = [labels.video(path, name) for name in names]
    videos = videos or [labels.video(path, events[0]["observation id"] or path.stem, guessed=True)]
    stated = list(map(_seconds, (events[0]["durations"] or "").split("|")[0].split(";")))
    playlist = []
    for place, video in enumerate(videos[:-1]):
        length_s = (stated[place] if len(stated) == len(videos) else None) or video.duration_s
        if length_s is None:
            raise DataError(
                f"{path}: its times run on across several files, and the length of {video.name} "
                "is not stated. Give the videos' folder with --videos."
            )
        playlist.append((video, length_s))
    return [*playlist, (videos[-1], math.inf)]


def _close_gaps(events: list[Event]) -> None:
    """BORIS ends an exclusive state a millisecond before the next begins."""
    starts = {(event["subject"], round(event["start"] * 1000)) for event in events}
    for event in events:
        next_ms = round(event["stop"] * 1000) + 1
        if event["stop"] > event["start"] and (event["subject"], next_ms) in starts:
            event["stop"] = next_ms / 1000


def _pieces(event: Event, playlist: list[tuple[Video, float]], offset_s: float) -> list[Event]:
    """The event's part in each video that it touches, on that video's clock."""
    pieces = []
    begins_s = itertools.accumulate((length_s for _, length_s in playlist), initial=offset_s)
    for place, ((video, length_s), begin_s) in enumerate(zip(playlist, begins_s, strict=False)):
        start, end = round(event["start"] - begin_s, 6), round(event["stop"] - begin_s, 6)
        if start < length_s and (not place or start >= 0 or end > 0) and not video.missing:
            pieces.append(
                {"video": video.name, "action": event["behavior"], "track": event["subject"]}
                | {"start": max(start, 0.0) if place else start, "end": min(end, length_s)}
                | {LINE: event[LINE]}
            )
    return pieces


def _seconds(text: str) -> float | None:
    return float(text.replace(",", ".")) if is_number(text) else None
