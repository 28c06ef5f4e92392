"""One camera on a thread of its own. Whatever goes wrong with it stays there."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple, cast

from foreact.core.addresses import masked
from foreact.core.arrays import Image
from foreact.core.errors import ForeactError, SettingError, VideoError
from foreact.core.frame import Frame
from foreact.core.progress import log
from foreact.core.results import Event, Result
from foreact.events.cameras import CameraMonitor, clock_time
from foreact.jobs.run.pipeline import Pipeline
from foreact.jobs.watch.site import CameraPlan
from foreact.jobs.watch.turns import Share, Turns
from foreact.report.alerts import zones_of
from foreact.report.clips import Clipper, Picture
from foreact.report.overlay import Overlay
from foreact.report.shot import Shot
from foreact.report.status import CameraStatus, Presence
from foreact.stream import Stream
from foreact.video.live import RETRY_S, LiveSource
from foreact.video.pictures import to_jpeg
from foreact.video.stillness import Stillness

AWAKE_S = 5.0  # after anyone was seen, the models run on still pictures too
STILL_EVERY_S = 1.0  # and this often regardless
RATE_WINDOW_S = 5.0
_STATUS = {None: "starting", True: "online", False: "offline"}


class _Reading(NamedTuple):
    at: float
    frames: int
    spent_s: float


class Camera:
    """An address or a device is tried for ever. A file plays once, at its own pace."""

    def __init__(
        self,
        plan: CameraPlan,
        monitor: CameraMonitor,
        turns: Turns,
        clipper: Clipper,
        tell: Callable[[Camera, Event], None],
    ) -> None:
        self.plan, self.monitor, self.clipper = plan, monitor, clipper
        self.result: Result | None = None  # the newest
        self.picture: bytes | None = None  # of that result
        self.shot: Shot | None = None  # the same without the overlay
        self.stream: Stream | None = None
        self.problem: str | None = None
        self._turns, self._share, self._tell = turns, Share(), tell
        self._live: LiveSource | None = None
        self._stop = threading.Event()
        self._frames, self._analysed, self._dropped = 0, 0, 0
        self._delay_s, self._spent_s = 0.0, 0.0
        self._readings = deque([_Reading(time.monotonic(), 0, 0.0)])
        self._down: dict[int, list[str]] = {}  # and the zones in which each was last seen
        self._thread = threading.Thread(target=self._keep_trying, name=plan.name, daemon=True)

    @property
    def has_ended(self) -> bool:
        return not self._thread.is_alive()

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()
        if live := self._live:
            live.close()

    def adopt(self, plan: CameraPlan) -> bool:
        """Go on with `plan` and the same tracks, if at most its zones, lines and masks differ."""
        if plan.but_for_shapes() != self.plan.but_for_shapes():
            return False
        if plan != self.plan:
            if self.stream is None or self.problem or self.has_ended:
                return False
            try:
                self.stream.redraw(plan.scene)
            except SettingError:  # a fresh start may do, and else reports it
                return False
            self.plan = plan
        return True

    def join(self, until: float) -> None:
        self._thread.join(max(0.0, until - time.monotonic()))
        self.clipper.flush()

    def check(self) -> CameraStatus:
        """From another thread, since this camera's may be waiting for a frame that never comes."""
        now, live = time.monotonic(), self._live
        is_down = bool(self.problem or (live and live.is_down))
        if (is_down or self.result) and (event := self.monitor.step(not is_down, now, self.result)):
            self._tell(self, event)
        if is_down or self.has_ended:
            self.clipper.flush()
        self._readings.append(last := _Reading(now, self._frames, self._spent_s))
        while self._readings[1].at < now - RATE_WINDOW_S:
            self._readings.popleft()
        first, online = self._readings[0], self.monitor.is_online
        span_s = max(now - first.at, 1.0)
        actors, down = self.result.actors if self.result and online else (), self._down
        return CameraStatus(
            name=self.plan.name,
            status="ended" if self.has_ended and online else _STATUS[online],
            problem=self.problem,
            presence=Presence(len(actors), bool(down)),
            zones={
                name: Presence(
                    sum(name in zones_of(actor) for actor in actors),
                    any(name in zones for zones in down.values()),
                )
                for name in (zone.name for zone in self.plan.scene.zones)
            },
            frames=self._frames,
            analysed=self._analysed,
            dropped=self._dropped + (live.dropped if live else 0),
            rate=round((last.frames - first.frames) / span_s, 1),
            delay=round(self._delay_s, 3),
            load=round(min((last.spent_s - first.spent_s) / max(span_s, RATE_WINDOW_S), 1), 2),
        )

    def _keep_trying(self) -> None:
        is_file, wait_s = isinstance(self.plan.source, Path), RETRY_S[0]
        if not is_file and math.isfinite(duration_s := self.plan.options.get("duration", math.inf)):
            timer = threading.Timer(min(duration_s, threading.TIMEOUT_MAX), self.stop)
            timer.daemon = True
            timer.start()
        while not self._stop.is_set():
            began = time.monotonic()
            try:
                self._watch(self.plan.open())
                if is_file or self._stop.is_set():
                    return
                raise VideoError("The stream has ended.")
            except Exception as error:
                problem = masked(str(error) if isinstance(error, ForeactError) else repr(error))
                if problem != self.problem and not self._stop.is_set():
                    self.problem = problem
                    log.warning(f"{self.plan.name}: {problem}")
            if is_file:
                return
            wait_s = RETRY_S[0] if time.monotonic() - began > 60 else min(2 * wait_s, RETRY_S[1])
            self._stop.wait(wait_s)

    def _watch(self, pipeline: Pipeline) -> None:
        stream, live = pipeline.stream, pipeline.live
        overlay, stillness, first_size = Overlay(), Stillness(), None
        self.stream = stream
        # A file is analysed whole, as by `run`, and a procedure's clock runs in an empty room too.
        may_rest = bool(live) and not stream.parts.anticipator
        seen_s, analysed_s = 0.0, -math.inf
        self.clipper.restart()
        takes = self._newest(live) if live else self._paced(pipeline)
        with closing(takes):
            for take in takes:
                asked_at = time.monotonic()
                with self._turns.turn(self._share):
                    if self._stop.is_set() or (frame := take()) is None:
                        return
                    arrived_at, step = live.arrived_at if live else asked_at, None
                    is_due = (
                        frame.time_s - seen_s < AWAKE_S
                        or frame.time_s - analysed_s >= STILL_EVERY_S
                    )
                    if not may_rest or stillness.has_changed(frame.image, anyway=is_due):
                        step, analysed_s = pipeline.step(frame), frame.time_s
                        seen_s = frame.time_s if step.result.actors or stream.down else seen_s
                        overlay.scene, first_size = stream.scene, first_size or step.size
                        picture = to_jpeg(overlay.draw(cast(Image, step.image), step.result))
                if step:
                    self.shot = Shot(step.result, step.image, overlay.scene, first_size, arrived_at)
                    self._publish(step.result, picture, stream.down)
                self._frames, done_at = self._frames + 1, time.monotonic()
                self._delay_s, self._spent_s = (
                    done_at - arrived_at,
                    self._spent_s + done_at - asked_at,
                )

    def _newest(self, live: LiveSource) -> Generator[Callable[[], Frame | None]]:
        """A frame is taken only when its turn has come, so waiting makes none stale."""
        self._live, period_s, due_at = live, 1 / self.plan.max_fps, -math.inf
        try:
            with closing(iter(live)) as frames:
                while not self._stop.wait(max(0, due_at - time.monotonic())) and live.wait():
                    due_at = max(due_at + period_s, time.monotonic() + period_s / 2)
                    yield lambda: next(frames, None)
        finally:
            live.close()
            self._live, self._dropped = None, self._dropped + live.dropped

    def _paced(self, pipeline: Pipeline) -> Generator[Callable[[], Frame | None]]:
        zero_at = time.monotonic()
        for frame in cast(Iterable[Frame], pipeline.source):
            if frame.time_s >= pipeline.duration_s:
                return
            self._stop.wait(zero_at + frame.time_s - time.monotonic())
            yield lambda: frame  # noqa: B023 (it is called before the next)

    def _publish(self, result: Result, picture: bytes, down: Iterable[int]) -> None:
        places = self._down | {actor.id: zones_of(actor) for actor in result.actors}
        self._down = {who: places.get(who, []) for who in down}
        self.result, self.picture, self.problem = result, picture, None
        self._analysed += 1
        self.clipper.add(Picture(result.time, picture))
        for event in result.events or ():
            self._tell(self, event._replace(at=event.at or clock_time(result.time - event.time)))
