"""Where results go. An output is a context that yields a function, which takes each result."""

import mmap
import os
import shlex
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from foreact.core.checksums import checksum, set_aside
from foreact.core.errors import DiskFullError
from foreact.core.progress import Progress, log
from foreact.core.scene import Scene
from foreact.core.signals import is_stopping, uninterrupted
from foreact.core.writing import explaining_full_disk
from foreact.events.cameras import clock_time
from foreact.jobs.run.pipeline import FrameResult, Pipeline
from foreact.jobs.run.sources import printable
from foreact.report import bouts, cycles, label_exports, track_tables
from foreact.report.overlay import Overlay
from foreact.report.run_folder import (
    ANNOTATED,
    MOMENTS,
    PAGE,
    PAGE_PARTS,
    PREDICTIONS,
    RECORD,
    RunRecord,
)
from foreact.video.prefetch import in_background
from foreact.video.writer import FILE_TICK, LIVE_TICK, VideoWriter

if TYPE_CHECKING:
    from foreact.report.live import LiveServer

STREAMED_FILES = (PREDICTIONS, ANNOTATED, *track_tables.FILES)  # grow with each frame
REPORT_FILES = (
    *bouts.FILES,
    cycles.CYCLES,
    *label_exports.FILES,
    f"{PAGE_PARTS}/[0-9]*.js",
    MOMENTS,
    PAGE,
)
RESULT_NAMES = (*(name.partition("/")[0] for name in STREAMED_FILES + REPORT_FILES), RECORD)
RESERVE_BYTES = 2**16  # held back, so that even on a full disk the record can say what happened
SAVE_EVERY_S = 5.0
KEEP_FREE_BYTES = 500_000_000

Output = Callable[[FrameResult], None]


def found_in(folder: Path, patterns: Iterable[str]) -> dict[str, Path]:
    """What matches, by its path below `folder`."""
    paths = (path for pattern in patterns for path in sorted(folder.glob(pattern)))
    return {path.relative_to(folder).as_posix(): path for path in paths}


@contextmanager
def json_lines(file: TextIO) -> Iterator[Output]:
    def write(step: FrameResult) -> None:
        file.write(step.result.to_json() + "\n")
        file.flush()

    yield write


@contextmanager
def progress_bar(progress: Progress, pipeline: Pipeline) -> Iterator[Output]:
    live = pipeline.live
    with progress.task(pipeline.origin.name, pipeline.expected_frames) as update:
        yield lambda step: update(step.result.frame + 1, f"{live.dropped} dropped" if live else "")


@contextmanager
def live_page(server: LiveServer, pipeline: Pipeline) -> Iterator[Output]:
    """Holds a recording to its own pace, so that it can be watched."""
    live, zero_at = pipeline.live, time.monotonic()

    def publish(step: FrameResult) -> None:
        delay_s = (live.now_s() if live else time.monotonic() - zero_at) - step.result.time
        if not live:
            time.sleep(max(0.0, -delay_s))
        server.publish(step.result, step.image, max(0.0, delay_s), live.dropped if live else 0)

    def arm(scene: Scene) -> str:
        pipeline.stream.redraw(scene)
        texts = scene.texts()
        shapes = (("--zone", "zones"), ("--line", "lines"), ("--mask", "masks"))
        options = shlex.join(f"{flag}={text}" for flag, kind in shapes for text in texts[kind])
        log.info(message := f"To start like this again, give: {options or 'no zone, line or mask'}")
        return message

    server.follow(pipeline.origin.name, pipeline.stream.scene, arm)
    log.info(f"Watch it at {server.url}")
    server.log_edit_url()
    yield publish


@contextmanager
def run_folder(
    folder: Path, pipeline: Pipeline, video_gb: float | None, job: str | None
) -> Iterator[Output]:
    """A whole run folder, written on another thread. Without `video_gb` it gets no video."""
    names = [PREDICTIONS] + [track_tables.EVENTS] * pipeline.stream.has_events
    if pipeline.size:
        names += [track_tables.ACTORS, track_tables.MOT_TEXT]
        names += [ANNOTATED] * bool(video_gb)
    with ExitStack() as closing_phase, ExitStack() as stack:
        # Entered first, so that it calls the run complete only once the others have closed.
        count = stack.enter_context(_record(folder, pipeline, job, names))
        file = stack.enter_context((folder / PREDICTIONS).open("x", encoding="utf-8", newline=""))
        outputs = [stack.enter_context(json_lines(file)), count]
        tables = track_tables.TrackTables(
            folder, people=bool(pipeline.size), events=pipeline.stream.has_events
        )
        stack.enter_context(tables)
        outputs.append(lambda step: tables.add(step.result))
        if video_gb and pipeline.size:
            outputs.append(
                stack.enter_context(_annotated_video(folder / ANNOTATED, pipeline, video_gb))
            )

        def write(step: FrameResult) -> None:
            for output in outputs:
                output(step)

        try:
            yield stack.enter_context(in_background(write))
        finally:
            closing_phase.enter_context(uninterrupted())


