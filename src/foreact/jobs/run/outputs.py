"""Where results go. An output is a context that yields a function, which takes each result."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from foreact.core.errors import ForeactError
from foreact.core.progress import Progress, log
from foreact.jobs.run.sources import printable
from foreact.jobs.run.watching import Seen, Watch
from foreact.report import bouts, label_exports, track_tables
from foreact.report.overlay import Overlay
from foreact.report.run_folder import ANNOTATED, PREDICTIONS, RECORD, RunRecord
from foreact.video.prefetch import behind
from foreact.video.writer import FILE_TICK, LIVE_TICK, VideoWriter

if TYPE_CHECKING:
    from foreact.report.live import LiveServer

PAGE = "index.html"
# The record is last, so that a folder is known as a run's until all else in it is gone.
RESULT_NAMES = (
    PREDICTIONS,
    ANNOTATED,
    *track_tables.FILES,
    *bouts.FILES,
    *label_exports.FILES,
    PAGE,
    "page",
    RECORD,
)
SAVE_EVERY_S = 5.0
KEEP_FREE_BYTES = 500_000_000

Output = Callable[[Seen], None]


@contextmanager
def lines(file: TextIO) -> Iterator[Output]:
    def write(seen: Seen) -> None:
        file.write(seen.result.to_json() + "\n")
        file.flush()

    yield write


@contextmanager
def bar(progress: Progress, watch: Watch) -> Iterator[Output]:
    live = watch.live
    with progress.task(watch.origin.name, watch.expected_frames) as update:
        yield lambda seen: update(seen.result.frame + 1, f"{live.dropped} dropped" if live else "")


@contextmanager
def served(server: LiveServer, watch: Watch) -> Iterator[Output]:
    """Holds a recording to its own pace, so that it can be watched."""
    live, zero_at = watch.live, time.monotonic()

    def publish(seen: Seen) -> None:
        delay_s = (live.now_s() if live else time.monotonic() - zero_at) - seen.result.time
        if not live:
            time.sleep(max(0.0, -delay_s))
        server.publish(seen.result, seen.image, max(0.0, delay_s), live.dropped if live else 0)

    log.info(f"Watch it at {server.url}")
    yield publish


@contextmanager
def files(folder: Path, watch: Watch, video_gb: float | None, job: str | None) -> Iterator[Output]:
    """A whole run folder, written on another thread. Without `video_gb` it gets no video."""
    with ExitStack() as stack:
        # Entered first, so that it calls the run complete only once the others have closed.
        count = stack.enter_context(_record(folder, watch, job))
        file = stack.enter_context((folder / PREDICTIONS).open("x", encoding="utf-8", newline=""))
        outputs = [stack.enter_context(lines(file)), count]
        if watch.size:
            tables = track_tables.TrackTables(folder, events=bool(watch.stream.zones))
            stack.enter_context(tables)
            outputs.append(lambda seen: tables.add(seen.result))
        if video_gb and watch.size:
            outputs.append(stack.enter_context(_annotated(folder / ANNOTATED, watch, video_gb)))

        def write(seen: Seen) -> None:
            for output in outputs:
                output(seen)

        yield stack.enter_context(behind(write))


@contextmanager
def _annotated(path: Path, watch: Watch, live_gb: float) -> Iterator[Output]:
    overlay, full = Overlay(watch.stream.zones), False

    def write(seen: Seen) -> None:
        nonlocal full
        if seen.image is None or full:
            return
        writer.write(overlay.draw(seen.image, seen.result), seen.result.time)
        if full := bool(watch.live) and writer.bytes_written > live_gb * 1e9:
            log.warning(
                f"{path}: reached {live_gb:g} GB at {seen.result.time:.0f} s, and ends there. "
                "The results go on. For a longer recording, raise --record-gb."
            )

    tick = LIVE_TICK if watch.live else FILE_TICK
    with closing(VideoWriter(path, watch.source.rate, tick)) as writer:
        yield write


@contextmanager
def _record(folder: Path, watch: Watch, job: str | None) -> Iterator[Output]:
    """Keeps `run.json` true, and at the end writes what is made from the finished files."""
    live, record, saved_at = watch.live, _describe(watch), time.monotonic()
    record.job, size = job, record.size

    def save() -> None:
        if live:
            record.dropped, record.gaps = live.dropped, list(live.gaps)
        record.save(folder)

    def count(seen: Seen) -> None:
        nonlocal saved_at, size
        if seen.size and seen.size != size:
            size = seen.size
            record.size_changes.append((seen.result.time, size))
        record.frames += 1
        record.duration_s = round(seen.result.time + 1 / record.rate, 6)
        if time.monotonic() - saved_at > SAVE_EVERY_S:
            saved_at = time.monotonic()
            save()
            if live and shutil.disk_usage(folder).free < KEEP_FREE_BYTES:
                raise ForeactError(
                    f"{folder}: under {KEEP_FREE_BYTES // 10**6} MB are left on the disk, "
                    "so the run stops. Make room, or send the results to a pipe with --out -."
                )

    @contextmanager
    def noting_failure() -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            cause = "Interrupted." if isinstance(error, KeyboardInterrupt) else str(error)
            record.complete, record.problem = False, record.problem or printable(cause)
            raise
        finally:
            save()

    save()
    try:
        with noting_failure():
            yield count
            record.complete = True
    finally:
        if record.frames:
            with noting_failure():
                _write_reports(folder)


def _describe(watch: Watch) -> RunRecord:
    stream, path = watch.stream, watch.origin.path
    models = (part.model.folder.resolve().name for part in stream.parts.chosen.values())
    return RunRecord(
        source=watch.origin.name,
        path=None if path is None else printable(str(path.resolve())),
        live=watch.live is not None,
        size=watch.size,
        rate=float(watch.source.rate),
        models=list(dict.fromkeys(models)),
        horizon=stream.horizon,
        zones=[str(zone) for zone in stream.zones],
    )


def _write_reports(folder: Path) -> None:
    from foreact.report.run_page import write_page

    bouts.write_bouts(folder)
    label_exports.write_exports(folder)
    write_page(folder)  # last, since it links the rest
