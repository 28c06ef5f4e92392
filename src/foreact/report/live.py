"""The server of `run --serve` and of `watch`."""

import contextlib
import ipaddress
import secrets
import socket
import threading
from collections.abc import Iterable
from typing import TYPE_CHECKING, Self
from urllib.parse import urlencode

from foreact.core.arrays import Image
from foreact.core.errors import SettingError, require_extra
from foreact.core.results import Result
from foreact.core.scene import Scene
from foreact.core.zone import ZoneLike
from foreact.report.live_feed import Feed

if TYPE_CHECKING:
    from foreact.report.live_app import Answers

USUAL_PORT = 8765


class Server:
    """Answers from a thread of its own, inside a `with` block."""

    def __init__(self, answers: Answers, host: str, port: int | None, token: str | None) -> None:
        import uvicorn

        from foreact.report.live_app import Access, make_app

        listener = _listen(host, port)
        bound, self.port = listener.getsockname()[:2]
        address, names = ipaddress.ip_address(bound), {"localhost", host.lower()}
        if not address.is_loopback:
            token, machine = token or secrets.token_urlsafe(16), socket.gethostname().lower()
            names |= {machine, f"{machine}.local"}
            host = machine if address.is_unspecified else host
        query = f"?{urlencode({'token': token})}" if token else ""
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.port}/{query}"
        config = uvicorn.Config(
            make_app(answers, Access(names, token)),
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="critical",  # an access log would hold the token
            timeout_graceful_shutdown=1,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._server.should_exit = True
        self._thread.join()


class LiveServer(Server):
    """Serves the results that it is given, from a thread of its own, inside a `with` block.

    Without `port` it takes 8765, or any free one. On any address but loopback it needs a token,
    and makes one if none is given. `url` holds it.
    """

    def __init__(
        self,
        title: str = "Live",
        *,
        zones: Scene | ZoneLike | Iterable[ZoneLike] | None = None,
        host: str = "127.0.0.1",
        port: int | None = None,
        token: str | None = None,
    ) -> None:
        require_extra("serve", "The live page", "starlette", "uvicorn")
        from foreact.report.live_app import live_answers

        self._feed = Feed(title, Scene.of(zones))
        super().__init__(live_answers(self._feed), host, port, token)

    def __exit__(self, *error: object) -> None:
        self._feed.ended = True
        super().__exit__(*error)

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
