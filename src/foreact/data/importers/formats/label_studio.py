"""Label Studio's JSON export: video rectangles, timeline labels, and a choice for a whole clip."""

import re
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import polars as pl
from pydantic import BaseModel, Field, TypeAdapter

from foreact.core.errors import DataError
from foreact.core.tube import PERSON
from foreact.data.boxes import CORNERS
from foreact.data.importers.documents import Name, Number, checked, json_head, read_json
from foreact.data.importers.geometry import enclose_rotated, scaled
from foreact.data.importers.labels import Labels, action_or_person
from foreact.data.importers.video import Video
from foreact.data.limits import MAX_FRAMES, MAX_ROWS, check_limit
from foreact.video.files import VIDEO_SUFFIXES

FrameNumber = Annotated[float, Field(ge=0, le=MAX_FRAMES)]  # from 1, on the project's own clock


class Key(BaseModel):
    frame: FrameNumber
    time: Number | None = None
    x: Number  # percent of the picture, as are the next three
    y: Number
    width: Number
    height: Number
    rotation: Number = 0
    enabled: bool = True  # whether the box stays after this frame
    auto: bool = False


class Range(BaseModel):
    start: FrameNumber
    end: FrameNumber  # included


class Value(BaseModel):
    labels: list[Name] = []
    choices: list[Name] = []
    timelinelabels: list[Name] = []
    sequence: list[Key] = []
    ranges: list[Range] = []
    frames_count: FrameNumber | None = Field(None, alias="framesCount")
    duration: Number | None = None


class Region(BaseModel):
    id: str | int | None = None
    type: str
    value: Value = Field(default_factory=Value.model_construct)


class Annotation(BaseModel):
    result: list[Region] = []
    was_cancelled: bool = False
    ground_truth: bool = False
    updated_at: str | None = None


class Task(BaseModel):
    data: dict[str, Any]
    annotations: list[Annotation] = []
    predictions: list[Any] = []


def recognises(path: Path) -> bool:
    head = json_head(path)
    return '"annotations"' in head and ('"result"' in head or '"data"' in head)


def read(path: Path, labels: Labels) -> None:
    content = read_json(path)
    tasks = checked(
        content if isinstance(content, list) else [content], TypeAdapter(list[Task]), path
    )
    chosen = [(task, regions) for task in tasks if (regions := _opinion(task, labels)) is not None]
    project_rate = _rate([region for _, regions in chosen for region in regions])
    for task, regions in chosen:
        rate = _rate(regions) or project_rate or labels.options.fps
        given = _video_name(task, path)
        unprefixed = re.sub(r"(?<![^/=])[0-9a-f]{8}-(?=[^/]+$)", "", given)  # uploads gain a prefix
        video = labels.video(path, given, unprefixed, rate=rate)
        if video.missing:
            continue
        if rate is None and any(region.value.sequence or region.value.ranges for region in regions):
            raise DataError(
                f"{path}: does not say what frame rate its labels count in. Give the project's "
                "frameRate with --fps: 24 if it sets none, whatever the video's own rate."
            )
        _add_task(regions, video, rate or 1.0, labels, path)


def _opinion(task: Task, labels: Labels) -> list[Region] | None:
    """The annotation that is marked as the truth, or else the newest."""
    labels.drop("predictions, which are not labels", len(task.predictions))
    done = [annotation for annotation in task.annotations if not annotation.was_cancelled]
    if not done:
        labels.drop("tasks in which nothing is labelled")
        return None
    labels.drop("other opinions on a task (the ground truth or the newest is kept)", len(done) - 1)
    return max(reversed(done), key=lambda each: (each.ground_truth, each.updated_at or "")).result


def _video_name(task: Task, path: Path) -> str:
    texts = {key: text for key, text in task.data.items() if isinstance(text, str)}
    for text in texts.values():
        text = text.replace("/data/local-files/?d=", "/")
        if Path(text.partition("?")[0]).suffix.lower() in VIDEO_SUFFIXES:
            return f"file:{text}" if text.startswith("/") else text  # so that %20 is decoded
    if "video" in texts:
        return texts["video"]
    raise DataError(f"{path}: a task's data names no video. Export a project that labels videos.")


