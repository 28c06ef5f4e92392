"""Shares the cores among cameras, by the time that each has had."""

import heapq
import itertools
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class Share:
    used_s: float = 0.0


class Turns:
    """Start-time fair queueing: whoever has had least goes next, and idleness earns no credit.

    So a crowded camera, or one with a slow model, loses its own frames before any other's.
    """

    def __init__(self, at_once: int) -> None:
        self._free, self._clock_s = at_once, 0.0
        self._waiting: list[tuple[float, int, threading.Event]] = []
        self._lock, self._numbers = threading.Lock(), itertools.count()

    @contextmanager
    def turn(self, share: Share) -> Iterator[None]:
        with self._lock:
            share.used_s = max(share.used_s, self._clock_s)
            called = threading.Event()
            heapq.heappush(self._waiting, (share.used_s, next(self._numbers), called))
            self._call_next()
        called.wait()
        began = time.monotonic()
        try:
            yield
        finally:
            share.used_s += time.monotonic() - began
            with self._lock:
                self._free += 1
                self._call_next()

    def _call_next(self) -> None:
        if self._free and self._waiting:
            start_s, _, called = heapq.heappop(self._waiting)
            self._free, self._clock_s = self._free - 1, max(self._clock_s, start_s)
            called.set()
