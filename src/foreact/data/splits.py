"""`splits.csv`: which videos train, validate and test."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from foreact.core.errors import DataError, suggest
from foreact.data.tables import LINE, read_table, refuse_rows

PARTS = ("train", "val", "test")
TEST_SHARE = 0.2

# How HMDB and UCF101 name the clips that were cut from one film.
_CLIP_SUFFIX = re.compile(r"(_[a-z]_(nm|cm)_np\d_[a-z]{2}_[a-z]{3}_\d+|(?<=_g\d\d)_c\d\d)$")


@dataclass(frozen=True)
class Split:
    name: str
    train: list[str]
    val: list[str]
    test: list[str]


def read_splits(path: Path) -> dict[str, Split]:
    table = read_table(path, {"video": pl.String})
    repeated = ~pl.col("video").is_first_distinct()
    refuse_rows(table, path, repeated, "{video} is listed twice. Keep one row for each video.")
    splits = {}
    for name in (name for name in table.columns if name not in ("video", LINE)):
        parts = table.select("video", LINE, part=pl.col(name).str.strip_chars().str.to_lowercase())
        unknown = ~pl.col("part").is_in([*PARTS, ""])
        refuse_rows(parts, path, unknown, "{part!r} is not a part. Write train, val or test.")
        splits[name] = Split(name, *(parts.filter(part=part)["video"].to_list() for part in PARTS))
    return splits


def named_split(splits: dict[str, Split], name: str | None, path: Path) -> Split:
    if name is not None and name not in splits:
        raise DataError(f"{path}: no split named {name!r}. {suggest(name, splits)}")
    return splits[name or next(iter(splits))]


def hold_out(
    videos: Sequence[str], share: float, seed: int, kind_of: Callable[[str], str]
) -> tuple[list[str], list[str]]:
    """The kept and the held-out videos: about `share` of each kind, films kept together."""
    films: dict[str, list[str]] = defaultdict(list)
    for video in videos:
        films[film_of(video)].append(video)
    kinds: dict[str, list[list[str]]] = defaultdict(list)
    for film in sorted(films, key=lambda film: hashlib.sha256(f"{seed} {film}".encode()).digest()):
        kinds[kind_of(films[film][0])].append(films[film])
    held: set[str] = set()
    owed = 0.0
    for _, kind in sorted(kinds.items()):
        owed += share * sum(map(len, kind))
        for clips in kind[1:]:  # one film of each kind always stays
            if owed >= len(clips) / 2:
                held.update(clips)
                owed -= len(clips)
    return [v for v in videos if v not in held], [v for v in videos if v in held]


def film_of(video: str) -> str:
    """What a clip was cut from, as far as its name tells."""
    film, cuts = _CLIP_SUFFIX.subn("", video)
    return film if cuts else video
