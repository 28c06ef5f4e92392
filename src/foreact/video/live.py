"""A source that does not wait: the newest frame wins, and a lost link is made again."""

import math
import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from foreact.core.arrays import Image
from foreact.core.errors import VideoError
from foreact.core.frame import Frame
from foreact.core.progress import log

FIRST_FRAME_S = 15.0  # after connecting; a camera's key frames are seldom further apart
RETRY_S = (0.5, 5.0)  # the first wait, which doubles, and the longest
SILENT_S = 10.0  # without a frame, on a link that is still up
LEAP_S = 30.0  # a timestamp this far ahead of the wall clock is a reset, not a backlog
JUMP_S = 0.5  # and so is one that gains this much on it in a single frame


class LiveFrame(NamedTuple):
    stamp_s: float | None  # on the sender's clock, if it has one
    picture: Callable[[], Image]  # so that a dropped frame is never converted
    undecoded: int = 0  # frames that were dropped just before this one


@dataclass(frozen=True)
class Link:
    """One connection. Its frames end, or raise a `VideoError`, when it is lost."""

    rate: Fraction
    frames: Generator[LiveFrame]
    opening: bytes | None = None  # its first packet, if it may be a recording that is played to us


class LiveSource:
    """Times are those of capture, in seconds from the first frame. It can be iterated once."""

    expected_frames = None

    def __init__(
        self, name: str, link: Link, reconnect: Callable[[], Link], duration_s: float = math.inf
    ) -> None:
        self.rate = link.rate
        self.dropped = 0
        self.arrived_at = time.monotonic()  # of the newest frame
        self.gaps: list[tuple[float, float]] = []  # from and to which second the link was lost
        self._name, self._link, self._reconnect = name, link, reconnect
        self._duration_s = duration_s
        self._changed, self._stop = threading.Condition(), threading.Event()
        self._newest: tuple[float, LiveFrame] | None = None
        self._crash: Exception | None = None
        self._started_at: float | None = None  # on the monotonic clock
        self._last_s = -math.inf
        self._lost, self._ended = False, False
        self._reader = threading.Thread(target=self._read, name="foreact-live", daemon=True)

    def now_s(self) -> float:
        """The present, on the frames' clock."""
        return 0.0 if self._started_at is None else time.monotonic() - self._started_at

    @property
    def is_down(self) -> bool:
        return self._lost or time.monotonic() - self.arrived_at > SILENT_S

    def close(self) -> None:
        """From any thread. The frames then end."""
        self._ended = True
        self._stop.set()

    def __iter__(self) -> Generator[Frame]:
        try:
            index = 0
            while (newest := self._take()) and newest[0] < self._duration_s:
                yield Frame(index, newest[0], newest[1].picture())
                index += 1
        finally:
            self._stop.set()
            self._reader.join(timeout=0.5)  # a read that is blocked ends by its own time-out

    def wait(self) -> bool:
        """Until there is a frame that has not been taken yet. False when no more will come."""
        if self._reader.ident is None:
            self._reader.start()
        give_up_at = time.monotonic() + FIRST_FRAME_S
        with self._changed:
            while not self._changed.wait_for(lambda: self._newest or self._crash, timeout=0.25):
                if self._ended:
                    return False
                if self._started_at is None and time.monotonic() > give_up_at:
                    raise VideoError(f"{self._name}: sends no pictures. Check the camera.")
                if self._lost and self.now_s() > self._duration_s:
                    self.gaps.append((round(self._last_s, 3), self._duration_s))
                    raise VideoError(
                        f"{self._name}: the link was lost at {self._last_s:.1f} s, and did not "
                        "come back. Check the camera and the network."
                    )
            if self._crash:
                raise self._crash
        return True

    def _take(self) -> tuple[float, LiveFrame] | None:
        if not self.wait():
            return None
        with self._changed:
            newest, self._newest = self._newest, None
            return newest

    def _read(self) -> None:
        link: Link | None = self._link
        wait_s, played = RETRY_S[0], None
        while not self._stop.is_set():
            before_s, cause = self._last_s, f"{self._name}: the stream ended."
            try:
                link = link or self._reconnect()
                if played and link.opening == played:  # no camera sends the same again
                    log.warning(f"{self._name}: starts over, so it is a recording and has ended.")
                    self._ended = True
                    return
                self._follow(link)
                played = link.opening
            except VideoError as error:
                cause, played = str(error), None
            except Exception as error:  # handed over, or the caller would wait for ever
                self._crash = error
                return
            if self._last_s > before_s and not self._stop.is_set():
                self._lost, wait_s = True, RETRY_S[0]
                log.warning(f"{cause} Reconnecting from {self._last_s:.1f} s.")
            self._stop.wait(wait_s)
            link, wait_s = None, min(2 * wait_s, RETRY_S[1])

    def _follow(self, link: Link) -> None:
        offset_s = -math.inf  # from the sender's clock to ours
        lead_s = 0.0  # the furthest that it has been ahead, as after a backlog at the start
        with closing(link.frames) as frames:
            for frame in frames:
                if self._stop.is_set():
                    return
                if self._started_at is None:
                    self._started_at = time.monotonic()
                arrived_s = self.now_s() if self._last_s >= 0 else 0.0
                stamp_s = arrived_s if frame.stamp_s is None else frame.stamp_s
                latest_s = arrived_s + min(lead_s + max(JUMP_S, float(2 / link.rate)), LEAP_S)
                if not self._last_s < stamp_s + offset_s <= latest_s:
                    offset_s = max(arrived_s, self._last_s + 0.001) - stamp_s
                lead_s = max(lead_s, stamp_s + offset_s - arrived_s)
                self._offer(stamp_s + offset_s, frame)

    def _offer(self, time_s: float, frame: LiveFrame) -> None:
        self.arrived_at = time.monotonic()
        if self._lost:
            self._lost = False
            self.gaps.append((round(self._last_s, 3), round(time_s, 3)))
            log.warning(f"{self._name}: back after a gap of {time_s - self._last_s:.1f} s.")
        with self._changed:
            self.dropped += frame.undecoded + (self._newest is not None)
            self._newest, self._last_s = (time_s, frame), time_s
            self._changed.notify()
