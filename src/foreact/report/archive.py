"""Events with their pictures and clips. Two threads write them, and no fault of theirs spreads."""

import math
import shutil
import threading
import time
from collections import deque
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from foreact.core.errors import DiskFullError
from foreact.core.progress import Faults
from foreact.core.writing import write_whole
from foreact.events.cameras import clock_time
from foreact.report.alarms import MAX_OPEN, Alarms
from foreact.report.clips import Clipper, Picture, write_clip
from foreact.report.history import HISTORY, Entry, History, Search
from foreact.report.outbox import discard_older
from foreact.report.retention import DAY_S, PIECE, Calendar, new_key, remove_oldest

OUTBOX = ".outbox"
KEEP_FREE_BYTES = 100_000_000  # for the history and waiting alerts, which matter more than clips
MAX_CLIPS_WAITING = 64
SWEEP_EVERY_S = 600.0
RETRY_EVERY_S = 2.0


class Archive:
    def __init__(self, out: Path, faults: Faults, name: str = HISTORY) -> None:
        self._out, self._faults, self._calendar = out, faults, Calendar(faults)
        self._history = History(out, faults, name)
        self.alarms = Alarms(self._history.unacknowledged(MAX_OPEN))
        self.revision = time.monotonic()  # changes with whatever a page could show
        self.offline_cameras = self._history.offline_cameras()  # when foreact last stopped
        self._cameras = self._history.cameras()
        self._new: deque[Entry] = deque()
        self._events = ThreadPoolExecutor(1, "foreact-history")
        self._clips = ThreadPoolExecutor(1, "foreact-clips")
        self._clip_places = threading.Semaphore(MAX_CLIPS_WAITING)
        self._limits, self._room = (0.0, 0.0), 0.0
        self._swept_at = self._retried_at = time.monotonic()

    def clipper(self, camera: str, *, video: bool) -> Clipper:
        self._guarded("pictures", partial((self._out / camera).mkdir, exist_ok=True))
        name_piece = (lambda: f"{new_key(clock_time(), PIECE)}.mp4") if video else None
        return Clipper(partial(self._save_clip, self._out / camera), name_piece)

    def add(self, entry: Entry, picture: bytes | None) -> None:
        self.alarms.add(entry)
        if entry.thumbnail and picture:
            path = self._out / str(entry.event.camera) / entry.thumbnail
            self._events.submit(self._write, path, partial(write_whole, path, picture))
        self._new.append(entry)
        self._events.submit(self._change, "events", self._save_new)

    def acknowledge(self, key: str, *, earlier: bool) -> None:
        keys = self.alarms.close(key, earlier=earlier)
        save = partial(self._history.acknowledge, keys, clock_time())
        self._events.submit(self._change, "events", save)

    def search(self, search: Search) -> list[Entry]:
        return self._history.search(search)

    def evidence(self, entry: Entry) -> dict[str, Path]:
        """What is there: a clip comes seconds later, and retention takes both away."""
        folder, names = self._out / str(entry.event.camera), (entry.thumbnail, entry.clip)
        paths = zip(("picture", "clip"), (folder / (name or "") for name in names), strict=True)
        return {kind: path for kind, path in paths if path.is_file()}

    def tend(self, cameras: Collection[str], days: float, gigabytes: float) -> None:
        """Call it often. It saves what had to wait, and keeps to the limits."""
        now, before = time.monotonic(), self._calendar.now() - days * DAY_S
        if now - self._retried_at > RETRY_EVERY_S:
            self._retried_at = now
            self._events.submit(self._guarded, "events", self._history.save)
        is_due = now - self._swept_at > SWEEP_EVERY_S or self._limits != (days, gigabytes)
        if is_due or self._room < 0:
            self._swept_at, self._limits, self._room = now, (days, gigabytes), math.inf
            self._cameras = self._cameras.union(cameras)
            sweep = partial(self._sweep, before, gigabytes * 1e9)
            self._events.submit(self._change, "old records", sweep)

    def close(self) -> None:
        self._events.submit(self._guarded, "events", self._history.save)
        self._events.shutdown()
        self._clips.shutdown()

    def _save_new(self) -> None:
        """All that have come meanwhile, since each transaction waits for the disk."""
        if entries := [self._new.popleft() for _ in range(len(self._new))]:
            self._history.save(*entries)

    def _sweep(self, before: float, max_bytes: float) -> None:
        discard_older(self._out / OUTBOX, before)
        history_bytes = self._history.trim(before, max_bytes / 2)
        left = max(max_bytes - history_bytes, 0)
        self._room = remove_oldest(self._out, self._cameras, before, left)

    def _save_clip(self, folder: Path, name: str, pictures: list[Picture]) -> None:
        if not self._clip_places.acquire(blocking=False):
            self._faults.report("backlog", "Clips come faster than they are saved. Some are lost.")
            return
        self._faults.clear("backlog")
        write = partial(write_clip, folder / name, pictures)
        done = self._clips.submit(self._write, folder / name, write)
        done.add_done_callback(lambda _: self._clip_places.release())

    def _write(self, path: Path, write: Callable[[], None]) -> None:
        def checked() -> None:
            if shutil.disk_usage(self._out).free < KEEP_FREE_BYTES:
                raise DiskFullError("the disk is full. Make room, or lower record_gb.")
            write()
            self._room -= path.stat().st_size

        self._change("pictures", checked)

    def _change(self, what: str, work: Callable[[], object]) -> None:
        self._guarded(what, work)
        self.revision = time.monotonic()

    def _guarded(self, what: str, work: Callable[[], object]) -> None:
        with self._faults.guard(what, f"{self._out}: cannot keep up its {what}"):
            work()