def _rate(regions: list[Region]) -> float | None:
    """The project's frame rate: exact from a hand-placed key, and nearly so from the length."""
    keys = [key for region in regions for key in region.value.sequence if not key.auto]
    clues = sorted(((key.frame, key.time) for key in keys if key.time and key.frame), reverse=True)
    clues += [
        (v.frames_count, v.duration) for r in regions if (v := r.value).frames_count and v.duration
    ]
    for frames, seconds in clues:
        rate = frames / seconds
        # A time may have been rounded to hundredths.
        return round(rate) if rate > 0.5 and abs(frames / round(rate) - seconds) < 0.006 else rate
    return None


def _add_task(regions: list[Region], video: Video, rate: float, labels: Labels, path: Path) -> None:
    names: dict[object, list[str]] = {}
    for region in regions:  # a choice or a label can be a result of its own, under its region's id
        names.setdefault(region.id or id(region), []).extend(
            region.value.labels + region.value.choices
        )
    drawn = {region.id for region in regions if region.id and region.value.sequence}
    boxes, segments = [], []
    for region in regions:
        value = region.value
        if value.sequence:
            actions = {action_or_person(name): None for name in names[region.id or id(region)]}
            track = _track(value, video, rate, path).with_columns(track=pl.lit(video.new_track()))
            for action in [name for name in actions if name != PERSON] or [PERSON]:
                boxes.append(track.with_columns(label=pl.lit(action)))
            check_limit(path, sum(map(len, boxes)), MAX_ROWS, "boxes")
        elif value.ranges and value.timelinelabels:
            segments += [
                (max(span.start - 1, 0) / rate, span.end / rate, action)
                for span in value.ranges
                for action in value.timelinelabels
            ]
        elif region.type == "choices" and not drawn:
            segments += [(0.0, video.needed_duration_s(), action) for action in value.choices]
        elif region.id not in drawn:
            labels.drop(f"results of the kind {region.type[:40]}")
    if boxes:
        width, height = video.needed_size()
        table = scaled(pl.concat(boxes), width / 100, height / 100)
        table = enclose_rotated(table, labels, about_corner=True)
        labels.add_boxes(table.with_columns(video=pl.lit(video.name)), path)
    if segments:
        table = pl.DataFrame(segments, ["start", "end", "action"], orient="row")
        labels.add_segments(table.with_columns(video=pl.lit(video.name)), path)


def _track(value: Value, video: Video, rate: float, path: Path) -> pl.DataFrame:
    """The box, in percent, on each of the video's own frames that shows it."""
    keys = [key for key in value.sequence if not key.auto] or value.sequence
    keys.sort(key=lambda key: key.frame)
    at = video.frame_at([max(key.frame - 1, 0) / rate for key in keys])
    if video.frames:
        last = video.frames - 1
        at[at == last + 1] = last  # older editors are one frame later
    else:
        last = int(video.frame_at(max((value.frames_count or 0) - 1, 0) / rate))
    ends = np.append(at[1:], max(last, at[-1]) + 1)
    ends = np.where([key.enabled for key in keys], ends, at + 1)
    check_limit(path, (ends - at).sum(), MAX_ROWS, "boxes")
    frames = np.unique(np.concatenate([at, *map(np.arange, at, ends, strict=True)]))
    values = np.array([(k.x, k.y, k.x + k.width, k.y + k.height, k.rotation) for k in keys])
    values[:, 4] = np.unwrap(values[:, 4], period=360)
    times_s, key_times_s = video.time_of(frames), video.time_of(at)
    columns = (np.interp(times_s, key_times_s, column) for column in values.T)
    table = dict(zip([*CORNERS, "rotation"], columns, strict=True))
    return pl.DataFrame({"frame": frames, **table, "interpolated": ~np.isin(frames, at)})
