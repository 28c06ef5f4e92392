"""Decodes a network stream as it arrives, at the pace at which it was captured."""

import time
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import partial

import av

from foreact.core.errors import VideoError
from foreact.video.decoding import FrameConverter, exact, nominal_rate, stamp_of
from foreact.video.live import LiveFrame
from foreact.video.playback import Packets

IN_BURSTS = {"hls", "dash"}
UNSTAMPED = {"mpjpeg"}  # FFmpeg makes up 25 frames a second for it
MAX_BACKLOG_S = 0.5
GARBLED_S = 30.0  # of data without a picture; key frames are never further apart
MAX_WAIT_S = 10.0  # a frame whose turn is further off than this starts a new clock


def live_frames(
    container: av.container.InputContainer, stream: av.VideoStream, name: str, packets: Packets
) -> Iterator[LiveFrame]:
    convert, kind = FrameConverter(stream, name), container.format.name
    stamped = kind not in UNSTAMPED and not (
        container.format.flags & av.format.Flags.no_timestamps.value
    )
    shown_at = time.monotonic()

    def is_picture(packet: av.Packet[av.VideoStream]) -> bool:
        if time.monotonic() - shown_at > GARBLED_S:
            raise VideoError(f"{name}: sends data, but no picture that can be decoded.")
        return bool(packet.stream_index == stream.index)

    packets = filter(is_picture, packets)
    paced = kind in IN_BURSTS  # or all but the last frame of each segment would be dropped
    kept = ((p, 0) for p in packets) if paced else skip_backlog(packets, 1 / nominal_rate(stream))
    undecoded, zero_at = 0, None
    for packet, skipped in kept:
        undecoded += skipped
        try:
            frames = packet.decode()
        except av.FFmpegError:
            undecoded += 1  # the next key frame mends it
            continue
        for frame in frames:
            stamp = stamp_of(frame) if stamped else None
            if paced and stamp is not None:
                zero_at = _wait_for_turn(float(stamp), zero_at)
            yield LiveFrame(
                None if stamp is None else float(stamp), partial(convert, frame), undecoded
            )
            undecoded, shown_at = 0, time.monotonic()


def skip_backlog(
    packets: Iterable[av.Packet[av.VideoStream]], period_s: Fraction
) -> Iterator[tuple[av.Packet[av.VideoStream], int]]:
    """Each packet, with the number skipped before it.

    When decoding is slower than the camera, packets pile up in the network's buffers. They are
    then skipped until the pile is gone and a key frame comes.
    """
    backlog_s, skipped, last = 0.0, 0, None
    for packet in packets:
        ticks = 0 if packet.dts is None or last is None else max(0, packet.dts - last)
        step_s = ticks * exact(packet.time_base) or period_s
        backlog_s, last = max(0.0, backlog_s - step_s), packet.dts
        if backlog_s > MAX_BACKLOG_S or (skipped and (backlog_s or not packet.is_keyframe)):
            skipped += 1
            continue
        taken_at = time.monotonic()
        yield packet, skipped
        backlog_s, skipped = backlog_s + time.monotonic() - taken_at, 0


def _wait_for_turn(stamp_s: float, zero_at: float | None) -> float:
    if zero_at is None or abs(zero_at + stamp_s - time.monotonic()) > MAX_WAIT_S:
        zero_at = time.monotonic() - stamp_s
    time.sleep(max(0.0, zero_at + stamp_s - time.monotonic()))
    return zero_at
