"""The addresses of the review page."""

import threading
from typing import Any

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, Response

from foreact.core.errors import ForeactError
from foreact.jobs.review.bouts import ReviewBout
from foreact.jobs.review.session import LONGEST_NAME, Edit, Session
from foreact.jobs.review.view import Clips, view
from foreact.report.html import render
from foreact.report.live_app import Answers, Changes


class _Asked(BaseModel):
    version: int = 0  # of the view that the page shows
    at: ReviewBout | None = None
    onward: bool = False


class _Editing(_Asked):
    edit: Edit


def routes(title: str, train: str, session: Session, clips: Clips) -> tuple[Answers, Changes]:
    lock = threading.Lock()

    def page(request: Request) -> Response:
        values = {"title": title, "train": train, "longest_name": LONGEST_NAME}
        return HTMLResponse(render("review.html", **values))

    def clip(request: Request) -> Response:
        number = request.path_params["number"]
        if number >= len(clips.files):
            return Response(status_code=404)
        return FileResponse(clips.files[number].result())

    def show(body: Any) -> object:
        asked = _Asked.model_validate(body)
        with lock:
            return view(session, clips, asked.at, onward=asked.onward)

    def change(asked: _Asked) -> object:
        with lock:
            if asked.version != session.version:
                return view(session, clips, asked.at, onward=False) | {"stale": True}
            try:
                if isinstance(asked, _Editing):
                    at = session.apply(asked.edit)[0]
                else:
                    undone = session.undo()
                    at = undone.old or undone.new[0]
            except OSError as error:
                raise ForeactError(f"Not saved: {error}. Check the folder and the disk.") from None
            return view(session, clips, at, onward=asked.onward)

    changes: Changes = {
        "/view": show,
        "/edit": lambda body: change(_Editing.model_validate(body)),
        "/undo": lambda body: change(_Asked.model_validate(body)),
    }
    return {"/": page, "/clips/{number:int}": clip}, changes
