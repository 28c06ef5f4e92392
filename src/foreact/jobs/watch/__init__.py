"""Many cameras in one process, for as long as it lives."""

import os
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from foreact.core.cores import core_count, sharing_cores
from foreact.core.errors import ForeactError, require_extra
from foreact.core.progress import Faults, log
from foreact.core.signals import uninterrupted
from foreact.core.writing import sweep_drafts, writing_in
from foreact.jobs.watch.check import check_site
from foreact.jobs.watch.site import Site, Startup, camera_names, read_site
from foreact.jobs.watch.site_file import SiteFile
from foreact.jobs.watch.watcher import Watcher
from foreact.report.html import counted
from foreact.report.live import Server

TICK_S = 0.25
SETTLED_S = 0.5  # an editor may save in several steps


def watch(site: str | Path, *, check: bool = False) -> None:
    """Watch the cameras of a site file until a stop signal, which raises `KeyboardInterrupt`.

    It returns only when every camera has ended: a file does, and so does any with a `duration`.
    With `check`, it opens each camera once and sends a test alert to each address instead.
    """
    path, faults = Path(site), Faults()
    changes = _Changes(path, faults)
    with ExitStack() as closing_phase, ExitStack() as stack:
        stack.enter_context(sharing_cores(len(camera_names(SiteFile(path)))))
        plan = read_site(path)
        if check:
            check_site(plan)
            return
        startup = plan.startup
        stack.enter_context(writing_in(startup.out))
        with suppress(OSError):
            sweep_drafts(startup.out)
        # One more than the cores, so that even on one core a slow camera cannot hold up the rest.
        watcher = Watcher(path, startup.out, startup.workers or core_count() + 1, faults)
        stack.enter_context(closing(watcher))
        if startup.serve:
            stack.enter_context(_server(startup, path.stem, watcher))
        try:
            watcher.apply(plan)
            log.info(f"Watching {counted(len(plan.cameras), 'camera')}, into {startup.out}.")
            while watcher.tick():
                time.sleep(TICK_S)
                if changed := changes.take(startup):
                    watcher.apply(changed)
        finally:
            closing_phase.enter_context(uninterrupted())
        if failed := [camera.name for camera in watcher.status().cameras if camera.problem]:
            raise ForeactError(f"{counted(len(failed), 'camera')} failed: {', '.join(failed)}.")


def _server(startup: Startup, title: str, watcher: Watcher) -> Server:
    require_extra("serve", "The page", "starlette", "uvicorn", "prometheus_client", "tomlkit")
    from foreact.report.live_routes import page_answers, page_changes
    from foreact.report.site_routes import site_answers

    token = startup.token or os.getenv("FOREACT_TOKEN")
    answers = page_answers(title, watcher) | site_answers(watcher)
    server = Server(answers, startup.host, startup.port, token, page_changes(watcher))
    log.info(f"Watch it at {server.url.partition('?')[0] + '?token=***' if token else server.url}")
    server.log_edit_url()
    return server


class _Changes:
    """Reads the site file again when it has changed, on another thread: a model may take long."""

    def __init__(self, path: Path, faults: Faults) -> None:
        self._path, self._faults = path, faults
        self._seen = self._read = self._stamp()
        self._seen_at = time.monotonic()
        self._reading: Future[Site] | None = None

    def take(self, startup: Startup) -> Site | None:
        if (stamp := self._stamp()) != self._seen:
            self._seen, self._seen_at = stamp, time.monotonic()
        elif stamp != self._read and time.monotonic() - self._seen_at > SETTLED_S:
            reader = ThreadPoolExecutor(1, "foreact-site")
            self._read, self._reading = stamp, reader.submit(read_site, self._path)
            reader.shutdown(wait=False)
        if not (self._reading and self._reading.done()):
            return None
        reading, self._reading, site = self._reading, None, None
        self._faults.clear("site")
        with self._faults.guard("site", "The earlier settings stay in force"):
            site = reading.result()
            log.info(f"{self._path}: read again.")
        if site and site.startup != startup:
            keys = [
                k for k, value in site.startup._asdict().items() if value != getattr(startup, k)
            ]
            self._faults.report("site", f"{self._path}: restart to change {' and '.join(keys)}.")
        return site

    def _stamp(self) -> tuple[int, int, int] | None:
        with suppress(OSError):
            facts = self._path.stat()
            return facts.st_mtime_ns, facts.st_size, facts.st_ino
        return None
