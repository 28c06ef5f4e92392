"""JAAD: `annotations/` in CVAT's XML, and `split_ids/`."""

from pathlib import Path

import polars as pl

from foreact.core.tube import PERSON
from foreact.data.importers.archives import has_folder
from foreact.data.importers.cvat_xml import read_cvat_file
from foreact.data.importers.labels import Labels
from foreact.data.limits import read_lines
from foreact.data.splits import PARTS

RATE = 30
_ATTRIBUTES = ("id", "action", "cross")


def recognises(path: Path) -> bool:
    return (path / "split_ids").is_dir() and has_folder(path / "annotations")


def read(path: Path, labels: Labels) -> None:
    videos = {}
    for file_path in sorted(labels.unpacker.folder(path / "annotations").glob("[!.]*.xml")):
        file, name = read_cvat_file(file_path), file_path.stem
        task, clip = file.tasks[0], path / "JAAD_clips" / f"{name}.mp4"
        video = videos[name] = labels.video(
            path, name, file=clip, rate=RATE, size=task.size, frames=len(task.frames) or None
        )
        if video.missing:
            continue
        attributes = pl.DataFrame(
            [(label, *map(dict(pairs).get, _ATTRIBUTES)) for label, pairs in file.attributes],
            dict.fromkeys(["kind", "track", "action", "cross"], pl.String),
            orient="row",
        )
        boxes = file.shapes.hstack(attributes[file.shapes["attributes"]]).with_columns(
            video=pl.lit(video.name), label=pl.lit(PERSON), ignore=pl.col("kind") == "people"
        )
        labels.add_boxes(boxes, file_path)
        crossing = pl.col("cross") == "crossing"
        behaviour = boxes.drop_nulls(["action", "track"]).with_columns(
            action=pl.when(crossing).then(pl.lit("crossing")).otherwise("action"),
            goal=pl.when(crossing.any().over("track"))
            .then(pl.lit("cross"))
            .otherwise(pl.lit("not cross")),
        )
        labels.add_segments(video.segments(behaviour, ["track", "goal", "action"]), file_path)
    subsets = sorted((path / "split_ids").glob("*/"), key=lambda p: (p.name != "default", p.name))
    for subset in subsets:
        for part in (part for part in PARTS if (subset / f"{part}.txt").is_file()):
            for name in read_lines(subset / f"{part}.txt"):
                if name in videos:
                    labels.assign(subset.name, videos[name], part)
