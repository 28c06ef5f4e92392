"""CVAT for video and CVAT for images 1.1: the export of a task, a job or a project."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl

from foreact.core.arrays import Bools, Ints
from foreact.core.errors import DataError, suggest
from foreact.core.tube import PERSON
from foreact.data.boxes import is_sparse
from foreact.data.importers.cvat_xml import ROOT, CvatFile, LabelAttributes, Task, read_cvat_file
from foreact.data.importers.geometry import enclose_rotated, fit_to_video
from foreact.data.importers.labels import Labels, action_or_person
from foreact.data.importers.video import Video
from foreact.data.importers.xml import root_tag
from foreact.data.splits import PART_SPELLINGS
from foreact.data.tables import Columns, column_key

_ACTION_NAMES = {"action", "actions", "activity", "behavior", "behaviour"}
_ABOUT_THE_BOX = {
    *("track", "trackid", "id", "modellabelled", "ignore", "ignored", "score", "confidence"),
    *("occluded", "occlusion", "truncated", "difficult", "visibility", "keyframe", "outside"),
}
_ACTION_COLUMNS: Columns = {
    "attributes": pl.Int64,
    **dict.fromkeys(["label", "track"], pl.String),
    **dict.fromkeys(["ignore", "model_labelled"], pl.Boolean),
}


def recognises(path: Path) -> bool:
    return root_tag(path) == ROOT


def read(path: Path, labels: Labels, known: Video | None = None) -> None:
    """`known` is the video, for a caller that has it."""
    file = read_cvat_file(path)
    for kind, count in file.other_shapes.items():
        labels.drop(f"shapes that are a {kind}, not a box", count)
    if file.shapes.is_empty():
        labels.drop("CVAT files with no boxes")
        labels.note('"CVAT for video" leaves tags out. To keep them, export "CVAT for images".')
        return
    shapes = _with_actions(file, labels, path)
    by_task = shapes.partition_by("task", as_dict=True)
    for place, task in enumerate(file.tasks):
        if (place,) not in by_task:
            labels.drop("tasks in which nothing is labelled")
        elif _is_photographs(file, by_task[place,]):
            for (owner,), rows in by_task[place,].partition_by("owner", as_dict=True).items():
                image = file.owners[owner]
                video = labels.video(path, image.image or "", size=image.size)
                _add(rows.with_columns(frame=0), file, video, task, labels, path)
        else:
            video = known or _video_of(file, task, labels, path)
            _mark_labelled(file, place, video, labels)
            _add(by_task[place,], file, video, task, labels, path)


def _is_photographs(file: CvatFile, rows: pl.DataFrame) -> bool:
    image = file.owners[rows["owner"][0]].image
    return image is not None and not re.fullmatch(r"(.*/)?frame_\d+(\.\w+)?", image)


def _video_of(file: CvatFile, task: Task, labels: Labels, path: Path) -> Video:
    own_name = path.parent.name if path.stem == ROOT and path.parent.name else path.stem
    names = [*task.names, *task.names[:1]] or [own_name]  # the last one names a video not found
    guessed = not task.has_source and len(file.tasks) == 1
    return labels.video(path, *names, guessed=guessed, size=task.size)


def _mark_labelled(file: CvatFile, place: int, video: Video, labels: Labels) -> None:
    task = file.tasks[place]
    if video.missing:
        return
    from_start = bool(task.names and task.frames) and task.frames == range(task.frames.stop)
    if from_start:
        video.stated = video.stated.model_copy(update={"frames": len(task.frames)})
    if not task.frames:
        video.mark_labelled(None)
        return
    frames = np.arange(task.frames.start, task.frames.stop, task.frames.step)
    shown = frames[_were_shown(frames, file, place)]
    labels.drop("frames that were deleted or not labelled in CVAT", len(frames) - len(shown))
    whole = from_start and video.path is None and len(shown) == len(frames)
    video.mark_labelled(None if whole else shown)


def _were_shown(frames: Ints, file: CvatFile, place: int) -> Bools:
    """An export lists neither deleted frames nor a ground-truth job's, but it leaves traces."""
    task, boxes = file.tasks[place], file.shapes.filter(task=place)
    if place in file.listed:  # "CVAT for images" lists the empty frames too
        return np.isin(frames + task.shift, file.listed[place])
    drawn = np.isin(frames, boxes["frame"].to_numpy())
    if drawn.sum() > 1 and is_sparse(np.flatnonzero(drawn)):
        return drawn
    # CVAT writes a track's box on every frame until it is outside, so a hole is a hidden frame.
    rows = pl.concat([boxes, file.exits.filter(task=place)]).sort("owner", "frame")
    runs_on = pl.col("interpolated") | (file.by_cvat & (pl.len().over("owner") > 1))
    following = pl.col("frame").shift(-1).over("owner")
    rows = rows.with_columns(until=following.fill_null(pl.when(runs_on).then(task.frames.stop)))
    holes = rows.drop_nulls(["attributes", "until"])
    begun, ended = (holes[name].sort().to_numpy() for name in ("frame", "until"))
    in_hole = np.searchsorted(begun, frames, "left") > np.searchsorted(ended, frames, "right")
    return np.asarray(drawn | ~in_hole)


