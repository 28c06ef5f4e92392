"""Opens a camera by its number, and a stream or a recording by its URL."""

import math
import ssl
import threading
import time
from collections.abc import Generator, Iterator
from concurrent.futures import Future
from fractions import Fraction
from functools import partial
from typing import cast

import av
import cv2

from foreact.core.arrays import Image
from foreact.core.errors import VideoError
from foreact.core.frame import Frame
from foreact.video.addresses import public_name
from foreact.video.decoding import (
    ASSUMED_RATE,
    OPEN_OPTIONS,
    nominal_rate,
    picture_stream,
)
from foreact.video.files import Source, stated_frames
from foreact.video.live import Link, LiveSource, Shot
from foreact.video.playback import play
from foreact.video.receiver import IN_BURSTS, UNSTAMPED, shots_of

SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https")
OPEN_S = 12.0
READ_S = 10.0

_NO_ANSWER = "no answer in time"
_OPTIONS = {
    "protocol_whitelist": ",".join((*SCHEMES, "tcp", "tls", "udp", "rtp", "crypto", "httpproxy")),
    "rtsp_flags": "prefer_tcp",  # UDP loses packets, and firewalls stop it
    "analyzeduration": "500000",  # microseconds; frames that are probed are late
    **OPEN_OPTIONS,
}


def open_camera(number: int, duration_s: float = math.inf) -> LiveSource:
    connect = partial(_camera_link, number)
    return LiveSource(f"camera {number}", connect(), connect, duration_s)


def open_url(url: str, rate: Fraction | None = None, duration_s: float = math.inf) -> Source:
    """A live source, unless the server says how long the video is."""
    name = public_name(url)
    scheme, found, rest = url.partition("://")
    if not found or scheme.lower() not in SCHEMES:
        raise VideoError(f"{name}: not a known address. Start it with rtsp://, http:// or https://")
    url = f"{scheme.lower()}://{rest}"
    container = _connect(url)
    has_length = (container.size or 0) > 0 and container.format.name not in IN_BURSTS | UNSTAMPED
    if container.duration or has_length:
        return _Download(container, name, rate)
    return LiveSource(name, _link(container, name), lambda: _link(_connect(url), name), duration_s)


class _Download:
    """A recording on a server. Like a file, it drops nothing; it can be iterated once."""

    def __init__(
        self, container: av.container.InputContainer, name: str, rate: Fraction | None
    ) -> None:
        stream = picture_stream(container, name)
        self.rate = rate or nominal_rate(stream)
        self.expected_frames = stated_frames(container, stream)
        self._container, self._frames = container, play(container, name, rate)

    def __iter__(self) -> Iterator[Frame]:
        with self._container:
            yield from self._frames


def _connect(url: str) -> av.container.InputContainer:
    """On another thread, since FFmpeg hears neither Ctrl-C nor, in a name look-up, its time-out."""
    answer: Future[av.container.InputContainer | str] = Future()

    secure = url.partition(":")[0].endswith("s")
    # The TLS library inside PyAV does not know where this system keeps its certificates.
    trusted = ssl.get_default_verify_paths().cafile if secure else None
    options = _OPTIONS | ({"ca_file": trusted} if trusted else {})

    def attempt() -> None:
        give_up_at = time.monotonic() + OPEN_S
        try:
            answer.set_result(av.open(url, options=options, timeout=(OPEN_S, READ_S)))
        except (av.FFmpegError, OSError, ValueError) as error:
            # RTSP and TLS report a time-out as bad data.
            answer.set_result(_cause(error) if time.monotonic() < give_up_at else _NO_ANSWER)

    thread = threading.Thread(target=attempt, name="foreact-connect", daemon=True)
    thread.start()
    thread.join(OPEN_S)
    outcome = answer.result() if answer.done() else _NO_ANSWER
    if isinstance(outcome, str):
        certificate = " For a certificate of the camera's own, set SSL_CERT_FILE." * secure
        raise VideoError(
            f"{public_name(url)}: cannot be opened ({outcome}). "
            f"Check the address, the password and the network.{certificate}"
        )
    return outcome


def _cause(error: Exception) -> str:
    """Only these words leave here: the error itself quotes the whole URL."""
    if isinstance(error, av.ExitError):
        return _NO_ANSWER
    return getattr(error, "strerror", None) or "not a valid address"


def _link(container: av.container.InputContainer, name: str) -> Link:
    stream = picture_stream(container, name)
    stream.cctx.thread_type = "SLICE"  # threads that take a frame each hold frames back

    def shots() -> Generator[Shot]:
        try:
            with container:
                yield from shots_of(container, stream, name)
            return
        except (av.FFmpegError, OSError) as error:
            cause = _cause(error)
        raise VideoError(f"{name}: the link was lost ({cause}).")

    return Link(nominal_rate(stream), shots())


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

    def shots() -> Generator[Shot]:
        try:
            while (image := camera.read()[1]) is not None:
                yield Shot(None, partial(_from_bgr, cast(Image, image)))
        finally:
            camera.release()

    rate = Fraction(camera.get(cv2.CAP_PROP_FPS)).limit_denominator(1001)
    return Link(rate if rate > 0 else ASSUMED_RATE, shots())


def _from_bgr(image: Image) -> Image:
    return cast(Image, cv2.cvtColor(image, cv2.COLOR_BGR2RGB))
