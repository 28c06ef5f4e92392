"""Plays a recording to its end, dropping nothing, and says what was wrong with it."""

from collections.abc import Iterator
from fractions import Fraction

import av

from foreact.core.errors import VideoError
from foreact.core.frame import Frame
from foreact.core.progress import log
from foreact.video.decoding import Display, exact, nominal_rate, picture_stream, stamp_of

JITTER_S = Fraction(1, 4)  # a timestamp further back than this starts a joined file
JOIN_S = 10  # and so does one this far ahead, in formats that are joined byte by byte
CUT_S, CUT_FRAMES = 0.1, 2.5  # a header is off by the longer of these at most
_STATE_THEIR_LENGTH = {"mov", "matroska", "avi", "flv"}
_ONE_FRAME_A_PACKET = {"h264", "hevc", "libdav1d", "mjpeg", "prores", "vp9"}
_REMEDY = "Copy or export it again."


def play(
    container: av.container.InputContainer, name: str, rate: Fraction | None = None
) -> Iterator[Frame]:
    """Every frame that can be shown, and only then an error if some were lost.

    A `rate` replaces the timestamps.
    """
    stream = picture_stream(container, name)
    display = Display(stream, name)
    for index, (time_s, frame) in enumerate(timed_frames(container, stream, name, rate)):
        yield Frame(index, time_s, display(frame))


def timed_frames(
    container: av.container.InputContainer,
    stream: av.VideoStream,
    name: str,
    rate: Fraction | None = None,
) -> Iterator[tuple[float, av.VideoFrame]]:
    clock = _Clock(container, rate or nominal_rate(stream), name, stamped=rate is None)
    shown, lost, blurred, reached_s, problem = 0, 0, 0, 0.0, None
    try:
        # All streams are read, since the sound may be what lasts to the stated end.
        for packet in container.demux():
            if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                end = (stamp + (packet.duration or 0)) * packet.time_base
                reached_s = max(reached_s, float(end))
            if packet.stream_index != stream.index:
                continue
            try:
                frames = stream.decode(packet)
            except av.FFmpegError:
                lost += shown > 0  # a recording may well begin between two key frames
                continue
            for frame in frames:
                yield clock.time_of(stamp_of(frame)), frame
                shown, blurred = shown + 1, blurred + frame.is_corrupt
    except av.FFmpegError as error:
        problem = f"unreadable after {shown} frames ({error.strerror})"
    if not shown:
        raise VideoError(f"{name}: no frame can be decoded: it is damaged, or too large. {_REMEDY}")
    if blurred:
        log.warning(f"{name}: {blurred} frames are damaged, and were read as well as possible.")
    stated_s = _stated_end_s(container, stream)
    if stated_s - reached_s > max(_slack_s(stream), clock.longest_s):
        problem = f"cut short at {reached_s:.1f} of {stated_s:.1f} s, after {shown} frames"
    if problem or lost:
        problem = problem or f"{lost} damaged frames were skipped"
        raise VideoError(f"{name}: {problem}. {_REMEDY}")


def indexed_times(
    container: av.container.InputContainer, stream: av.VideoStream, first: av.VideoFrame
) -> list[float] | None:
    """The times that `play` would give, without decoding. None where only decoding can tell."""
    if _kind(container) not in ("mov", "matroska") or stream.cctx.name not in _ONE_FRAME_A_PACKET:
        return None
    try:
        packets = (p for p in container.demux(stream) if p.size and not p.is_discard)
        ticks = sorted(-1 if p.pts is None or p.is_corrupt else p.pts for p in packets)
    except av.FFmpegError:
        return None
    if not stream.time_base or ticks[:1] != [first.pts] or len(set(ticks)) < len(ticks):
        return None
    tick = exact(stream.time_base)
    if _stated_end_s(container, stream) - (ticks[-1] + first.duration) * tick > _slack_s(stream):
        return None
    return [(count - ticks[0]) * tick.numerator / tick.denominator for count in ticks]


def _slack_s(stream: av.VideoStream) -> float:
    return max(CUT_S, CUT_FRAMES / nominal_rate(stream))


def _kind(container: av.container.InputContainer) -> str:
    return container.format.name.partition(",")[0]


def _stated_end_s(container: av.container.InputContainer, stream: av.VideoStream) -> float:
    """Where the header says that the recording ends; 0 if it does not say."""
    kind = _kind(container)
    if kind == "avi" and stream.time_base:  # FFmpeg shortens a cut AVI's duration, but not this
        return float(stream.frames * stream.time_base)
    if kind in _STATE_THEIR_LENGTH and container.duration_estimation_method == "stream":
        return (container.duration or 0) / av.time_base
    return 0.0


class _Clock:
    """Turns timestamps into seconds that start at 0 and always increase."""

    def __init__(
        self, container: av.container.InputContainer, rate: Fraction, name: str, *, stamped: bool
    ) -> None:
        flags = av.format.Flags(container.format.flags)
        self._joinable = av.format.Flags.ts_discont in flags
        self._stamped = stamped and av.format.Flags.no_timestamps not in flags
        if stamped and not self._stamped:
            log.warning(
                f"{name}: has no timestamps, so {float(rate):g} frames a second are assumed. "
                "If that is wrong, give --fps."
            )
        self._period = 1 / rate
        self._last = -self._period
        self._offset: Fraction | None = None
        self.longest_s = 0.0  # between two frames

    def time_of(self, stamp: Fraction | None) -> float:
        time = self._last + self._period
        if self._stamped and stamp is not None:
            if self._offset is None or self._is_join(stamp + self._offset - self._last):
                self._offset = time - stamp
            time = stamp + self._offset
            if time <= self._last:  # later frames keep their own times
                time = self._last + self._period / 2
        self.longest_s, self._last = max(self.longest_s, float(time - self._last)), time
        return float(time)

    def _is_join(self, step: Fraction) -> bool:
        return step < -JITTER_S or (self._joinable and step > JOIN_S)
