"""Keeps the cameras running as the site asks, and passes their events on."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from foreact.core.errors import SettingError
from foreact.core.progress import Faults, log
from foreact.core.results import Event
from foreact.core.scene import Redrawing
from foreact.core.tube import PERSON
from foreact.events.cameras import CameraMonitor
from foreact.jobs.watch.camera import Camera
from foreact.jobs.watch.redrawing import save_redrawing
from foreact.jobs.watch.site import Site
from foreact.jobs.watch.turns import Turns
from foreact.report.alerts import Rules, Service, actor_of, alert, describe
from foreact.report.archive import OUTBOX, Archive
from foreact.report.history import Entry
from foreact.report.html import counted
from foreact.report.mqtt import Publisher
from foreact.report.outbox import Outbox
from foreact.report.retention import new_key
from foreact.report.shot import Shot
from foreact.report.status import CameraStatus, SiteStatus

STOP_S = 3.0  # for the cameras' last frames, and then again for the last alerts
OVERLOADED, RELIEVED = 0.9, 0.6  # a camera's load


class Watcher:
    def __init__(self, path: Path, out: Path, workers: int, faults: Faults) -> None:
        """`path` is the site file's."""
        self._path, self._changing, self._has_page = path, threading.Lock(), False
        self._faults, self._turns = faults, Turns(workers)
        self.archive, self._outbox = Archive(out, faults), Outbox(out / OUTBOX, faults)
        self._rules, self._lock = Rules(), threading.Lock()
        self._sender = ThreadPoolExecutor(1, "foreact-events")  # the outbox writes to the disk
        self._publisher: Publisher | None = None
        self._cameras: dict[str, Camera] = {}
        self._statuses: list[CameraStatus] = []
        self._counts: Counter[tuple[str, str]] = Counter()
        self._limits, self._ticked_at = (0.0, 0.0), time.monotonic()

    def apply(self, site: Site) -> None:
        """A camera whose plan is unchanged, but for its shapes, goes on and keeps its tracks."""
        with self._changing:
            self._apply(site)

    def redraw(self, camera: str, change: Redrawing) -> str:
        with self._changing:
            if (found := self._cameras.get(camera)) is None or found.stream is None:
                raise SettingError(f"The camera {camera!r} is not running.")
            plan = save_redrawing(self._path, camera, change, found.stream)
            found.adopt(plan)  # if it cannot, it restarts when the file is read again
        return f"Saved in {self._path.name}."

    def _apply(self, site: Site) -> None:
        self._has_page = site.startup.serve
        if (publisher := self._publisher) and publisher.broker != site.broker:
            publisher.close()
            publisher = None
        if site.broker and not publisher:
            publisher = Publisher(site.broker, self._faults)
        self._outbox.use([*site.services, *([publisher] if publisher else [])])
        self._publisher, self._rules.rules = publisher, site.rules
        self._limits, old = (site.record_days, site.record_gb), self._cameras
        plans = site.cameras
        kept = {name: old[name] for name in old if name in plans and old[name].adopt(plans[name])}
        _stop([camera for name, camera in old.items() if name not in kept])
        for name in site.cameras.keys() - kept.keys():
            plan, was_offline = site.cameras[name], name in self.archive.offline_cameras
            monitor = old[name].monitor if name in old else CameraMonitor(was_offline=was_offline)
            clipper = self.archive.clipper(name, video=plan.video)
            kept[name] = Camera(plan, monitor, self._turns, clipper, self._tell)
            kept[name].start()
        self._cameras = {name: kept[name] for name in site.cameras}

    def tick(self) -> bool:
        """Call it a few times a second. False once every camera has ended."""
        goes_on = not all(camera.has_ended for camera in self._cameras.values())
        self._statuses = [camera.check() for camera in self._cameras.values()]
        self._ticked_at = time.monotonic()
        self._report_overload()
        self.archive.tend(self._cameras, *self._limits)
        if self._publisher:
            with self._faults.guard("states", "States cannot be published"):
                self._publisher.update(self._statuses)
        return goes_on

    def close(self) -> None:
        _stop(list(self._cameras.values()))
        self._sender.shutdown()
        if left := self._outbox.close(STOP_S, 5 * STOP_S):
            log.warning(f"{counted(left, 'message')} will be sent after the next start.")
        if self._publisher:
            self._publisher.close()
        self.archive.close()

    def status(self) -> SiteStatus:
        return SiteStatus(
            self._statuses,
            self._faults.present,
            self._outbox.waiting,
            self._outbox.delivered,
            dict(self._counts),
            time.monotonic() - self._ticked_at,
        )

    def picture(self, camera: str) -> bytes | None:
        return found.picture if (found := self._cameras.get(camera)) else None

    def view(self) -> dict[str, Any]:
        return self.status().to_dict()

    def shot(self, camera: str) -> Shot | None:
        return found.shot if (found := self._cameras.get(camera)) else None

    def _tell(self, camera: Camera, event: Event) -> None:
        name, actor = camera.plan.name, actor_of(event, camera.result)
        event = event._replace(camera=name)
        text = describe(event, actor, camera.plan.options.get("detector_class", PERSON))
        entry = Entry(new_key(event.at or "", event.kind), event, text)
        with self._lock:
            rules = self._rules.fired_by(event, actor, time.monotonic())
            self._counts[name, event.kind] += 1
        picture = camera.picture if rules or self._has_page else None
        if picture:
            entry = entry.with_evidence(camera.clipper, is_alert=bool(rules) or entry.gravity > 1)
        services = [service for rule in rules for service in rule.notify]
        self._sender.submit(self._send, entry, picture, services)

    def _send(self, entry: Entry, picture: bytes | None, services: list[Service]) -> None:
        with self._faults.guard("sending", "An event could not be passed on"):
            self._outbox.post(services, alert(entry.event, entry.text, picture))
            if publisher := self._publisher:
                self._outbox.post([publisher], publisher.message(entry))
        self.archive.add(entry, picture)
        log.info(f"{entry.event.camera}: {entry.text} ({entry.event.kind}, {entry.event.at})")

    def _report_overload(self) -> None:
        limit = RELIEVED if "overload" in self._faults else OVERLOADED
        if not (behind := [each for each in self._statuses if each.dropped and each.load > limit]):
            self._faults.clear("overload", "The machine keeps up again.")
            return
        slowest = min(behind, key=lambda camera: camera.rate)
        self._faults.report(
            "overload",
            f"Overloaded, so frames are dropped on {counted(len(behind), 'camera')}: "
            f"{slowest.name} gets {slowest.rate:g} a second. Lower max_fps, or add cores.",
        )


def _stop(cameras: list[Camera]) -> None:
    for camera in cameras:
        camera.stop()
    until = time.monotonic() + STOP_S
    for camera in cameras:
        camera.join(until)
