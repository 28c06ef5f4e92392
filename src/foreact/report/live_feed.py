"""What one stream hands to the live server. The stream only stores; other threads work."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from foreact.core.arrays import Image
from foreact.core.errors import SettingError
from foreact.core.progress import Faults
from foreact.core.results import Result
from foreact.core.scene import Redrawing, Scene
from foreact.report.archive import Archive
from foreact.report.recorder import CAMERA, Recorder
from foreact.report.shot import Shot

BACKLOG = 256  # results kept for a program that falls behind or reconnects
STALLED_S = 5.0


@dataclass
class _Numbered:
    number: int
    result: Result

    @cached_property
    def message(self) -> bytes:
        return f"id: {self.number}\ndata: {self.result.to_json()}\n\n".encode()


class Feed:
    def __init__(self, title: str, scene: Scene, records: Path | None) -> None:
        self.count = 0  # of results so far; they are numbered from 1
        self.ended = False
        self.viewed_at = -math.inf  # when a page last asked
        self._faults, self._redrawing = Faults(), threading.Lock()
        self._recorder = Recorder(records, self._faults, lambda: not self._is_stalled())
        self._backlog: deque[_Numbered] = deque(maxlen=BACKLOG)
        self._arrivals: deque[float] = deque(maxlen=30)
        self._shot: Shot | None = None
        self._delay_s, self._dropped = 0.0, 0
        self._problem: str | None = None
        self.follow(title, scene)

    @property
    def archive(self) -> Archive | None:
        return self._recorder.archive

    def follow(self, title: str, scene: Scene, arm: Callable[[Scene], str] | None = None) -> None:
        """The next results are another source's. `arm` makes its stream watch a changed scene."""
        self._title, self._scene, self._arm = title, scene, arm
        self._first_size: tuple[int, int] | None = None

    def publish(self, result: Result, image: Image | None, delay_s: float, dropped: int) -> None:
        now = time.monotonic()
        self._backlog.append(_Numbered(self.count + 1, result))
        if image is not None:
            self._first_size = self._first_size or (image.shape[1], image.shape[0])
        self._arrivals.append(now)
        self._shot = Shot(result, image, self._scene, self._first_size, now - delay_s)
        self._delay_s, self._dropped = delay_s, dropped
        self._recorder.add(self._shot)
        self.count += 1

    def end(self, problem: str | None) -> None:
        self._problem, self.ended = problem, True
        self._recorder.finish()

    def close(self) -> None:
        self._recorder.close()

    def health(self) -> dict[str, Any]:
        arrivals, stalled = self._arrivals.copy(), self._is_stalled()
        span_s = arrivals[-1] - arrivals[0] if arrivals and not stalled else 0
        return {
            "status": "stalled" if stalled else "ok" if arrivals else "starting",
            "frames": self.count,
            "rate": round((len(arrivals) - 1) / span_s, 1) if span_s else 0.0,
            "delay": round(self._delay_s, 4),
            "dropped": self._dropped,
        }

    def results_after(self, number: int) -> tuple[int, bytes]:
        """The newest number, and a server-sent event for each later result that is still kept."""
        later = [entry for entry in self._backlog.copy() if entry.number > number]
        return later[-1].number if later else number, b"".join(entry.message for entry in later)

    def view(self) -> dict[str, Any]:
        self.viewed_at, health = time.monotonic(), self.health()
        status = {"ok": "online", "stalled": "offline"}.get(health["status"], "starting")
        if self.ended:
            status = health["status"] = "failed" if self._problem else "ended"
        camera = {
            "name": CAMERA,
            "status": status,
            "zones": {zone.name: {} for zone in self._scene.zones},
            "fixed": self._arm is None,
        }
        return {
            "title": self._title.encode(errors="replace").decode(),
            "status": health["status"],
            "faults": [*filter(None, [self._problem]), *self._faults.present],
            "cameras": [health | camera],
        }

    def shot(self, camera: str) -> Shot | None:
        return self._shot

    def redraw(self, camera: str, change: Redrawing) -> str:
        with self._redrawing:
            if self._arm is None or self.ended:
                raise SettingError("No stream is running that this page can change.")
            scene = change.applied_to(self._scene)
            message, self._scene = self._arm(scene), scene
        return message

    def _is_stalled(self) -> bool:
        return bool(self._arrivals) and time.monotonic() - self._arrivals[-1] > STALLED_S
