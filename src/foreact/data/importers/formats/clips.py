"""A folder of clips for each class, perhaps under train, val and test. There are no boxes."""

from pathlib import Path

import polars as pl

from foreact.core.errors import DataError, VideoError
from foreact.data.csv_text import tidy_name
from foreact.data.folders import names_under
from foreact.data.importers.labels import Labels
from foreact.data.splits import PART_SPELLINGS
from foreact.video.files import VIDEO_SUFFIXES


def recognises(path: Path) -> bool:
    return len({action for _, action, _, _ in _clips(path)}) > 1


def read(path: Path, labels: Labels) -> None:
    rows = []
    for part, action, name, file in _clips(path):
        video = labels.video(path, name, file=file)
        try:
            rows.append((video.name, 0.0, video.duration_s, action))
        except VideoError as error:
            if not labels.options.skip_missing:
                raise VideoError(f"{error} To go on without it, add --skip-missing.") from None
            video.missing = True
        if part:
            labels.assign("folders", video, part)
    if not rows:
        raise DataError(f"{path}: holds no clips in folders. Make one folder for each class.")
    labels.drop("videos in no class's folder", sum(_is_clip(file) for file in path.glob("*.*")))
    labels.add_segments(pl.DataFrame(rows, ["video", "start", "end", "action"], orient="row"), path)


def _clips(root: Path) -> list[tuple[str | None, str, str, Path]]:
    """Each clip's part, class, name and file."""
    clips = []
    for name, file in names_under(root).items():
        folders = name.split("/")[:-1]
        part = PART_SPELLINGS.get(folders[0].casefold()) if len(folders) > 1 else None
        if folders and _is_clip(file):
            clips.append((part, tidy_name(folders[bool(part)]), name, file))
    return clips


def _is_clip(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in VIDEO_SUFFIXES
