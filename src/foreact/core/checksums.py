"""Tells the files that foreact wrote, and nobody has changed, from all others."""

import hashlib
import itertools
import re
from collections.abc import Collection
from pathlib import Path

from foreact.core.progress import log

BLANK_SEAL = "foreact-sha256:" + "0" * 64
_SEAL = re.compile(rb"foreact-sha256:[0-9a-f]{64}")
EARLIER = "earlier"


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def sealed(data: bytes) -> bytes:
    """For a file that no other vouches for: `data` with its own checksum in its last seal."""
    *_, seal = _SEAL.finditer(data)
    before, after = data[: seal.end() - 64], data[seal.end() :]
    return before + hashlib.sha256(before + after).hexdigest().encode() + after


def is_sealed(path: Path) -> bool:
    """Whether the file is as `sealed` left it."""
    data = path.read_bytes() if path.is_file() else b""
    return bool(_SEAL.search(data)) and sealed(data) == data


def set_aside(paths: Collection[Path], folder: Path) -> None:
    """Move files that may hold someone's edits into a new folder under `folder`."""
    if not paths:
        return
    names = itertools.chain([EARLIER], (f"{EARLIER}-{number}" for number in itertools.count(2)))
    shelf = next(folder / name for name in names if not (folder / name).exists())
    for path in paths:
        target = shelf / path.relative_to(folder)
        target.parent.mkdir(parents=True, exist_ok=True)
        path.move(target)
    log.warning(f"{shelf}: keeps the files that were in the way, in case someone has edited them.")
