"""The history of one served stream: its events and outages, with their pictures and clips."""

import copy
import math
import queue
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from foreact.core.progress import Faults
from foreact.core.results import Event
from foreact.core.tube import PERSON
from foreact.events.cameras import CameraMonitor, clock_time
from foreact.report.alerts import actor_of, describe
from foreact.report.archive import Archive
from foreact.report.clips import Picture
from foreact.report.history import Entry
from foreact.report.overlay import Overlay
from foreact.report.retention import new_key
from foreact.report.shot import Shot
from foreact.video.pictures import to_jpeg

CAMERA = "camera"
HISTORY = "live.sqlite"  # not a site's name, or `summary` would count the run's events twice
KEPT_DAYS, KEPT_GB = 30.0, 1.0
CLIP_EVERY_S = 0.09
TICK_S = 0.25
MAX_WAITING = 8  # pictures; beyond that, only events wait


class Recorder:
    """Works on a thread of its own. Without a `folder`, what it keeps goes when it is closed."""

    def __init__(self, folder: Path | None, faults: Faults, works: Callable[[], bool]) -> None:
        self.archive: Archive | None = None  # from the first result on
        self._folder, self._faults, self._works = folder, faults, works
        self._waiting: queue.Queue[Shot] = queue.Queue()
        self._opened, self._added_at = ExitStack(), -math.inf
        self._last: Shot | None = None
        self._picture: bytes | None = None
        self._thread = threading.Thread(target=self._work, name="foreact-recorder", daemon=True)

    def add(self, shot: Shot) -> None:
        if self._thread.ident is None:
            self._thread.start()
        has_room = self._waiting.qsize() < MAX_WAITING
        if shot.result.events or (has_room and abs(shot.taken_at - self._added_at) >= CLIP_EVERY_S):
            self._added_at = shot.taken_at
            with suppress(queue.ShutDown):
                self._waiting.put(shot if has_room else copy.replace(shot, image=None))

    def finish(self) -> None:
        self._waiting.shutdown()
        if self._thread.ident:
            self._thread.join()

    def close(self) -> None:
        self._opened.close()

    def _work(self) -> None:
        folder = self._folder or Path(self._opened.enter_context(tempfile.TemporaryDirectory()))
        with self._faults.guard("folder", f"{folder}: cannot hold the history"):
            folder.mkdir(parents=True, exist_ok=True)
        archive = self._opened.enter_context(closing(Archive(folder, self._faults, HISTORY)))
        self.archive, self._clipper = archive, archive.clipper(CAMERA, video=False)
        monitor = CameraMonitor(was_offline=CAMERA in archive.offline_cameras)
        while True:
            try:
                shot = self._waiting.get(timeout=TICK_S)
            except queue.Empty:
                shot = None
            except queue.ShutDown:
                self._clipper.flush()
                return
            with self._faults.guard("recording", "The history misses events"):
                if shot:
                    self._take(archive, shot)
                last = self._last.result if self._last else None
                if event := monitor.step(self._works(), time.monotonic(), last):
                    self._keep(archive, event)
                    if event.kind == "offline":
                        self._clipper.flush()
                archive.tend([CAMERA], KEPT_DAYS, KEPT_GB)

    def _take(self, archive: Archive, shot: Shot) -> None:
        result, last, self._last = shot.result, self._last, shot
        if last is None or result.time <= last.result.time or last.first_size != shot.first_size:
            self._overlay, self._picture = Overlay(), None
            self._clipper.restart()
        self._overlay.scene = shot.scene
        if shot.image is not None:
            self._picture = to_jpeg(self._overlay.draw(shot.image, result))
            self._clipper.add(Picture(result.time, self._picture))
        for event in result.events or ():
            ago_s = time.monotonic() - shot.taken_at + result.time - event.time
            self._keep(archive, event._replace(at=event.at or clock_time(ago_s)))

    def _keep(self, archive: Archive, event: Event) -> None:
        actor = actor_of(event, self._last.result if self._last else None)
        text = describe(event, actor, actor.category if actor else PERSON)
        entry = Entry(new_key(event.at or "", event.kind), event._replace(camera=CAMERA), text)
        if self._picture:
            entry = entry.with_evidence(self._clipper, is_alert=entry.gravity > 1)
        archive.add(entry, self._picture)
