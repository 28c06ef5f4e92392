"""The addresses behind the live page, for one stream or for all of a site's cameras.

The page asks for each thing afresh and keeps no connection open. So a slow link shows fewer
pictures and never older ones, and any number of tabs fit in a browser's six connections.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Any, Protocol

import cv2
import numpy as np
from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import (
    FileResponse,
    HTMLResponse,
    JSONResponse,
    Response,
    StreamingResponse,
)

from foreact.core.errors import SettingError
from foreact.core.scene import Redrawing
from foreact.report.archive import Archive
from foreact.report.history import PAGE_ROWS, Entry, Search
from foreact.report.html import render
from foreact.report.live_app import Answers, Changes
from foreact.report.live_feed import Feed
from foreact.report.shot import SIDES, Shot
from foreact.video.pictures import to_jpeg

RESULTS_EVERY_S = 0.02
KEEP_ALIVE_S = 10.0
SHOWN_ALARMS = 3
THUMBNAIL_SIDE = 192


class Watched(Protocol):
    @property
    def archive(self) -> Archive | None: ...

    def view(self) -> dict[str, Any]:
        """The `status`, the `faults` and the `cameras`."""

    def shot(self, camera: str) -> Shot | None: ...

    def redraw(self, camera: str, change: Redrawing) -> str:
        """Says where the change is saved."""


class _Viewer(BaseModel):
    zones: bool = True  # whether their events raise an alarm
    side: int = SIDES[0]
    seen: str = ""  # the id of the shot that the page has


class _Acknowledgement(BaseModel, extra="forbid"):
    key: str
    earlier: bool = False  # also every alarm before it


class _Drawing(BaseModel, extra="forbid"):
    camera: str
    change: Redrawing


def page_answers(title: str, watched: Watched) -> Answers:
    def view(request: Request) -> Response:
        viewer, archive = _Viewer.model_validate(dict(request.query_params)), watched.archive
        alarms = archive.alarms.open(zones=viewer.zones) if archive else []
        gravest = sorted(alarms, key=lambda entry: entry.gravity)[::-1]
        return JSONResponse(
            watched.view()
            | {
                "revision": archive and archive.revision,
                "alarms": [row(entry) for entry in gravest[:SHOWN_ALARMS]],
                "alarmCount": len(alarms),
                "lastAlarm": alarms[-1].key if alarms else None,
            }
        )

    def frame(request: Request) -> Response:
        viewer = _Viewer.model_validate(dict(request.query_params))
        shot = watched.shot(request.path_params["camera"])
        if shot is None or shot.id == viewer.seen:
            return Response(status_code=204)
        return Response(shot.packed(viewer.side), media_type="application/octet-stream")

    def history(request: Request) -> Response:
        search = Search.model_validate(dict(request.query_params))
        found = watched.archive.search(search) if watched.archive else []
        rows = list(map(row, found[:PAGE_ROWS]))
        return JSONResponse({"events": rows, "more": len(found) > PAGE_ROWS})

    def row(entry: Entry) -> dict[str, Any]:
        archive = watched.archive
        return entry.to_dict() | {
            "gravity": entry.gravity,
            "open": bool(archive and entry.key in archive.alarms),
            "kept": list(archive.evidence(entry)) if archive else [],
        }

    def record(request: Request) -> Response:
        archive, kind = watched.archive, request.path_params["kind"]
        found = archive.search(Search(key=request.path_params["key"])) if archive else []
        kept = archive.evidence(found[0]) if archive and found else {}
        if kind == "thumbnail" and "picture" in kept:  # small, to leave the link to the cameras
            image = cv2.imdecode(np.fromfile(kept["picture"], np.uint8), cv2.IMREAD_COLOR_RGB)
            if image is not None:
                return Response(to_jpeg(np.asarray(image), THUMBNAIL_SIDE), media_type="image/jpeg")
        return FileResponse(kept[kind]) if kind in kept else Response(status_code=404)

    def page(request: Request) -> Response:
        # In another site's frame, a click could be lured onto its buttons.
        return HTMLResponse(render("live.html", title=title), headers={"X-Frame-Options": "DENY"})

    return {
        "/": page,
        "/view": view,
        "/frames/{camera}": frame,
        "/history": history,
        "/history/{key}/{kind}": record,
    }


def page_changes(watched: Watched) -> Changes:
    def acknowledge(asked: Any) -> object:
        given = _Acknowledgement.model_validate(asked)
        if watched.archive is None:
            raise SettingError("There are no events yet.")
        watched.archive.acknowledge(given.key, earlier=given.earlier)
        return {}

    def redraw(asked: Any) -> object:
        drawing = _Drawing.model_validate(asked)
        return {"message": watched.redraw(drawing.camera, drawing.change)}

    return {"/acknowledge": acknowledge, "/shapes": redraw}


def feed_answers(feed: Feed) -> Answers:
    """What `run --serve` gives to programs."""

    def health(request: Request) -> Response:
        state = feed.health()
        return JSONResponse(state, 503 if state["status"] == "stalled" else 200)

    def results(request: Request) -> Response:
        last = request.headers.get("last-event-id", "")
        resumes = last.isdecimal() and len(last) < 20 and int(last) <= feed.count
        sent = int(last) if resumes else max(feed.count - 1, 0)
        return StreamingResponse(_messages(feed, sent), media_type="text/event-stream")

    return {"/health": health, "/events": results}


async def _messages(feed: Feed, sent: int) -> AsyncIterator[bytes]:
    """Each client pulls at its own pace, so a slow one holds up nothing but itself."""
    sent_at = time.monotonic()
    yield b"retry: 1000\n\n"
    while not feed.ended or sent < feed.count:
        if sent < feed.count:
            (sent, message), sent_at = feed.results_after(sent), time.monotonic()
            yield message
        elif time.monotonic() - sent_at > KEEP_ALIVE_S:
            sent_at = time.monotonic()
            yield b":\n\n"
        await asyncio.sleep(RESULTS_EVERY_S)
    yield b"event: end\ndata: {}\n\n"
