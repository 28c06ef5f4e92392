"""A page on which a person corrects a run's bouts, into a data set that `train` takes."""

import secrets
import shlex
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from foreact.core.errors import DataError, require_extra
from foreact.core.progress import QUIET, Progress, log
from foreact.core.writing import sweep_drafts, writing_in
from foreact.data.csv_text import tidy_name
from foreact.jobs.review.dataset import BOXES, SEGMENTS
from foreact.jobs.review.footage import Footage, read_footage
from foreact.jobs.review.session import Session
from foreact.jobs.review.view import Clips
from foreact.jobs.summary import folders_below
from foreact.report.live import Server
from foreact.report.run_folder import RECORD

REVIEWED = "reviewed"


class Review(NamedTuple):
    url: str
    out: Path


def review(
    folder: str | Path,
    *,
    out: str | Path | None = None,
    host: str = "127.0.0.1",
    port: int | None = None,
    progress: Progress = QUIET,
) -> Path:
    """Serve the page until Ctrl-C, and return the data set's folder.

    `folder` is a run or holds some. `out` is by default `reviewed` in it; an earlier review there
    goes on.
    """
    with reviewing(folder, out=out, host=host, port=port, progress=progress) as served:
        log.info(f"To review, open {served.url}\nEach edit is saved at once. Ctrl-C ends.")
        with suppress(KeyboardInterrupt):
            while True:
                time.sleep(3600)
    if found := [name for name in (BOXES, SEGMENTS) if (served.out / name).is_file()]:
        train = _train_command(served.out, of_people=BOXES in found)
        log.info(f"The data set is {served.out}. To learn from it: {train}")
    else:
        log.info("No labels were saved.")
    return served.out


@contextmanager
def reviewing(
    folder: str | Path,
    *,
    out: str | Path | None = None,
    host: str = "127.0.0.1",
    port: int | None = None,
    progress: Progress = QUIET,
) -> Iterator[Review]:
    """As `review`, for the length of a `with` block."""
    require_extra("serve", "The review page", "starlette", "uvicorn")
    from foreact.jobs.review.routes import routes

    folder = Path(folder)
    footage, out = _footage_in(folder, progress), Path(out or folder / REVIEWED)
    with (
        writing_in(out),
        tempfile.TemporaryDirectory(prefix="foreact-") as scratch,
        ThreadPoolExecutor(1) as pool,
    ):
        session = Session(footage, out)
        if not session.queue():
            raise DataError(f"{folder}: the model saw nobody and no step, so nothing is to review.")
        sweep_drafts(out)
        train = _train_command(out, of_people=any(each.people for each in footage))
        clips = Clips(session, Path(scratch), pool)
        answers, changes = routes(tidy_name(folder.resolve().name), train, session, clips)
        # Even to look takes the token, as the clips are never blurred.
        with Server(answers, host, port, secrets.token_urlsafe(16), changes) as server:
            yield Review(server.url, out)
        pool.shutdown(cancel_futures=True)


def _train_command(out: Path, *, of_people: bool) -> str:
    return f"foreact train {shlex.quote(str(out))} {'--from default ' * of_people}--out mine"


def _footage_in(folder: Path, progress: Progress) -> list[Footage]:
    if not folder.is_dir():
        problem = "is a file" if folder.exists() else "no such folder"
        raise DataError(f"{folder}: {problem}. Name a folder that `foreact run` wrote.")
    runs = [run for run in folders_below(folder) if (run / RECORD).is_file()]
    if not runs:
        raise DataError(
            f"{folder}: holds no run. Name a folder that `foreact run` wrote. "
            "To review a site's alerts, first run its clips."
        )
    found, problems = [], []
    for run in progress.over(runs, "Reading the runs", len(runs)):
        name = run.relative_to(folder).as_posix() if run != folder else None
        try:
            found.append(read_footage(run, name))
        except DataError as problem:
            problems.append(problem)
    if not found:
        raise problems[0]
    for each in problems:
        log.warning(f"Left out {each}")
    return found
