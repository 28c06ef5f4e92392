"""Opens a camera by its number, and a stream or a recording by its URL."""

import errno
import math
import time
from collections.abc import Generator, Iterator
from fractions import Fraction
from functools import partial
from itertools import chain
from typing import cast

import av
import cv2

from foreact.core.addresses import public_name
from foreact.core.arrays import Image
from foreact.core.errors import VideoError
from foreact.core.frame import Frame
from foreact.video.connection import SCHEMES, connect, link_errors
from foreact.video.decoding import ASSUMED_RATE, nominal_rate, picture_stream
from foreact.video.files import Source, stated_frames
from foreact.video.live import Link, LiveFrame, LiveSource
from foreact.video.playback import Packets, play
from foreact.video.receiver import IN_BURSTS, UNSTAMPED, live_frames

PROBE_S, FASTER = 0.4, 1.5  # a recording comes at least so much faster in each such stretch
BACKLOG_S, BACKLOG_BYTES = 30.0, 10**8  # the most that a camera sends at once when it is joined


def open_camera(number: int, duration_s: float = math.inf) -> LiveSource:
    connect = partial(_camera_link, number)
    return LiveSource(f"camera {number}", connect(), connect, duration_s)


def checked_url(url: str) -> str:
    scheme, found, rest = url.partition("://")
    if not found or scheme.lower() not in SCHEMES:
        raise VideoError(
            f"{public_name(url)}: not a known address. Start it with rtsp://, http:// or https://"
        )
    return f"{scheme.lower()}://{rest}"


def open_url(url: str, rate: Fraction | None = None, duration_s: float = math.inf) -> Source:
    """A live source, unless the server gives a length or sends faster than a camera could."""
    name, url = public_name(url), checked_url(url)
    container = connect(url)
    is_bytes = url.startswith("http") and container.format.name not in IN_BURSTS | UNSTAMPED
    is_recording = bool(container.duration) or (is_bytes and (container.size or 0) > 0)
    packets: Packets = container.demux()
    if is_bytes and (container.size or 0) <= 0:
        packets = _until_closed(container, picture_stream(container, name))
    if is_bytes and not is_recording:
        is_recording, packets = _outruns_the_clock(container, name, packets)
    if is_recording:
        return _Download(container, name, rate, packets)

    def reconnect() -> Link:
        container = connect(url)
        stream = picture_stream(container, name)
        packets = _until_closed(container, stream) if is_bytes else container.demux()
        return _link(container, name, packets, may_replay=is_bytes)

    link = _link(container, name, packets, may_replay=is_bytes)
    return LiveSource(name, link, reconnect, duration_s)


def _until_closed(container: av.container.InputContainer, stream: av.VideoStream) -> Packets:
    """An answer without a length ends by closing, which FFmpeg reports as an I/O error."""
    try:
        yield from container.demux()
    except OSError as error:
        if error.errno != errno.EIO:
            raise
        flush: av.Packet[av.VideoStream] = av.Packet()  # type: ignore[assignment]
        flush.stream, flush.time_base = stream, stream.time_base
        yield flush


def _outruns_the_clock(
    container: av.container.InputContainer, name: str, packets: Packets
) -> tuple[bool, Packets]:
    """Whether a stream of no stated length comes faster than a camera could film it, up to its end
    or for longer than a camera's backlog. Also returns all its packets, from the first.
    """
    stream = picture_stream(container, name)
    period_s, read = float(1 / nominal_rate(stream)), []
    filmed_s, size = 0.0, 0
    checked_at, checked_s = time.monotonic(), 0.0
    with link_errors(name):
        for packet in packets:
            read.append(packet)
            filmed_s += period_s * (packet.stream_index == stream.index)
            size += packet.size
            if filmed_s > BACKLOG_S or size > BACKLOG_BYTES:
                break
            if (waited_s := time.monotonic() - checked_at) < PROBE_S:
                continue
            if filmed_s - checked_s < FASTER * waited_s:
                return False, chain(read, packets)
            checked_at, checked_s = checked_at + waited_s, filmed_s
    return True, chain(read, packets)


class _Download:
    """A recording on a server. Like a file, it drops nothing; it can be iterated once."""

    def __init__(
        self,
        container: av.container.InputContainer,
        name: str,
        rate: Fraction | None,
        packets: Packets,
    ) -> None:
        stream = picture_stream(container, name)
        self.rate = rate or nominal_rate(stream)
        self.expected_frames = stated_frames(container, stream)
        self._container, self._frames = container, play(container, name, rate, packets)

    def __iter__(self) -> Iterator[Frame]:
        with self._container:
            yield from self._frames


def _link(
    container: av.container.InputContainer, name: str, packets: Packets, *, may_replay: bool
) -> Link:
    stream = picture_stream(container, name)
    stream.cctx.thread_type = "SLICE"  # threads that take a frame each hold frames back
    opening = None
    if may_replay:
        with link_errors(name):
            first = next(packets := iter(packets))
        opening, packets = f"{first.pts} ".encode() + bytes(first), chain([first], packets)

    def frames() -> Generator[LiveFrame]:
        with link_errors(name), container:
            yield from live_frames(container, stream, name, packets)

    return Link(nominal_rate(stream), frames(), opening)


def _camera_link(number: int) -> Link:
    # OpenCV knows each system's cameras by number. It would also print each way that it tries.
    level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    camera = cv2.VideoCapture(number)
    cv2.utils.logging.setLogLevel(level)
    if not camera.isOpened():
        raise VideoError(
            f"camera {number}: cannot be opened. Check that it is plugged in, "
            "that no other program holds it, and that this one may use it."
        )

    def frames() -> Generator[LiveFrame]:
        try:
            while (image := camera.read()[1]) is not None:
                yield LiveFrame(None, partial(_from_bgr, cast(Image, image)))
        finally:
            camera.release()

    rate = Fraction(camera.get(cv2.CAP_PROP_FPS)).limit_denominator(1001)
    return Link(rate if rate > 0 else ASSUMED_RATE, frames())


def _from_bgr(image: Image) -> Image:
    return cast(Image, cv2.cvtColor(image, cv2.COLOR_BGR2RGB))
