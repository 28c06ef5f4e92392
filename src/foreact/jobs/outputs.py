"""Where one source's results go: the files of its run folder, and no one else's."""

import itertools
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from foreact.core.errors import ForeactError, SettingError
from foreact.core.progress import log
from foreact.jobs.sources import Origin
from foreact.jobs.watching import Seen, Watch
from foreact.report.overlay import Overlay
from foreact.report.run_folder import ANNOTATED, PREDICTIONS, RECORD, RunRecord
from foreact.video.overlap import behind
from foreact.video.writer import FILE_TICK, LIVE_TICK, VideoWriter

RUNS = Path("runs")
RESULT_NAMES = (PREDICTIONS, ANNOTATED, RECORD)
SAVE_EVERY_S = 5.0
KEEP_FREE_BYTES = 500_000_000

Output = Callable[[Seen], None]


def new_folder(stem: str) -> Path:
    """Make `runs/<stem>`, or `runs/<stem>-2` and so on when that is taken."""
    RUNS.mkdir(exist_ok=True)
    for name in numbered(stem):
        try:
            (RUNS / name).mkdir()
        except FileExistsError:
            continue
        break
    return RUNS / name


def numbered(stem: str) -> Iterator[str]:
    return itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))


def check_free(folder: Path, origins: Sequence[Origin], *, overwrite: bool) -> None:
    """Refuse a folder in which a run would replace anything but, if asked, an earlier run."""
    if folder.exists() and not folder.is_dir():
        raise SettingError(f"{folder}: is a file. Give --out a folder.")
    taken = _results_in(folder)
    if taken and not (overwrite and (folder / RECORD).is_file()):
        remedy = ", or add --overwrite" if (folder / RECORD).is_file() else ""
        raise SettingError(f"{taken[0]}: already exists. Choose another --out{remedy}.")
    for path, origin in itertools.product(taken, origins):
        if origin.path and origin.path.resolve().is_relative_to(path.resolve()):
            raise SettingError(f"{path}: is a source of this run. Choose another --out.")


def clear(folder: Path) -> None:
    """Make `folder`, less an earlier run's results: a stale one would pass for this run's."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in _results_in(folder):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()


def _results_in(folder: Path) -> list[Path]:
    paths = (folder / name for name in RESULT_NAMES)
    return [path for path in paths if path.exists() or path.is_symlink()]


@contextmanager
def run_files(
    folder: Path, watch: Watch, first: Seen, *, video: bool, record_gb: float
) -> Iterator[Output]:
    """Writes each result to all the folder's files, on another thread."""
    with ExitStack() as stack:
        # Entered first, so that it calls the run complete only once the others have closed.
        count = stack.enter_context(_record(folder, watch, first))
        outputs = [stack.enter_context(_lines(folder / PREDICTIONS))]
        if video and first.image is not None:
            outputs.append(stack.enter_context(_annotated(folder, watch, record_gb)))

        def write(seen: Seen) -> None:
            for output in (*outputs, count):
                output(seen)

        yield stack.enter_context(behind(write))


@contextmanager
def _lines(path: Path) -> Iterator[Output]:
    with path.open("x", encoding="utf-8", newline="\n", buffering=1) as file:
        yield lambda seen: file.writelines([seen.result.to_json() + "\n"])


@contextmanager
def _annotated(folder: Path, watch: Watch, record_gb: float) -> Iterator[Output]:
    path, overlay = folder / ANNOTATED, Overlay(watch.stream.zones)
    tick = LIVE_TICK if watch.live else FILE_TICK
    full = False

    def write(seen: Seen) -> None:
        nonlocal full
        if seen.image is None or full:
            return
        writer.write(overlay.draw(seen.image, seen.result), seen.result.time)
        if full := bool(watch.live) and writer.bytes_written > record_gb * 1e9:
            log.warning(
                f"{path}: reached {record_gb:g} GB at {seen.result.time:.0f} s, and ends there. "
                "The results go on. For a longer recording, raise --record-gb."
            )

    with closing(VideoWriter(path, watch.source.rate, tick)) as writer:
        yield write


@contextmanager
def _record(folder: Path, watch: Watch, first: Seen) -> Iterator[Output]:
    stream, path, live = watch.stream, watch.origin.path, watch.live
    record = RunRecord(
        source=watch.origin.name,
        path=path and str(path.resolve()),
        live=live is not None,
        size=None if first.image is None else (first.image.shape[1], first.image.shape[0]),
        rate=float(watch.source.rate),
        models=list(
            dict.fromkeys(p.model.folder.resolve().name for p in stream.parts.chosen.values())
        ),
        horizon=stream.horizon,
        zones=[str(zone) for zone in stream.zones],
    )
    saved_at = time.monotonic()

    def save() -> None:
        if live:
            record.dropped, record.gaps = live.dropped, list(live.gaps)
        record.save(folder)

    def count(seen: Seen) -> None:
        nonlocal saved_at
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

    save()
    try:
        yield count
        record.complete = True
    except BaseException as error:
        known = isinstance(error, ForeactError | OSError)
        record.problem = str(error) if known else "Interrupted."
        raise
    finally:
        save()
