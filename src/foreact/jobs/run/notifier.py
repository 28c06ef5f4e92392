"""The alerts of `run --notify`."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from foreact.core.cache import cache_folder
from foreact.core.progress import Faults, log
from foreact.core.results import Event
from foreact.events.cameras import CameraMonitor
from foreact.jobs.run.outputs import Output
from foreact.jobs.run.pipeline import FrameResult, Pipeline
from foreact.report.alerts import actor_of, alert, describe, services
from foreact.report.html import counted
from foreact.report.outbox import Outbox
from foreact.report.overlay import Overlay
from foreact.video.live import LiveSource
from foreact.video.pictures import to_jpeg

PATIENCE_S = 10.0  # at the end of the run, for a service that takes nothing
CHECK_LINK_S = 0.25


class Notifier:
    def __init__(self, addresses: str | Iterable[str]) -> None:
        self._services = services(addresses)
        self._outbox = Outbox(cache_folder("alerts"), Faults())
        self._outbox.use(self._services)

    def close(self) -> None:
        if left := self._outbox.close(PATIENCE_S):
            log.warning(
                f"{counted(left, 'alert')} could not be delivered. "
                "The next run with the same --notify sends what is left."
            )

    @contextmanager
    def output(self, pipeline: Pipeline) -> Iterator[Output]:
        overlay, ended = Overlay(pipeline.stream.scene), threading.Event()
        last: FrameResult | None = None

        def post(event: Event, step: FrameResult | None) -> None:
            picture, actor = None, actor_of(event, step and step.result)
            if step and step.image is not None:
                overlay.scene = pipeline.stream.scene
                picture = to_jpeg(overlay.draw(step.image, step.result))
            text = describe(event, actor, pipeline.stream.detector_class)
            message = alert(event._replace(camera=pipeline.origin.name), text, picture)
            self._outbox.post(self._services, message)

        def take(step: FrameResult) -> None:
            nonlocal last
            last = step
            for event in step.result.events or ():
                post(event, step)

        def check_link(live: LiveSource) -> None:
            monitor = CameraMonitor()  # a camera that is down yields no result to carry its event
            while not ended.wait(CHECK_LINK_S):
                if event := monitor.step(not live.is_down, time.monotonic(), last and last.result):
                    post(event, None)

        if pipeline.live:
            threading.Thread(target=check_link, args=[pipeline.live], daemon=True).start()
        try:
            yield take
        finally:
            ended.set()
