"""YOWO's folders: `labels/<class>/<video>/00001.txt`, with `trainlist.txt` and `testlist.txt`."""

from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import polars as pl

from foreact.core.arrays import Floats, Ints
from foreact.core.boxes import iou_matrix
from foreact.core.errors import DataError
from foreact.data.boxes import CORNERS
from foreact.data.folders import name_parts
from foreact.data.importers.formats.act import published_video
from foreact.data.importers.labels import Labels
from foreact.data.importers.video import Video
from foreact.data.limits import read_lines, read_text
from foreact.data.tables import is_number

SAME_ACTOR_IOU = 0.1


def recognises(path: Path) -> bool:
    return path.is_dir() and any((path / "labels").glob("*/*/[0-9]*[0-9].txt"))


def read(path: Path, labels: Labels) -> None:
    videos, tables = {}, []
    folders: dict[int, Counter[str]] = defaultdict(Counter)
    for folder in sorted((path / "labels").glob("[!.]*/[!.]*/")):
        name = f"{folder.parent.name}/{folder.name}"
        video = videos[name] = published_video(labels, path, path, name)
        files = sorted(
            (f for f in folder.glob("*.txt") if f.stem.isdecimal()), key=lambda f: int(f.stem)
        )
        if video.missing or not files:
            continue
        frames = {min(int(file.stem), 10**12) - 1: _rows(file) for file in files}
        rows = np.concatenate(list(frames.values()))
        for number in set(rows[:, 0].astype(int).tolist()):
            folders[number][folder.parent.name] += 1
        table = pl.DataFrame(rows, ["number", *CORNERS], orient="row").with_columns(
            video=pl.lit(video.name),
            frame=np.repeat(list(frames), [len(each) for each in frames.values()]),
            track=_tracks(frames, video),
        )
        tables.append(table)
    for part in ("train", "test"):
        listed = path / f"{part}list.txt"
        lines = read_lines(listed) if listed.is_file() else []
        for name in {"/".join(name_parts(line)[-3:-1]) for line in lines} & videos.keys():
            labels.assign("split1", videos[name], part)
    if tables:
        # A class is a number; its name is that of the folder that its videos lie in.
        names = {number: counts.most_common(1)[0][0] for number, counts in folders.items()}
        if len(set(names.values())) < len(names):
            names = {number: str(number) for number in names}
            labels.note("Several classes share a folder, so classes are named by their numbers.")
        label = pl.col("number").cast(pl.Int64).replace_strict(names, default=None)
        labels.add_boxes(pl.concat(tables).with_columns(label=label), path)
        labels.note("YOWO's labels do not say who is who, so tracks were guessed from overlap.")


def _rows(path: Path) -> Floats:
    """(N, 5) class and corners. The file's boxes include their last column and row."""
    rows = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not (cells := line.replace(",", ".").split()):
            continue
        if len(cells) != 5 or not all(is_number(cell) and abs(float(cell)) < 1e9 for cell in cells):
            raise DataError(f"{path}:{number}: not five numbers. Write: class x1 y1 x2 y2.")
        rows.append([float(cell) for cell in cells])
    return np.asarray(np.reshape(rows, (-1, 5)) + np.array([0, 0, 0, 1, 1]))


def _tracks(frames: dict[int, Floats], video: Video) -> Ints:
    """Each box goes on the track of the box that it best overlaps on the frame before."""
    from scipy.optimize import linear_sum_assignment

    tracks: dict[int, Ints] = {}
    for frame, rows in frames.items():
        ids = tracks[frame] = np.zeros(len(rows), np.int64)
        if frame - 1 in tracks:
            overlaps = iou_matrix(rows[:, 1:], frames[frame - 1][:, 1:])
            now, before = linear_sum_assignment(overlaps, maximize=True)
            same = (overlaps[now, before] >= SAME_ACTOR_IOU) | (overlaps.size == 1)
            ids[now[same]] = tracks[frame - 1][before[same]]
        ids[ids == 0] = [int(video.new_track()) for _ in range((ids == 0).sum())]
    return np.concatenate(list(tracks.values()))
