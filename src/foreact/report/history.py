"""The events of `foreact watch`, in one SQLite file for all cameras."""

import itertools
import sqlite3
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from foreact.core.errors import DataError
from foreact.core.progress import Faults
from foreact.core.results import Event

HISTORY = "events.sqlite"
MAX_UNSAVED = 50_000  # held in memory while the disk takes nothing
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_SCHEMA = """
CREATE TABLE IF NOT EXISTS events (
    key TEXT UNIQUE NOT NULL, unix_time REAL NOT NULL, at TEXT NOT NULL, camera TEXT NOT NULL,
    kind TEXT NOT NULL, id INTEGER, zone TEXT, line TEXT, direction TEXT, action TEXT,
    expected TEXT, cycle INTEGER, frame INTEGER, time REAL, chance REAL, eta REAL,
    text TEXT, thumbnail TEXT, clip TEXT
)"""


class Entry(NamedTuple):
    key: str  # unique
    event: Event  # with its `camera` and `at`
    text: str  # what happened, in plain words
    thumbnail: str | None = None  # names in the camera's folder, until retention removes them
    clip: str | None = None

    def to_dict(self) -> dict[str, Any]:
        fields = self.event.to_dict() | self._asdict()
        return {k: v for k, v in fields.items() if k != "event" and v is not None}


def has_history(folder: Path) -> bool:
    """Whether `folder` is a site's `out`, or one camera's folder in it."""
    return folder.is_dir() and any(
        (place / HISTORY).is_file() for place in (folder, folder.resolve().parent)
    )


def read_history(folder: Path) -> Iterator[Event]:
    """The events of a site's `out`, or of one camera's folder in it, in the order of recording.

    Each has its `camera` and `at`. `id`, `frame` and `time` start again when foreact does.
    """
    path, camera, last = folder / HISTORY, None, 0
    if not path.is_file():
        path, camera = folder.resolve().parent / HISTORY, folder.resolve().name
    query = """SELECT rowid, * FROM events WHERE rowid > :last AND camera = ifnull(:camera, camera)
        ORDER BY rowid LIMIT 5000"""  # in pieces, since a reader keeps the writer out
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            database.row_factory = sqlite3.Row
            while rows := database.execute(query, {"last": last, "camera": camera}).fetchall():
                yield from (Event.from_dict(dict(row)) for row in rows)
                last = rows[-1]["rowid"]
    except sqlite3.Error as error:
        raise DataError(
            f"{path}: cannot be read ({error}). Name the `out` folder of `foreact watch`, "
            "or restore the file from a backup."
        ) from None


class History:
    """For one thread. It never raises: what cannot be saved waits for the next `save`."""

    def __init__(self, folder: Path, faults: Faults) -> None:
        self._path, self._faults = folder / HISTORY, faults
        self._unsaved: deque[Entry] = deque(maxlen=MAX_UNSAVED)
        with self._reporting(), self._open() as database:
            if (verdict := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(verdict)

    def save(self, *entries: Entry) -> None:
        self._unsaved += entries
        if not self._unsaved:
            return
        with self._reporting():
            with self._open() as database:
                columns = [row["name"] for row in database.execute("PRAGMA table_info(events)")]
                marks = ",".join("?" * len(columns))
                rows = (list(map(_fields(entry).get, columns)) for entry in self._unsaved)
                database.executemany(f"INSERT OR IGNORE INTO events VALUES ({marks})", rows)
            self._unsaved.clear()
            self._faults.clear("history", f"{self._path}: events are saved again.")

    def newest(self, count: int) -> list[Entry]:
        """Oldest first."""
        rows = self._rows("SELECT * FROM events ORDER BY rowid DESC LIMIT ?", count)
        return [
            Entry(row["key"], Event.from_dict(row), row["text"], row["thumbnail"], row["clip"])
            for row in reversed(rows)
        ]

    def cameras(self) -> set[str]:
        return {row["camera"] for row in self._rows("SELECT DISTINCT camera FROM events")}

    def offline_cameras(self) -> set[str]:
        query = """SELECT camera, kind, max(rowid) FROM events
            WHERE kind IN ('offline', 'online') GROUP BY camera"""
        return {row["camera"] for row in self._rows(query) if row["kind"] == "offline"}

    def trim(self, before: float, max_bytes: float) -> int:
        """Removes what is older than a Unix time, and the oldest of the rest that does not fit.

        Returns the file's size.
        """
        with self._reporting():
            with self._open() as database:
                database.execute("DELETE FROM events WHERE unix_time < ?", [before])
            with self._open() as database:
                count = database.execute("SELECT count(*) FROM events").fetchone()[0]
                if (size := self._path.stat().st_size) > max(max_bytes, 2**20):
                    oldest = "SELECT rowid FROM events ORDER BY rowid LIMIT ?"
                    excess = round(count * (1 - 0.9 * max(max_bytes, 2**20) / size))
                    database.execute(f"DELETE FROM events WHERE rowid IN ({oldest})", [excess])
            return self._path.stat().st_size
        return 0

    def _rows(self, query: str, *values: object) -> list[dict[str, Any]]:
        with self._reporting(), self._open() as database:
            return list(map(dict, database.execute(query, values)))
        return []

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        """Afresh each time, since someone may have moved or replaced the file."""
        with closing(sqlite3.connect(self._path, timeout=1)) as database, database:
            database.row_factory = sqlite3.Row
            if not self._path.stat().st_size:
                database.execute("PRAGMA auto_vacuum = FULL")  # so that trimming frees the disk
            database.execute(_SCHEMA)
            yield database

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            try:
                yield
            except sqlite3.DatabaseError as error:
                if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF not in _DAMAGE:
                    raise
                self._start_again(error)
        except (sqlite3.Error, OSError) as error:
            self._faults.report(
                "history",
                f"{self._path}: cannot be written ({error}). Events wait in memory until it can.",
            )

    def _start_again(self, error: Exception) -> None:
        names = (self._path.with_stem(f"events-damaged-{n}") for n in itertools.count(1))
        kept = self._path.rename(next(path for path in names if not path.exists()))
        self._faults.report(
            f"damaged {kept.name}",
            f"{self._path}: is damaged ({' '.join(str(error).split())}). It is kept as "
            f"{kept.name}, and a new history has begun.",
        )


def _fields(entry: Entry) -> dict[str, Any]:
    return entry.to_dict() | {"unix_time": datetime.fromisoformat(entry.event.at or "").timestamp()}
