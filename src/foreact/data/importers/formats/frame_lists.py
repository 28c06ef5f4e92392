"""Breakfast, 50 Salads and their kin: `groundTruth/<video>.txt`, with one action for each frame."""

import itertools
import re
from pathlib import Path

import polars as pl

from foreact.core.errors import DataError
from foreact.data.csv_text import tidy_name
from foreact.data.importers.archives import has_folder
from foreact.data.importers.labels import Labels
from foreact.data.limits import read_lines, read_text

BACKGROUND = {"SIL", "background", "action_start", "action_end"}
_BREAKFAST = re.compile(r"(?P<person>P\d+)_[a-z]+\d+_P\d+_(?P<dish>[a-z]+)(_ch\d)?")
_SALADS = re.compile(r"rgb-(?P<person>\d\d)-\d")


def recognises(path: Path) -> bool:
    return has_folder(path / "groundTruth")


def read(path: Path, labels: Labels) -> None:
    videos, rows = {}, []
    for file in sorted(labels.unpacker.folder(path / "groundTruth").glob("[!.]*.txt")):
        breakfast, salads = _BREAKFAST.fullmatch(file.stem), _SALADS.fullmatch(file.stem)
        rate = labels.options.fps or (15 if breakfast else 30 if salads else None)
        if rate is None:
            raise DataError(f"{file}: does not say how many lines make a second. Give --fps.")
        lines = read_text(file).rstrip().splitlines()
        known = breakfast or salads
        # One person's recordings stay together, as they do in the published splits.
        video = videos[file.name] = labels.video(
            path, file.stem, rate=rate, frames=len(lines), film=known and known["person"]
        )
        first = 0
        for line, run in itertools.groupby(lines if not video.missing else (), str.strip):
            stop = first + len(list(run))
            if (action := tidy_name(line)) and action not in BACKGROUND:
                rows.append(
                    (video.name, first / rate, stop / rate, action, breakfast and breakfast["dish"])
                )
            else:
                labels.drop("stretches of background")
            first = stop
    columns = ["video", "start", "end", "action", "goal"]
    labels.add_segments(pl.DataFrame(rows, columns, orient="row", infer_schema_length=None), path)
    for file in sorted((path / "splits").glob("*.split*.bundle"), key=lambda file: file.suffixes):
        part, scheme = file.name.split(".")[:2]
        for name in (
            name for name in read_lines(file) if name in videos and part in ("train", "test")
        ):
            labels.assign(scheme, videos[name], part)
    if labels.features is None and (path / "features").is_dir():
        labels.features = path / "features"
