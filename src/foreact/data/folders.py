"""Finds the files under a folder, by the names that tables use for them."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from foreact.data.csv_text import tidy_name
from foreact.video.files import IMAGE_SUFFIXES, VIDEO_SUFFIXES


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
