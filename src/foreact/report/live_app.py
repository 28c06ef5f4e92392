"""The live page's four addresses, and who may use a server."""

import asyncio
import ipaddress
import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import (
    HTMLResponse,
    JSONResponse,
    PlainTextResponse,
    Response,
    StreamingResponse,
)
from starlette.routing import Route

from foreact.report.html import render
from foreact.report.live_feed import Feed

VIEW_EVERY_S = 1 / 15
RESULTS_EVERY_S = 0.02
KEEP_ALIVE_S = 10.0
_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}

Answers = dict[str, Callable[[Request], Response]]  # by path


@dataclass(frozen=True)
class Access:
    names: Collection[str]  # that this machine may be called by
    token: str | None

    def refusal(self, request: Request) -> Response | None:
        if not self._is_ours(request.headers.get("host", "")):
            return PlainTextResponse("Unknown host. Use the address that foreact printed.", 400)
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        given = bearer if scheme.lower() == "bearer" else request.query_params.get("token", "")
        if self.token and not secrets.compare_digest(given.encode(), self.token.encode()):
            problem = "The token is wrong or missing. Use the address that foreact printed."
            return PlainTextResponse(problem, 401, {"WWW-Authenticate": "Bearer"})
        return None

    def _is_ours(self, host: str) -> bool:
        """A web site can point a name of its own at this machine. It cannot do so with a number."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            if name in self.names:
                return True
            return ipaddress.ip_address(name).is_loopback or bool(self.token)
        except ValueError:
            return False


def live_answers(feed: Feed) -> Answers:
    def page(request: Request) -> Response:
        return HTMLResponse(render("live.html", title=feed.title))

    def health(request: Request) -> Response:
        state = feed.health()
        return JSONResponse(state, 503 if state["status"] == "stalled" else 200)

    def view(request: Request) -> Response:
        return _event_stream(feed, lambda _: feed.view(), 0, VIEW_EVERY_S)

    def results(request: Request) -> Response:
        last = request.headers.get("last-event-id", "")
        resumes = last.isdecimal() and len(last) < 20 and int(last) <= feed.count
        sent = int(last) if resumes else max(feed.count - 1, 0)
        return _event_stream(feed, feed.results_after, sent, RESULTS_EVERY_S)

    return {"/": page, "/health": health, "/view": view, "/events": results}


def make_app(answers: Answers, access: Access) -> Starlette:
    def guarded(answer: Callable[[Request], Response]) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            response = access.refusal(request) or answer(request)
            response.headers.update(_HEADERS)
            return response

        return endpoint

    return Starlette(routes=[Route(path, guarded(answer)) for path, answer in answers.items()])


def _event_stream(
    feed: Feed, after: Callable[[int], tuple[int, bytes]], first: int, every_s: float
) -> Response:
    """Each client pulls at its own pace, so a slow one holds up nothing but itself."""

    async def messages() -> AsyncIterator[bytes]:
        sent, sent_at = first, time.monotonic()
        yield b"retry: 1000\n\n"
        while not feed.ended or sent < feed.count:
            if sent < feed.count:
                (sent, message), sent_at = after(sent), time.monotonic()
                yield message
            elif time.monotonic() - sent_at > KEEP_ALIVE_S:
                sent_at = time.monotonic()
                yield b":\n\n"
            await asyncio.sleep(every_s)
        yield b"event: end\ndata: {}\n\n"

    return StreamingResponse(messages(), media_type="text/event-stream")
