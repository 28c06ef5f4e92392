"""`offline` when a camera stops, and `online` when it returns."""

from datetime import datetime, timedelta

from foreact.core.results import Event, EventKind, Result

STEADY_S = 2.0  # of pictures before a return is believed, so that a bad link does not flap


def clock_time(ago_s: float = 0.0) -> str:
    moment = datetime.now().astimezone() - timedelta(seconds=ago_s)
    return moment.isoformat(timespec="milliseconds")


class CameraMonitor:
    def __init__(self, *, was_offline: bool = False) -> None:
        self.is_online: bool | None = False if was_offline else None  # None until it is known
        self._working_since_s: float | None = None

    def step(self, works: bool, now_s: float, last: Result | None) -> Event | None:
        """The event has the number and the time of the `last` frame."""
        if not works:
            self._working_since_s = None
        elif self._working_since_s is None:
            self._working_since_s = now_s
        steady = self._working_since_s is not None and now_s - self._working_since_s >= STEADY_S
        was_offline = self.is_online is False
        self.is_online = steady if was_offline else works
        if was_offline != self.is_online:
            return None
        kind: EventKind = "online" if self.is_online else "offline"
        frame, time_s = (last.frame, last.time) if last else (0, 0.0)
        return Event(kind, None, None, frame, time_s, at=clock_time())
