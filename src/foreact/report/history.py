"""The events of `foreact watch`, in one SQLite file for all cameras."""

import itertools
import sqlite3
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic import BaseModel, Field

from foreact.core.errors import DataError
from foreact.core.progress import Faults
from foreact.core.results import Event
from foreact.report.clips import Clipper
from foreact.report.overlay import URGENT
from foreact.report.retention import ROUTINE, new_key

HISTORY = "events.sqlite"
MAX_UNSAVED = 50_000  # held in memory while the disk takes nothing
PAGE_ROWS = 50
# How loudly an event calls for someone. At 1 it is a zone's, which a viewer may mute.
GRAVITY = dict.fromkeys((*URGENT, "offline"), 2) | {"warning": 1, "entry": 1, "fall": 3, "down": 3}
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_SCHEMA = """
CREATE TABLE IF NOT EXISTS events (
    key TEXT UNIQUE NOT NULL, unix_time REAL NOT NULL, at TEXT NOT NULL, camera TEXT NOT NULL,
    kind TEXT NOT NULL, id INTEGER, zone TEXT, line TEXT, direction TEXT, action TEXT,
    expected TEXT, cycle INTEGER, frame INTEGER, time REAL, chance REAL, eta REAL,
    text TEXT, thumbnail TEXT, clip TEXT, acknowledged TEXT
)"""


class Entry(NamedTuple):
    key: str  # unique
    event: Event  # with its `camera` and `at`
    text: str  # what happened, in plain words
    thumbnail: str | None = None  # names in the camera's folder, until retention removes them
    clip: str | None = None
    acknowledged: str | None = None  # when, as `at`

    @property
    def gravity(self) -> int:
        return GRAVITY.get(self.event.kind, 0)

    def with_evidence(self, clipper: Clipper, *, is_alert: bool) -> Self:
        name = self.key if is_alert else new_key(self.event.at or "", ROUTINE)
        clip = clipper.keep(f"{name}.mp4", self.event.time)
        return self._replace(thumbnail=f"{name}.jpg", clip=clip)

    def to_dict(self) -> dict[str, Any]:
        fields = self.event.to_dict() | self._asdict()
        return {k: v for k, v in fields.items() if k != "event" and v is not None}


class Search(BaseModel):
    """An event must pass every test that is given."""

    key: str | None = None
    camera: str | None = None
    kind: str | None = None
    place: str | None = None  # a zone or a line
    person: int | None = Field(default=None, ge=0, lt=2**63)
    since: float | None = None  # Unix times
    until: float | None = None
    before: str | None = None  # the key of the last event of the page before

    def run_on(self, database: sqlite3.Connection) -> list[Entry]:
        """The newest page, and one event more if there is another."""
        tests = {
            "key": "key = :key",
            "camera": "camera = :camera",
            "kind": "kind = :kind",
            "place": ":place IN (zone, line)",
            "person": "id = :person",
            "since": "unix_time >= :since",
            "until": "unix_time <= :until",
            "before": "rowid < ifnull((SELECT rowid FROM events WHERE key = :before), 1e18)",
        }
        given = self.model_dump(exclude_none=True)
        where = " AND ".join(["1", *(tests[name] for name in given)])
        query = f"SELECT * FROM events WHERE {where} ORDER BY rowid DESC LIMIT {PAGE_ROWS + 1}"
        return [_entry(dict(row)) for row in database.execute(query, given)]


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
        with _reading(path) as database:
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

    def __init__(self, folder: Path, faults: Faults, name: str = HISTORY) -> None:
        self._path, self._faults = folder / name, faults
        self._acknowledged: dict[str, str] = {}  # and not yet saved
        self._unsaved: deque[Entry] = deque(maxlen=MAX_UNSAVED)
        with self._reporting(), self._open() as database:
            if (verdict := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(verdict)

    def save(self, *entries: Entry) -> None:
        self._unsaved += entries
        if not (self._unsaved or self._acknowledged):
            return
        with self._reporting():
            with self._open() as database:
                _insert(database, self._unsaved)
                database.executemany(
                    "UPDATE events SET acknowledged = ?2 WHERE key = ?1", self._acknowledged.items()
                )
            self._unsaved.clear()
            self._acknowledged.clear()
            self._faults.clear("history", f"{self._path}: events are saved again.")

    def acknowledge(self, keys: Iterable[str], at: str) -> None:
        self._acknowledged |= dict.fromkeys(keys, at)
        self.save()

    def unacknowledged(self, count: int) -> list[Entry]:
        """The newest of each gravity, oldest first."""
        rows = []
        for gravity in set(GRAVITY.values()):
            kinds = [kind for kind in GRAVITY if GRAVITY[kind] == gravity]
            query = f"""SELECT rowid, * FROM events WHERE acknowledged IS NULL
                AND kind IN ({",".join("?" * len(kinds))}) ORDER BY rowid DESC LIMIT ?"""
            rows += self._rows(query, *kinds, count)
        return [_entry(row) for row in sorted(rows, key=lambda row: row["rowid"])]

    def search(self, search: Search) -> list[Entry]:
        """Newest first. Any thread may call it. It also finds the last that wait to be saved."""
        found, unsaved = [], list(self._unsaved.copy())[-10 * PAGE_ROWS :]
        if unsaved and search.before in (None, *(entry.key for entry in unsaved)):
            with closing(sqlite3.connect(":memory:")) as database:
                database.row_factory = sqlite3.Row
                database.execute(_SCHEMA)
                _insert(database, unsaved)
                found += search.run_on(database)
        # The writer reports what is wrong with the file.
        with suppress(sqlite3.Error), _reading(self._path) as database:
            found += search.run_on(database)
        return list({entry.key: entry for entry in found}.values())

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


@contextmanager
def _reading(path: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
        database.row_factory = sqlite3.Row
        yield database


def _insert(database: sqlite3.Connection, entries: Iterable[Entry]) -> None:
    columns = [row["name"] for row in database.execute("PRAGMA table_info(events)")]
    rows = (list(map(_fields(entry).get, columns)) for entry in entries)
    marks = ",".join("?" * len(columns))
    database.executemany(f"INSERT OR IGNORE INTO events VALUES ({marks})", rows)


def _entry(row: dict[str, Any]) -> Entry:
    return Entry(row["key"], Event.from_dict(row), *(row[name] for name in Entry._fields[2:]))


def _fields(entry: Entry) -> dict[str, Any]:
    return entry.to_dict() | {"unix_time": datetime.fromisoformat(entry.event.at or "").timestamp()}
