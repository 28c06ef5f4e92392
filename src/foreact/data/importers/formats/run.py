"""A folder that `foreact run` wrote: its CVAT and ELAN files, as they now stand."""

from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from foreact.core.errors import DataError
from foreact.data.folders import VideoFinder
from foreact.data.importers.documents import checked, read_json
from foreact.data.importers.formats import cvat, elan
from foreact.data.importers.labels import Labels
from foreact.data.importers.xml import pieces


class Source(BaseModel):
    source: str
    path: Path | None = None


def recognises(path: Path) -> bool:
    return (path / "run.json").is_file() and (path / "predictions.jsonl").is_file()


def read(path: Path, labels: Labels) -> None:
    boxes, bouts, record = path / "labels.cvat.xml", path / "labels.eaf", path / "run.json"
    run = checked(read_json(record), TypeAdapter(Source), record)
    if not boxes.is_file() and not bouts.is_file():
        raise DataError(
            f"{path}: this run has no {bouts.name}, as its source was live or it was killed. "
            "Run a video file, and import that run."
        )
    file = None if labels.options.videos else run.path
    if file and not file.exists() and file.parent.is_dir():  # its name on disk may not be UTF-8
        _, file = VideoFinder.beside(file.parent).find(file.name, record) or ("", None)
    video = labels.video(record, run.source, file=file)
    if boxes.is_file():
        cvat.read(boxes, labels, video)
    if bouts.is_file():
        tiers = (each.get("TIER_ID", "") for _, each in pieces(bouts, elan.ROOT, ()))
        has_steps = any(tier.partition("@")[0] == "step" for tier in tiers)
        elan.read(bouts, labels, video, ["step"] if has_steps else [])  # the boxes hold the actions
    labels.note("A run's labels are a model's. Train only on those that you have checked.")
