"""Plays a recording to its end, dropping nothing, and says what was wrong with it."""

import heapq
from collections import deque
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Any

import av

from foreact.core.errors import VideoError
from foreact.core.frame import Frame
from foreact.core.progress import log
from foreact.video.decoding import FrameConverter, exact, nominal_rate, picture_stream, stamp_of

JITTER_S = Fraction(1, 4)  # a timestamp further back than this starts a joined file
GAP_S = 10  # a longer one is reported in formats that are joined byte by byte, as it may be a join
CUT_S, CUT_FRAMES = 0.1, 2.5  # a header is off by the longer of these at most
_STATE_THEIR_LENGTH = {"mov", "matroska", "avi", "flv"}
_ONE_FRAME_A_PACKET = {"h264", "hevc", "libdav1d", "mjpeg", "prores", "vp9"}
_TS_PACKET_BYTES = (188, 192, 204)
_REMEDY = "Copy or export it again."

type Packets = Iterable[av.Packet[Any]]
type Stamped = tuple[Fraction | None, av.VideoFrame]


def play(
    container: av.container.InputContainer,
    name: str,
    rate: Fraction | None = None,
    packets: Packets | None = None,
) -> Iterator[Frame]:
    """Every frame, and only then an error if some were lost.

    A `rate` replaces the timestamps. `packets` are the container's, if some were read already.
    """
    stream = picture_stream(container, name)
    convert = FrameConverter(stream, name)
    for index, (time_s, frame) in enumerate(timed_frames(container, stream, name, rate, packets)):
        yield Frame(index, time_s, convert(frame))


def timed_frames(
    container: av.container.InputContainer,
    stream: av.VideoStream,
    name: str,
    rate: Fraction | None = None,
    packets: Packets | None = None,
) -> Iterator[tuple[float, av.VideoFrame]]:
    clock = _Clock(container, rate or nominal_rate(stream), name, stamped=rate is None)
    decoder = _Decoder(container, stream)
    # All streams are read, since the sound may be what lasts to the stated end.
    yield from clock.timed(decoder.frames(packets or container.demux()))
    if not decoder.shown:
        raise VideoError(f"{name}: no frame can be decoded: it is damaged, or too large. {_REMEDY}")
    if decoder.patched:
        log.warning(
            f"{name}: {decoder.patched} frames are damaged, and were read as well as possible."
        )
    problem, stated_s, reached_s = (
        decoder.problem,
        _stated_end_s(container, stream),
        decoder.reached_s,
    )
    if stated_s - reached_s > max(_slack_s(stream), clock.longest_s):
        problem = f"cut short at {reached_s:.1f} of {stated_s:.1f} s, after {decoder.shown} frames"
    if problem:
        raise VideoError(f"{name}: {problem}. {_REMEDY}")


