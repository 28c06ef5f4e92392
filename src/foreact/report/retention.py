"""Names what `watch` records so that it can be told from anything else, and removes the oldest."""

import hashlib
import os
import re
import secrets
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from foreact.core.progress import Faults

PIECE = "video"  # in a name, in place of an event's kind
ROUTINE = "routine"  # likewise, for an event that raised no alert
LEAP_S = 120.0
DAY_S = 86_400.0
_NAME = re.compile(r"(\d{8}-\d{6}-[a-z]+-[0-9a-f]{8})([0-9a-f]{6})\.(?:jpg|mp4)")


class _File(NamedTuple):
    is_evidence: bool
    time: float
    size: int
    path: str


def new_key(at: str, kind: str) -> str:
    """Unique, sorted by time, and ending in a check sum: a file that someone renames is theirs."""
    digits = re.sub(r"\D", "", at)
    start = f"{digits[:8]}-{digits[8:14]}-{kind}-{secrets.token_hex(4)}"
    return start + _check_sum(start)


def is_record(name: str) -> bool:
    found = _NAME.fullmatch(name)
    return bool(found and found[2] == _check_sum(found[1]))


def remove_oldest(out: Path, cameras: Iterable[str], before: float, max_bytes: float) -> float:
    """Removes what is older than a Unix time, and then what does not fit. Returns the room left.

    Unbroken recordings and routine events go before any alert's evidence.
    """
    files = sorted(_records_in(out, cameras))
    room = max_bytes - sum(file.size for file in files if file.time >= before)
    wanted = 0.05 * max_bytes if room < 0 else 0  # or each new clip would need another look
    for file in files:
        if file.time < before or room < wanted:
            Path(file.path).unlink(missing_ok=True)
            room += file.size * (file.time >= before)
    return room


class Calendar:
    """The time by which records age. A clock that leaps ahead must not empty the folder."""

    def __init__(self, faults: Faults) -> None:
        self._faults = faults
        self._believed = self._seen = time.time() - time.monotonic()
        self._leapt_at = time.monotonic()

    def now(self) -> float:
        steady = time.monotonic()
        offset = time.time() - steady
        if abs(offset - self._seen) > LEAP_S:
            self._faults.clear("clock")
            self._faults.report(
                "clock",
                f"The clock has leapt by {offset - self._seen:+,.0f} s. Events carry the new time. "
                "For a day, no record is removed sooner because of it.",
            )
            self._leapt_at = steady
        self._seen = offset
        if steady - self._leapt_at > DAY_S:
            self._believed = offset
            self._faults.clear("clock")
        return steady + min(offset, self._believed)


def _records_in(out: Path, cameras: Iterable[str]) -> Iterator[_File]:
    for folder in (out / camera for camera in cameras):
        with (
            suppress(NotADirectoryError, FileNotFoundError, PermissionError),
            os.scandir(folder) as entries,
        ):
            for entry in entries:
                if is_record(entry.name) and entry.is_file(follow_symlinks=False):
                    facts = entry.stat()
                    is_evidence = entry.name.split("-")[2] not in (PIECE, ROUTINE)
                    yield _File(is_evidence, facts.st_mtime, facts.st_size, entry.path)


def _check_sum(text: str) -> str:
    return hashlib.sha256(f"foreact {text}".encode()).hexdigest()[:6]
