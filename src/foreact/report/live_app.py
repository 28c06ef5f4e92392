"""Who may use a server, and who may change something through it."""

import ipaddress
import json
import secrets
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from foreact.core.errors import ForeactError
from foreact.core.settings import first_problem

MAX_CHANGE_BYTES = 2**16
_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}

Answers = dict[str, Callable[[Request], Response]]  # by path
Changes = dict[str, Callable[[Any], object]]  # by path; each takes JSON and gives JSON
_Endpoint = Callable[[Request], Awaitable[Response]]


@dataclass(frozen=True)
class Access:
    names: Collection[str]  # that this machine may be called by
    token: str
    is_open: bool  # to look at, without the token

    def refusal(self, request: Request) -> Response | None:
        if not self._is_ours(request.headers.get("host", "")):
            return PlainTextResponse("Unknown host. Use the address that foreact printed.", 400)
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        given = bearer if scheme.lower() == "bearer" else ""
        if request.method != "POST":
            if self.is_open:
                return None
            given = given or request.query_params.get("token", "")
        # A change takes the token from the header alone. Another site's page cannot set that.
        if not secrets.compare_digest(given.encode(), self.token.encode()):
            problem = "The token is wrong or missing. Use the address that foreact printed."
            return PlainTextResponse(problem, 401, {"WWW-Authenticate": "Bearer"})
        return None

    def _is_ours(self, host: str) -> bool:
        """A web site can point a name of its own at this machine. It cannot do so with a number."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            if name in self.names:
                return True
            return ipaddress.ip_address(name).is_loopback or not self.is_open
        except ValueError:
            return False


def make_app(answers: Answers, changes: Changes, access: Access) -> Starlette:
    def guarded(work: _Endpoint) -> _Endpoint:
        async def endpoint(request: Request) -> Response:
            try:
                response = access.refusal(request) or await work(request)
            except ForeactError as error:
                response = PlainTextResponse(str(error).encode(errors="replace"), 422)
            except ValidationError as error:
                response = PlainTextResponse(f"{first_problem(error)}.", 422)
            response.headers.update(_HEADERS)
            return response

        return endpoint

    def answering(answer: Callable[[Request], Response]) -> _Endpoint:
        return guarded(lambda request: run_in_threadpool(answer, request))

    def changing(change: Callable[[Any], object]) -> _Endpoint:
        async def work(request: Request) -> Response:
            if int(request.headers.get("content-length", MAX_CHANGE_BYTES)) >= MAX_CHANGE_BYTES:
                return PlainTextResponse("The change is too long, or does not say how long.", 413)
            try:
                asked = json.loads(await request.body())
            except ValueError, RecursionError:
                return PlainTextResponse("The change is not JSON.", 400)
            return JSONResponse(await run_in_threadpool(change, asked))

        return guarded(work)

    routes = [Route(path, answering(answer)) for path, answer in answers.items()]
    routes += [Route(path, changing(each), methods=["POST"]) for path, each in changes.items()]
    return Starlette(routes=routes)