def _add(
    rows: pl.DataFrame, file: CvatFile, video: Video, task: Task, labels: Labels, path: Path
) -> None:
    if video.missing:
        return
    if part := PART_SPELLINGS.get(task.subset.casefold()):
        labels.assign("subset", video, part)
    if (tags := rows.filter("tag").rename({"label": "action"})).height:
        labels.add_segments(video.segments(tags, ["action"], task.frames.step), path)
    boxes = _with_tracks(rows.filter(~pl.col("tag")), file, task, video, labels)
    boxes = boxes.with_columns(video=pl.lit(video.name))
    size = file.owners[rows["owner"][0]].size or task.size
    labels.add_boxes(fit_to_video(enclose_rotated(boxes, labels), size, video, labels, path), path)


def _with_tracks(
    boxes: pl.DataFrame, file: CvatFile, task: Task, video: Video, labels: Labels
) -> pl.DataFrame:
    """Each <track> is one person. CVAT's ids only count an export's tracks, and are not kept."""
    carried = boxes["track"].cast(pl.Int32, strict=False).drop_nulls().to_numpy()
    video.last_track = max(video.last_track, int(carried.max(initial=0)))
    if boxes.is_empty() or file.owners[boxes["owner"][0]].image is not None:
        return boxes
    tracks = boxes.group_by("owner", "track", maintain_order=True).agg(pl.col("frame").min())
    # A Split copies the attribute to both halves. So does the border between two jobs.
    split = (pl.col("frame").rank("ordinal").over("track") > 1) & pl.col("track").is_not_null()
    tracks = tracks.with_columns(split=split & ~pl.col("frame").is_in(list(task.job_starts)))
    if tracks["split"].any():
        labels.note(
            "Tracks that share a `track` attribute, as after a Split, are different people."
        )
    names = [
        video.new_track() if is_split or name is None else name
        for name, is_split in tracks.select("track", "split").iter_rows()
    ]
    tracks = tracks.select("owner", "track", person=pl.Series(names))
    boxes = boxes.join(tracks, ["owner", "track"], nulls_equal=True, maintain_order="left")
    return boxes.with_columns(track="person")


def _with_actions(file: CvatFile, labels: Labels, path: Path) -> pl.DataFrame:
    """The shapes with a row for each of their actions, and the flags that attributes hold."""
    tags = set(file.shapes.filter("tag")["attributes"])
    attributes = [entry for place, entry in enumerate(file.attributes) if place not in tags]
    chosen, rows = _action_attributes(attributes, labels, path), []
    for place, (label, pairs) in enumerate(file.attributes):
        values = {column_key(name): value for name, value in pairs}
        said = [(name, value) for name, value in pairs if name in chosen]
        actions = [
            name if _is_true(value) else value
            for name, value in said
            if value.casefold() != "false"
        ]
        if not said:
            is_thing = chosen and place not in tags and action_or_person(label) != PERSON
            actions = [] if is_thing else [label]
        named = {action_or_person(action): None for action in actions}
        named = {name: None for name in named if name != PERSON} or {PERSON: None}
        ignore = _is_true(values.get("ignore") or values.get("ignored"))
        flags = values.get("track") or None, ignore, _is_true(values.get("modellabelled"))
        rows += [(place, name, *flags) for name in (named if said or actions else ())]
    table = pl.DataFrame(rows, _ACTION_COLUMNS, orient="row")
    things = ~pl.col("attributes").is_in(table["attributes"].implode())
    shapes = labels.without(file.shapes, things, "boxes of things that have no action attribute")
    return shapes.join(table, "attributes", maintain_order="left")


def _action_attributes(attributes: list[LabelAttributes], labels: Labels, path: Path) -> set[str]:
    """The attributes that hold the action; none if the label does."""
    values: dict[str, set[str]] = defaultdict(set)
    for _, pairs in attributes:
        for name, value in pairs:
            values[name].add(value.casefold())
    if asked := set(labels.options.action):
        if unknown := sorted(asked - {"label", *values}):
            choices = suggest(unknown[0], ["label", *values])
            raise DataError(f"{path}: no box has the attribute {unknown[0]!r}. {choices}")
        return asked & set(values)
    others = [name for name in values if column_key(name) not in _ABOUT_THE_BOX]
    ticks = [name for name in others if values[name] <= {"true", "false"}]
    kinds = {action_or_person(label) for label, _ in attributes}
    if named := [name for name in others if column_key(name) in _ACTION_NAMES]:
        chosen = named
    elif (
        ticks and len(ticks) == len(others) and (kinds == {PERSON} or len(kinds) < 2 <= len(ticks))
    ):
        chosen = ticks
    elif others and (ticks or len(kinds) == 1):
        raise DataError(
            f"{path}: the action could be the label or the attribute {' or '.join(others[:9])}. "
            "Say which with --action NAME, once for each attribute, or with --action label."
        )
    else:
        chosen = []
    if chosen:
        labels.note(f"Actions were taken from these attributes: {', '.join(chosen[:20])}.")
    if unused := [name for name in others if name not in chosen]:
        labels.note(f"Attributes not used: {', '.join(unused[:20])}. --action NAME chooses others.")
    return set(chosen)


def _is_true(value: str | None) -> bool:
    return value is not None and value.casefold() == "true"