class _Decoder:
    """Repeats the last picture for each frame lost to damage, so later ones keep their numbers."""

    def __init__(self, container: av.container.InputContainer, stream: av.VideoStream) -> None:
        self._container, self._stream = container, stream
        self.shown, self.patched, self.reached_s = 0, 0, 0.0
        self.problem: str | None = None
        self._refused, self._repeated = 0, 0
        self._awaited: list[Fraction] = []  # a heap: the stamps of packets without a frame yet
        self._last: Stamped | None = None
        self._filled: deque[Fraction] = deque(maxlen=32)  # the stamps of the latest repeats

    def frames(self, packets: Packets) -> Iterator[Stamped]:
        place, ends_badly = 0, False  # of the latest packet
        try:
            for packet in packets:
                if (ticks := packet.dts if packet.pts is None else packet.pts) is not None:
                    end = (ticks + (packet.duration or 0)) * packet.time_base
                    self.reached_s = max(self.reached_s, float(end))
                if packet.stream_index != self._stream.index:
                    continue
                if packet.size:
                    place, ends_badly = packet.pos or place, False
                    if ticks is not None and not packet.is_discard:
                        heapq.heappush(self._awaited, ticks * exact(packet.time_base))
                faults = self._refused + self.patched
                yield from self._decoded(packet)
                ends_badly |= self._refused + self.patched > faults
        except av.FFmpegError as error:
            self.problem = f"unreadable after {self.shown} frames ({error.strerror})"
            return
        yield from self._lost_before(None)
        if _kind(self._container) == "mpegts" and (ends_badly or self._ends_in_a_packet(place)):
            self.problem = f"cut short in the middle of a frame, after {self.shown} frames"
        elif self._refused:
            self.problem = f"{max(self._refused, self._repeated)} damaged frames were lost"
        else:
            self.patched += self._repeated

    def _decoded(self, packet: av.Packet[Any]) -> Iterator[Stamped]:
        try:
            frames = self._stream.decode(packet)
        except av.FFmpegError:
            self._refused += self.shown > 0  # a recording may well begin between two key frames
            return
        for frame in frames:
            if frame.pts is not None and frame.pts * exact(frame.time_base) in self._filled:
                continue  # after damage, a decoder may hand frames over out of order
            if (stamp := stamp_of(frame)) is not None:
                yield from self._lost_before(stamp)
            self._last = stamp, frame
            self.shown, self.patched = self.shown + 1, self.patched + frame.is_corrupt
            yield self._last

    def _lost_before(self, stamp: Fraction | None) -> Iterator[Stamped]:
        while self._awaited and (stamp is None or self._awaited[0] <= stamp):
            lost = heapq.heappop(self._awaited)
            if self._last is None or lost == stamp:
                continue
            before, frame = self._last
            # Elsewhere a packet without a frame may be a field, or a hidden reference.
            is_frame = _is_indexed(self._container, self._stream, frame) or (
                self._refused and not frame.interlaced_frame
            )
            if is_frame and before is not None and before < lost:
                self._last = lost, frame
                self._filled.append(lost)
                self.shown, self._repeated = self.shown + 1, self._repeated + 1
                yield self._last

    def _ends_in_a_packet(self, place: int) -> bool:
        """MPEG-TS states no length, but is made of packets of one size, one of them at `place`."""
        rest = (self._container.size or 0) - place
        return rest > 0 and all(rest % size for size in _TS_PACKET_BYTES)


def indexed_times(
    container: av.container.InputContainer, stream: av.VideoStream, first: av.VideoFrame
) -> list[float] | None:
    """The times that `play` would give, without decoding. None where only decoding can tell."""
    if not _is_indexed(container, stream, first):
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


def _is_indexed(
    container: av.container.InputContainer, stream: av.VideoStream, frame: av.VideoFrame
) -> bool:
    """Whether the container lists each frame as one packet."""
    whole = stream.cctx.name in _ONE_FRAME_A_PACKET and not frame.interlaced_frame
    return whole and _kind(container) in ("mov", "matroska")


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
        self._name, self._period = name, 1 / rate
        self._last = -self._period
        self._offset: Fraction | None = None
        self.longest_s = 0.0  # between two frames

    def timed(self, frames: Iterator[Stamped]) -> Iterator[tuple[float, av.VideoFrame]]:
        entry = next(frames, None)
        while entry:
            (stamp, frame), following = entry, None
            # Only the next frame tells a wrong timestamp from a join or a gap.
            jumps = self._joinable and abs(self._step_to(stamp)) > max(JITTER_S, 2 * self._period)
            if jumps and (following := next(frames, None)) and self._is_stray(stamp, following[0]):
                stamp = None
            yield self._time_of(stamp), frame
            entry = following or next(frames, None)

    def _step_to(self, stamp: Fraction | None) -> Fraction:
        if stamp is None or self._offset is None:
            return self._period
        return stamp + self._offset - self._last

    def _is_stray(self, stamp: Fraction | None, following: Fraction | None) -> bool:
        if stamp is None or following is None:
            return False
        return following <= stamp or self._step_to(stamp) < 0 < self._step_to(following)

    def _time_of(self, stamp: Fraction | None) -> float:
        time = self._last + self._period
        if self._stamped and stamp is not None:
            if self._offset is None or self._step_to(stamp) < -JITTER_S:
                self._offset = time - stamp
            time = stamp + self._offset
            if time <= self._last:  # later frames keep their own times
                time = self._last + self._period / 2
        step_s = float(time - self._last)
        if self._joinable and step_s > max(GAP_S, 2 * float(self._period)):
            log.warning(
                f"{self._name}: has no frames from {float(self._last):.1f} to {float(time):.1f} s. "
                "If two recordings were joined there, --fps closes the gap."
            )
        self.longest_s, self._last = max(self.longest_s, step_s), time
        return float(time)
