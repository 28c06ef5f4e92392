"""Finds the files under a folder, by the names that tables use for them."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from foreact.core.errors import DataError
from foreact.data.csv_text import tidy_name
from foreact.video.files import IMAGE_SUFFIXES, VIDEO_SUFFIXES

MEDIA_SUFFIXES = VIDEO_SUFFIXES | IMAGE_SUFFIXES


def walk(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each visible folder, in order, with its visible files. Links are followed, but not round."""
    pending = [(root, frozenset[str]())] if root.is_dir() else []
    while pending:
        folder, above = pending.pop()
        if (real := os.path.realpath(folder)) in above:
            continue
        with os.scandir(folder) as found:
            entries = [entry for entry in found if not entry.name.startswith((".", "__MACOSX"))]
        entries.sort(key=lambda entry: entry.name)
        yield folder, [entry.name for entry in entries if not entry.is_dir()]
        pending += [(folder / e.name, above | {real}) for e in reversed(entries) if e.is_dir()]


def names_under(root: Path, suffixes: Collection[str] | None = None) -> dict[str, Path]:
    """Files by their path below `root`, less the extension.

    Without `suffixes`: every file, and every folder of pictures. Where names clash, a video wins.
    """
    paths: dict[str, Path] = {}
    for folder, files in walk(root):
        prefix = "" if folder == root else f"{folder.relative_to(root).as_posix()}/"
        for file in files:
            path = folder / file
            suffix, name = path.suffix.lower(), tidy_name(prefix + path.stem)
            if suffixes is None and prefix and suffix in IMAGE_SUFFIXES:
                paths.setdefault(tidy_name(prefix[:-1]), folder)
            wanted = suffixes is None or suffix in suffixes
            if wanted and (name not in paths or suffix in VIDEO_SUFFIXES):
                paths[name] = path
    return paths


def is_absolute(given: str) -> bool:
    """Whether it is a place on the labeller's machine or server, whose folders say little."""
    return bool(re.match(r"[/\\]|[a-z]:[/\\]|[a-z][a-z0-9]+://|file:|\.\.[/\\]", given, re.I))


def name_parts(given: str) -> list[str]:
    """A path or an address as its folders and its name, without a video's extension."""
    if re.match(r"[a-z][a-z0-9]+://|file:", given, re.I):
        given = unquote(given.partition("?")[0], errors="surrogateescape")
    parts = [part for part in re.split(r"[/\\]", tidy_name(given)) if part.strip(".")] or ["video"]
    stem, dot, suffix = parts[-1].rpartition(".")
    if stem.strip(".") and f"{dot}{suffix}".lower() in MEDIA_SUFFIXES:
        parts[-1] = stem
    return parts


def own_name(given: str) -> str:
    """What a data set calls the video, unless the folder of videos has a say."""
    parts = name_parts(given)
    return parts[-1] if is_absolute(given) else "/".join(parts)


class VideoFinder:
    def __init__(self, files: Iterable[tuple[str, Path]]) -> None:
        self.files = dict(files)
        self._by_name: dict[str, list[list[str]]] = defaultdict(list)
        for name in self.files:
            parts = name.split("/")
            self._by_name[_loosely(parts[-1])].append(parts)

    @classmethod
    def under(cls, root: Path) -> VideoFinder:
        if root.is_file():
            return cls([(tidy_name(root.stem), root)])
        found = names_under(root).items()
        return cls((n, p) for n, p in found if p.suffix.lower() in MEDIA_SUFFIXES or p.is_dir())

    @classmethod
    def beside(cls, folder: Path) -> VideoFinder:
        """The videos in `folder` itself, and all those in its `videos`."""
        near = (path for path in sorted(folder.iterdir()) if path.suffix.lower() in VIDEO_SUFFIXES)
        inside = cls.under(folder / "videos").files
        return cls([*((tidy_name(path.stem), path) for path in near), *inside.items()])

    def only_video(self) -> tuple[str, Path] | None:
        videos = [(n, p) for n, p in self.files.items() if p.suffix.lower() not in IMAGE_SUFFIXES]
        return (videos[0][0].rpartition("/")[2], videos[0][1]) if len(videos) == 1 else None

    def find(self, given: str, origin: Path) -> tuple[str, Path] | None:
        """The file whose path ends most like `given`, and a name for it: their common ending."""
        wanted = name_parts(given)
        ranked: dict[tuple[int, bool, bool], list[list[str]]] = defaultdict(list)
        for parts in self._by_name.get(_loosely(wanted[-1]), []):
            shared = _common_ending(wanted, parts)
            if is_absolute(given) or shared == min(len(wanted), len(parts)):
                ranked[shared, parts[-1] == wanted[-1], shared == len(parts)].append(parts)
        if not ranked:
            return None
        rank = max(ranked)
        paths = [self.files["/".join(parts)] for parts in ranked[rank]]
        if len(paths) > 1:
            raise DataError(
                f"{origin}: the video {given!r} could be {paths[0]} or {paths[1]}. "
                "Rename one, or give --videos a folder that holds only the right one."
            )
        return "/".join(ranked[rank][0][-rank[0] :]), paths[0]


def _common_ending(one: Sequence[str], other: Sequence[str]) -> int:
    pairs = list(zip(reversed(one), reversed(other), strict=False))
    return next((n for n, (a, b) in enumerate(pairs) if _loosely(a) != _loosely(b)), len(pairs))


def _loosely(name: str) -> str:
    """Uploading changes a name's spaces and signs, and some systems its letter case."""
    return re.sub(r"[^\w.-]", "", name.casefold().replace(" ", "_"))
