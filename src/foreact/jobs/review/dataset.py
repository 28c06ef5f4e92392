"""The data set of a review. Only what a person has judged is labelled in it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from foreact.core.tube import PERSON
from foreact.data.boxes import CORNERS
from foreact.data.importers.writer import link
from foreact.data.metadata import METADATA, DatasetMetadata, VideoMetadata, as_runs
from foreact.data.tables import write_table
from foreact.jobs.review.bouts import ReviewBout
from foreact.jobs.review.footage import SCENE, Footage
from foreact.video.writer import write_video

BOXES, SEGMENTS, _ = FILES = ("boxes.csv", "segments.csv", METADATA)


class VideoLabels(NamedTuple):
    boxes: list[pl.DataFrame]
    steps: list[tuple[str, float, float, str | None]]
    metadata: VideoMetadata


def labels_of(footage: Footage, bouts: Sequence[ReviewBout]) -> VideoLabels | None:
    """None where nothing is judged yet.

    A frame is labelled if anyone on it is judged. The others there are marked `ignore`, or they
    would teach that they do nothing, and `model_labelled`, since no one has checked their boxes.
    """
    labelled = np.zeros(footage.frames, bool)
    judged: dict[str, list[ReviewBout]] = {track: [] for track in footage.people}
    for bout in bouts:
        if bout.track != SCENE and bout.verdict != "open":
            judged[bout.track].append(bout)
            labelled[footage.people[bout.track].during(bout.start, bout.stop).frames] = True
    tables = []
    for track, (frames, boxes) in footage.people.items():
        kept = labelled[frames] & (boxes[:, 2:] > boxes[:, :2]).all(1)
        if not kept.any():
            continue
        labels, unjudged = np.full(len(frames), PERSON, object), np.ones(len(frames), bool)
        for bout in judged[track]:
            rows = slice(*frames.searchsorted([bout.start, bout.stop]))
            labels[rows] = bout.action if bout.verdict == "labelled" else PERSON
            unjudged[rows] = False
            kept[rows] &= bout.verdict != "nobody"
        columns = {
            "video": footage.name,
            "frame": frames[kept],
            **dict(zip(CORNERS, boxes[kept].T, strict=True)),
            "label": pl.Series(labels[kept].tolist(), dtype=pl.String),
            "track": track,
            "ignore": unjudged[kept],
            "model_labelled": unjudged[kept],
        }
        tables += [pl.DataFrame(columns)] if kept.any() else []
    steps = _steps(footage, bouts)
    if not (labelled.any() or steps):
        return None
    record = footage.record
    metadata = VideoMetadata(
        rate=record.rate if footage.path.is_dir() else None,
        size=record.size,
        labelled=as_runs(np.flatnonzero(labelled)),
    )
    return VideoLabels(tables, steps, metadata)


def write_tables(folder: Path, videos: Mapping[str, VideoLabels]) -> None:
    boxes = [table for labels in videos.values() for table in labels.boxes]
    if boxes:
        write_table(folder / BOXES, pl.concat(boxes).sort("video", "frame", maintain_order=True))
    if steps := [row for labels in videos.values() for row in labels.steps]:
        names = ["video", "start", "end", "action"]
        write_table(folder / SEGMENTS, pl.DataFrame(steps, names, orient="row"))
    # In a data set of steps alone, no labelled frames would mean no labelled time.
    unsaid = {} if boxes else {"labelled": None}
    facts = {name: labels.metadata.model_copy(update=unsaid) for name, labels in videos.items()}
    DatasetMetadata(source="review", videos=facts).save(folder)


def add_video(folder: Path, footage: Footage) -> None:
    """A link to it. The boxes of a run with `--rotate` lie on turned pictures, which are saved."""
    source, turned = footage.path, footage.record.rotate
    suffix = ".mp4" if turned else "" if source.is_dir() else source.suffix
    target = folder / "videos" / f"{footage.name}{suffix}"
    if target.exists():
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)  # a link that leads nowhere
    if turned:
        write_video(target, footage.images(0, footage.frames), footage.rate)
    else:
        link(source, target)


def _steps(
    footage: Footage, bouts: Sequence[ReviewBout]
) -> list[tuple[str, float, float, str | None]]:
    """All or none: training takes the time between steps for a pause."""
    steps = sorted((bout for bout in bouts if bout.track == SCENE), key=lambda bout: bout.start)
    if any(step.verdict == "open" for step in steps):
        return []
    times_s = footage.times_s.round(3)
    return [
        (footage.name, float(times_s[step.start]), float(times_s[step.stop]), step.action)
        for step in steps
        if step.verdict == "labelled"
    ]
