"""The events that call for someone, until someone acknowledges them."""

import threading
from collections.abc import Iterable

from foreact.report.history import Entry

MAX_OPEN = 1000


class Alarms:
    def __init__(self, entries: Iterable[Entry]) -> None:
        self._open: dict[str, Entry] = {}  # oldest first
        self._lock = threading.Lock()
        for entry in entries:
            self.add(entry)

    def __contains__(self, key: str) -> bool:
        return key in self._open

    def add(self, entry: Entry) -> None:
        with self._lock:
            if entry.gravity:
                self._open[entry.key] = entry
            if len(self._open) > MAX_OPEN:  # a busy door must not push out a fall
                del self._open[min(self._open.values(), key=lambda each: each.gravity).key]

    def open(self, *, zones: bool = True) -> list[Entry]:
        """Oldest first."""
        return [entry for entry in self._open.copy().values() if zones or entry.gravity > 1]

    def close(self, key: str, *, earlier: bool) -> list[str]:
        """The keys that were open. Those that came after `key` stay so: nobody has seen them."""
        with self._lock:
            if key not in self._open:
                return []
            keys = list(self._open)
            closed = keys[: keys.index(key) + 1] if earlier else [key]
            for each in closed:
                del self._open[each]
            return closed
