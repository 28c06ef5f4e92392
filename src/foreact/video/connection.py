"""Connects to a URL with FFmpeg, within a time limit and with every certificate checked."""

import errno
import ssl
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import av

from foreact.core.addresses import public_name
from foreact.core.errors import VideoError
from foreact.video.decoding import OPEN_OPTIONS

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


def connect(url: str) -> av.container.InputContainer:
    """On another thread, since FFmpeg hears neither Ctrl-C nor, in a name look-up, its time-out."""
    answer: Future[av.container.InputContainer | str] = Future()

    def attempt() -> None:
        give_up_at = time.monotonic() + OPEN_S
        try:
            answer.set_result(_open(url))
        except (av.FFmpegError, OSError, ValueError) as error:
            # RTSP and TLS report a time-out as bad data.
            answer.set_result(_cause(error) if time.monotonic() < give_up_at else _NO_ANSWER)

    thread = threading.Thread(target=attempt, name="foreact-connect", daemon=True)
    thread.start()
    thread.join(OPEN_S)
    outcome = answer.result() if answer.done() else _NO_ANSWER
    if isinstance(outcome, str):
        secure = url.partition(":")[0].endswith("s")
        certificate = " For a certificate of the camera's own, set SSL_CERT_FILE." * secure
        raise VideoError(
            f"{public_name(url)}: cannot be opened ({outcome}). "
            f"Check the address, the password and the network.{certificate}"
        )
    return outcome


@contextmanager
def link_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (av.FFmpegError, OSError) as error:
        raise VideoError(f"{name}: the link was lost ({_cause(error)}).") from None


def _cause(error: Exception) -> str:
    """Never the error's own text, which quotes the URL with its password."""
    if isinstance(error, av.ExitError):
        return _NO_ANSWER
    return getattr(error, "strerror", None) or "not a valid address"


def _options() -> dict[str, str]:
    # The TLS library inside PyAV does not know where this system keeps its certificates.
    trusted = ssl.get_default_verify_paths().cafile
    return _OPTIONS | ({"ca_file": trusted} if trusted else {})


def _open(url: str) -> av.container.InputContainer:
    try:
        return av.open(url, options=_options(), timeout=(OPEN_S, READ_S))
    except av.FFmpegError as error:
        unreadable = isinstance(error, av.InvalidDataError) or error.errno == errno.EIO
        if not (unreadable and url.startswith("http")):
            raise
    # FFmpeg opens the parts of an HLS playlist without `ca_file`, so under TLS it trusts none.
    options = _options() | {"http_persistent": "0"}
    return av.open(
        _redirected(url), format="hls", options=options, timeout=(OPEN_S, READ_S), io_open=_HlsPart
    )


def _redirected(url: str) -> str:
    """Where a playlist really is, since it names its parts from there. PyAV does not tell."""
    from http.client import HTTPException
    from urllib.request import urlopen

    if "@" not in urlsplit(url).netloc:  # urllib would look the password up as a host's name
        tls = ssl.create_default_context()
        with suppress(OSError, HTTPException), urlopen(url, timeout=OPEN_S, context=tls) as answer:
            return str(answer.url)
    return url


class _HlsPart:
    """The bytes of a playlist, key or segment. FFmpeg still does logins, ranges and decryption."""

    def __init__(self, url: str, flags: int, options: dict[str, str]) -> None:
        self._container = av.open(
            url, format="data", options=options | _options(), timeout=(OPEN_S, READ_S)
        )
        self._pieces, self._unread = map(bytes, self._container.demux()), b""

    def read(self, size: int) -> bytes:
        data = self._unread or next(self._pieces, b"")
        self._unread = data[size:]
        return data[:size]

    def close(self) -> None:
        self._container.close()
