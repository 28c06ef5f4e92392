"""J-HMDB as its makers published it: puppet masks, frames and split lists."""

from pathlib import Path

import numpy as np
import polars as pl

from foreact.core.arrays import Bools
from foreact.core.errors import DataError
from foreact.data.boxes import CORNERS
from foreact.data.importers.archives import has_folder
from foreact.data.importers.formats.act import published_video
from foreact.data.importers.labels import Labels
from foreact.data.limits import MAX_DOCUMENT_BYTES, check_limit, read_lines

RATE = 30
_MASKS = "*/*/puppet_mask.mat"
_PARTS = {"1": "train", "2": "test"}


def recognises(path: Path) -> bool:
    return has_folder(path / "puppet_mask") or (path.is_dir() and any(path.glob(_MASKS)))


def read(path: Path, labels: Labels) -> None:
    inner = has_folder(path / "puppet_mask")
    masks = labels.unpacker.folder(path / "puppet_mask") if inner else path
    root = path if inner else path.absolute().parent
    videos = {}
    for file in sorted(masks.glob(_MASKS)):
        action, mask = file.parts[-3], _mask(file)
        height, width, frames = mask.shape
        name = f"{action}/{file.parts[-2]}"
        video = videos[name] = published_video(
            labels, path, root, name, rate=RATE, size=(width, height), frames=frames
        )
        if video.missing:
            continue
        columns, rows = mask.max(0), mask.max(1)
        seen = np.flatnonzero(columns.any(0))
        labels.drop("empty masks", frames - len(seen))
        video.mark_labelled(seen)  # a clip can have more pictures than masks
        edges = (
            columns.argmax(0),
            rows.argmax(0),
            width - columns[::-1].argmax(0),
            height - rows[::-1].argmax(0),
        )
        table = pl.DataFrame(
            {"frame": seen} | {c: e[seen] for c, e in zip(CORNERS, edges, strict=True)}
        )
        labels.add_boxes(table.with_columns(video=pl.lit(video.name), label=pl.lit(action)), file)
    # The lists in sub_splits, of the clips that show a whole body, are left out.
    for file in sorted([*root.glob("*_test_split?.txt"), *root.glob("*splits/*_test_split?.txt")]):
        action, _, number = file.stem.rpartition("_test_split")
        for line in read_lines(file) if not file.parent.name.startswith("sub") else ():
            clip, _, part = line.rpartition(" ")
            video_name = f"{action}/{clip.strip().removesuffix('.avi')}"
            if video_name in videos and part in _PARTS:
                labels.assign(f"split{number}", videos[video_name], _PARTS[part])


def _mask(path: Path) -> Bools:
    """(height, width, frames)"""
    from scipy.io import loadmat, whosmat

    try:
        shape = {name: shape for name, shape, _ in whosmat(path)}["part_mask"]
        check_limit(path, np.prod(shape, dtype=float), MAX_DOCUMENT_BYTES // 8, "pixels")
        mask = loadmat(path, variable_names=["part_mask"])["part_mask"]
        return np.asarray(mask != 0).reshape(*shape[:2], -1)
    except DataError:
        raise
    except Exception:  # a damaged file makes SciPy raise any kind
        raise DataError(f"{path}: holds no readable part_mask. Copy the file again.") from None
