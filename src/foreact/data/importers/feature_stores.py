"""Published features, as LMDB stores or as one .npy for each video, into the data set's store."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from foreact.core.arrays import Floats, Ints
from foreact.core.errors import DataError, require_extra
from foreact.core.progress import Progress
from foreact.data.features import SUFFIXES, FeatureInfo, FeatureStore, read_features
from foreact.data.folders import names_under, walk
from foreact.data.importers.labels import Labels
from foreact.data.importers.writer import place
from foreact.data.limits import check_limit

# Assembly101's sequence/view/view_0000000001.jpg, and EPIC-KITCHENS' P01_01_frame_0000000001.jpg.
_KEY = re.compile(rb"(?P<stem>(?P<video>.+)(/[^/]+|_frame)_)(?P<number>\d{10})\.jpg")
MAX_VIDEO_BYTES = 2**33


def stored_videos(root: Path) -> list[str]:
    return sorted(_index(root))


def drop_featureless(labels: Labels) -> None:
    """Before anything is written, so that a missing video is found out in seconds, not hours."""
    stored = _index(labels.features) if labels.features else None
    for video in labels.videos.values():
        if stored is not None and video.name not in stored and not video.missing:
            if not labels.options.skip_missing:
                raise DataError(
                    f"{labels.features}: has no features for {video.name}. "
                    "Add them, or drop its labels with --skip-missing."
                )
            video.missing = True


def write_features(labels: Labels, folder: Path, progress: Progress) -> None:
    if (root := labels.features) is None:
        return
    store, stored = FeatureStore(folder), _index(root)
    videos = [video for video in labels.videos.values() if not video.missing]
    rates = {labels.options.feature_rate or video.stated.rate for video in videos}
    if len(rates) != 1 or (rate := rates.pop()) is None:
        raise DataError(f"{root}: does not say how many rows make a second. Give --feature-rate.")
    store.write_info(FeatureInfo(rate=rate, encoder=f"{labels.formats[0]}/{root.resolve().name}"))
    for video in progress.over(videos, "Storing features", len(videos)):
        path, stem = stored[video.name]
        if path.is_dir():
            store.write(video.name, *_lmdb_rows(path, stem))
        elif "frame-lists" in labels.formats:  # these are published with a column for each frame
            store.write(video.name, np.ascontiguousarray(read_features(path).rows.T))
        else:
            place(path, store.folder / f"{video.name}{path.suffix.lower()}", labels)


def _index(root: Path) -> dict[str, tuple[Path, bytes]]:
    """For each video, its file, or its LMDB store and what its keys begin with there."""
    index = {name: (path, b"") for name, path in names_under(root, SUFFIXES).items()}
    for folder in (folder for folder, files in walk(root) if "data.mdb" in files):
        with _cursor(folder) as cursor:
            more = cursor.first()
            while more:
                if key := _KEY.fullmatch(cursor.key()):
                    index[key["video"].decode(errors="replace")] = folder, key["stem"]
                    more = cursor.set_range(key["stem"] + b":")  # the sign after the digits
                else:
                    more = cursor.next()
    return index


def _lmdb_rows(folder: Path, stem: bytes) -> tuple[Floats, Ints]:
    """A video's rows, and the numbers of those that the store lacks. Keys count from 1."""
    with _cursor(folder) as cursor:
        cursor.prev() if cursor.set_range(stem + b":") else cursor.last()
        last = _KEY.fullmatch(cursor.key())
        count, size = int(last["number"]) if last else 0, len(cursor.value())
        check_limit(folder, count * size, MAX_VIDEO_BYTES, "bytes of features for one video")
        rows, present = np.zeros((count, size // 4), np.float32), np.zeros(count, bool)
        cursor.set_range(stem + b"0000000001")
        for name, value in cursor:
            if not (key := _KEY.fullmatch(name)) or key["stem"] != stem:
                break
            if len(value) != rows.shape[1] * 4:
                raise DataError(
                    f"{folder}: {name.decode(errors='replace')} is not {rows.shape[1]} float32 "
                    "values, as the others are. Copy the store again."
                )
            row = int(key["number"]) - 1
            rows[row], present[row] = np.frombuffer(value, "<f4"), True
    return rows, np.flatnonzero(~present)


@contextmanager
def _cursor(folder: Path) -> Iterator[Any]:
    require_extra("lmdb", "Reading published features", "lmdb")
    import lmdb

    try:
        with lmdb.open(str(folder), readonly=True, lock=False) as store, store.begin() as reading:
            yield reading.cursor()
    except lmdb.Error as error:
        raise DataError(f"{folder}: not a readable LMDB store ({error}). Copy it again.") from None
