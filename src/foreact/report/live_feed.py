"""What the stream hands to the live server. The stream only stores; the server's thread works."""

import base64
import json
import time
from collections import deque
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from foreact.core.arrays import Image
from foreact.core.results import Event, Result
from foreact.core.scene import Scene
from foreact.report.shapes import outlines
from foreact.video.pictures import to_jpeg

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
    def __init__(self, title: str, scene: Scene) -> None:
        self.title = title
        self.count = 0  # of results so far; they are numbered from 1
        self.ended = False
        self._shapes = (*scene.lines, *scene.zones)
        self._first_size: tuple[int, ...] = ()
        self._backlog: deque[_Numbered] = deque(maxlen=BACKLOG)
        self._events: deque[Event] = deque(maxlen=50)
        self._arrivals: deque[float] = deque(maxlen=30)
        self._newest: tuple[Result, Image | None] | None = None
        self._delay_s, self._dropped = 0.0, 0
        self._view = (0, b"")

    def publish(self, result: Result, image: Image | None, delay_s: float, dropped: int) -> None:
        self._backlog.append(_Numbered(self.count + 1, result))
        self._events.extend(result.events or ())
        if image is not None:
            self._first_size = self._first_size or image.shape[1::-1]
        self._arrivals.append(time.monotonic())
        self._newest, self._delay_s, self._dropped = (result, image), delay_s, dropped
        self.count += 1

    def health(self) -> dict[str, Any]:
        arrivals = self._arrivals.copy()
        stalled = bool(arrivals) and time.monotonic() - arrivals[-1] > STALLED_S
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

    def view(self) -> tuple[int, bytes]:
        """The newest number, and the page's event for it. All viewers share one encoding."""
        number = self.count
        if self._newest and number > self._view[0]:
            result, image = self._newest
            size = None if image is None else image.shape[1::-1]
            fields = {
                "title": self.title,
                "zones": outlines(self._shapes, self._first_size, size) if size else {},
                "size": size,
                "result": result.to_dict(),
                "events": [event._asdict() for event in self._events.copy()],
                "health": self.health(),
            }
            picture = b"" if image is None else base64.b64encode(to_jpeg(image))
            self._view = number, b"data: %s\ndata: %s\n\n" % (json.dumps(fields).encode(), picture)
        return self._view
