"""The server of `run --serve` and of `watch`."""

import contextlib
import ipaddress
import secrets
import socket
import threading
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Self
from urllib.parse import urlencode

from foreact.core.addresses import masked
from foreact.core.arrays import Image
from foreact.core.errors import SettingError, require_extra
from foreact.core.progress import log
from foreact.core.results import Result
from foreact.core.scene import Scene
from foreact.core.zone import ZoneLike

if TYPE_CHECKING:
    from foreact.report.live_app import Answers, Changes

USUAL_PORT = 8765
FAREWELL_S = 1.5  # long enough for an open page to ask once more, and learn how the run ended


class Server:
    """Answers from a thread of its own, inside a `with` block.

    `changes` always need the token, which `edit_url` holds. On loopback, looking needs none
    unless one is given.
    """

    def __init__(
        self,
        answers: Answers,
        host: str,
        port: int | None,
        token: str | None,
        changes: Changes | None = None,
    ) -> None:
        import uvicorn

        from foreact.report.live_app import Access, make_app

        listener = _listen(host, port)
        bound, self.port = listener.getsockname()[:2]
        address, names = ipaddress.ip_address(bound), {"localhost", host.lower()}
        is_open, token = address.is_loopback and not token, token or secrets.token_urlsafe(16)
        if not address.is_loopback:
            machine = socket.gethostname().lower()
            names |= {machine, f"{machine}.local"}
            host = machine if address.is_unspecified else host
        home = f"http://{f'[{host}]' if ':' in host else host}:{self.port}/"
        self.edit_url = f"{home}?{urlencode({'token': token})}"
        self.url = home if is_open else self.edit_url
        config = uvicorn.Config(
            make_app(answers, changes or {}, Access(names, token, is_open)),
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="critical",  # an access log would hold the token
            timeout_graceful_shutdown=1,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)

    def log_edit_url(self) -> None:
        if self.edit_url != self.url:
            log.info(f"To draw zones and acknowledge events, open {self.edit_url}")

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._server.should_exit = True
        self._thread.join()


class LiveServer(Server):
    """Serves the results that it is given, from a thread of its own, inside a `with` block.

    Without `port` it takes 8765, or any free one. On any address but loopback it needs a token,
    and makes one if none is given. `url` holds it. The history is kept in the folder `records`,
    or else until the block ends.
    """

    def __init__(
        self,
        title: str = "Live",
        *,
        zones: Scene | ZoneLike | Iterable[ZoneLike] | None = None,
        host: str = "127.0.0.1",
        port: int | None = None,
        token: str | None = None,
        records: str | Path | None = None,
    ) -> None:
        require_extra("serve", "The live page", "starlette", "uvicorn")
        from foreact.report.live_feed import Feed
        from foreact.report.live_routes import feed_answers, page_answers, page_changes

        feed = self._feed = Feed(title, Scene.of(zones), Path(records) if records else None)
        answers = page_answers(title, feed) | feed_answers(feed)
        super().__init__(answers, host, port, token, page_changes(feed))

    def __exit__(self, *error: object) -> None:
        cause, problem = error[1] if error else None, None
        if isinstance(cause, Exception):
            problem = masked(str(cause) or repr(cause)).encode(errors="replace").decode()
        try:
            self._feed.end(problem)
            if time.monotonic() - self._feed.viewed_at < 2 * FAREWELL_S:
                time.sleep(FAREWELL_S)
        finally:
            super().__exit__(*error)
            self._feed.close()

    def follow(self, title: str, scene: Scene, arm: Callable[[Scene], str] | None = None) -> None:
        """Call it before each new source. `arm` gets the scene when it is changed on the page."""
        self._feed.follow(title, scene, arm)

    def publish(
        self, result: Result, image: Image | None = None, delay_s: float = 0.0, dropped: int = 0
    ) -> None:
        """Offer a result and its plain frame. It never waits. Do not change `image` afterwards."""
        self._feed.publish(result, image, delay_s, dropped)


def _listen(host: str, port: int | None) -> socket.socket:
    if not host:  # the system would take it for every address
        raise SettingError("The host is empty. Give an address, such as 127.0.0.1.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    if port is None:
        with contextlib.suppress(OSError):
            return socket.create_server((host, USUAL_PORT), family=family)
    if not 0 <= (port or 0) <= 65535:
        raise SettingError(f"The port is {port}. Give 0 to 65535.")
    try:
        return socket.create_server((host, port or 0), family=family)
    except OSError as error:
        raise SettingError(
            f"Cannot listen on {host}, port {port or USUAL_PORT}: {error.strerror}. "
            "Choose another --host or --port."
        ) from None