@contextmanager
def _annotated_video(path: Path, pipeline: Pipeline, live_gb: float) -> Iterator[Output]:
    overlay, full = Overlay(pipeline.stream.scene), False

    def write(step: FrameResult) -> None:
        nonlocal full
        if step.image is None or full:
            return
        overlay.scene = pipeline.stream.scene  # the live page may change it
        writer.write(overlay.draw(step.image, step.result), step.result.time)
        if full := bool(pipeline.live) and writer.bytes_written > live_gb * 1e9:
            log.warning(
                f"{path}: reached {live_gb:g} GB at {step.result.time:.0f} s, and ends there. "
                "The results go on. For a longer recording, raise --record-gb."
            )

    tick = LIVE_TICK if pipeline.live else FILE_TICK
    with closing(VideoWriter(path, pipeline.source.rate, tick)) as writer:
        yield write


@contextmanager
def _record(
    folder: Path, pipeline: Pipeline, job: str | None, names: list[str]
) -> Iterator[Output]:
    """Keeps `run.json` true while the files in `names` grow, and then writes the reports."""
    live, record, saved_at = pipeline.live, _describe(pipeline), time.monotonic()
    record.job, record.files, size = job, dict.fromkeys(names), record.size

    def save() -> None:
        if live:
            record.dropped, record.gaps = live.dropped, list(live.gaps)
        for name, texts in pipeline.stream.scene.texts().items():  # the live page may change them
            setattr(record, name, texts)
        record.save(folder)

    def count(step: FrameResult) -> None:
        nonlocal saved_at, size
        if step.size and step.size != size:
            size = step.size
            record.size_changes.append((step.result.time, size))
        record.frames += 1
        record.duration_s = round(step.result.time + 1 / record.rate, 6)
        if time.monotonic() - saved_at > SAVE_EVERY_S:
            saved_at = time.monotonic()
            with suppress(PermissionError):  # on Windows, a reader may bar it for the moment
                save()
            if live:
                _check_room(folder)

    @contextmanager
    def noting_failure() -> Iterator[None]:
        try:
            with explaining_full_disk(folder):
                yield
        except BaseException as error:
            cause = "Interrupted." if is_stopping() else printable(str(error))
            record.complete, record.problem = False, record.problem or cause
            raise

    def note_checksums(patterns: Iterable[str]) -> None:
        found = {name: checksum(path) for name, path in found_in(folder, patterns).items()}
        record.files = {**{name: known for name, known in record.files.items() if known}, **found}

    def write_reports() -> None:
        from foreact.report.run_page import write_page

        set_aside(found_in(folder, REPORT_FILES).values(), folder)  # put there during the run
        record.files |= dict.fromkeys(REPORT_FILES)
        try:
            save()
            bouts.write_bouts(folder)
            cycles.write_cycles(folder)
            label_exports.write_exports(folder)
            record.complete = record.problem is None  # on disk, only once the page is there too
            write_page(folder, record)  # last, since it links the rest
        finally:
            note_checksums(REPORT_FILES)

    with tempfile.TemporaryFile(dir=folder, buffering=0) as reserve:
        reserve.write(os.urandom(RESERVE_BYTES))  # zeros take no room on some disks
        save()
        try:
            with noting_failure():
                yield count
        finally:
            try:
                with noting_failure():
                    for path in found_in(folder, set(names) - {ANNOTATED}).values():
                        _drop_cut_line(path)
                    note_checksums(names)
                    if record.frames:
                        write_reports()
            finally:
                reserve.close()
                save()


def _check_room(folder: Path) -> None:
    """A live run would fill the disk. Its page will need a third of its results' room."""
    needed = KEEP_FREE_BYTES + (folder / PREDICTIONS).stat().st_size // 2
    if shutil.disk_usage(folder).free < needed:
        raise DiskFullError(
            f"{folder}: under {needed // 10**6} MB are left on the disk, "
            "so the run stops. Make room, or send the results to a pipe with --out -."
        )


def _drop_cut_line(path: Path) -> None:
    """A disk fills in the middle of a line."""
    if size := path.stat().st_size:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            whole = data.rfind(b"\n") + 1
        if whole < size:
            os.truncate(path, whole)


def _describe(pipeline: Pipeline) -> RunRecord:
    stream, path = pipeline.stream, pipeline.origin.path
    models = (part.model.folder.resolve().name for part in stream.parts.chosen.values())
    return RunRecord(
        source=pipeline.origin.name,
        path=None if path is None else printable(str(path.resolve())),
        live=pipeline.live is not None,
        started=pipeline.live and datetime.fromisoformat(clock_time(pipeline.live.now_s())),
        size=pipeline.size,
        rate=float(pipeline.source.rate),
        models=list(dict.fromkeys(models)),
        detector_class=stream.detector_class,
        horizon=stream.horizon,
        **stream.scene.texts(),
    )
