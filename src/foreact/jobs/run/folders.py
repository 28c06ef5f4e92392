"""Chooses each source's run folder, and replaces only what a run wrote and nobody has changed."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath

from foreact.core.cache import digest, file_stamp
from foreact.core.checksums import checksum, is_sealed, set_aside
from foreact.core.errors import BusyError, DataError, SettingError
from foreact.core.progress import log
from foreact.core.signals import uninterrupted
from foreact.core.writing import sweep_drafts, writing_in
from foreact.jobs.run.outputs import REPORT_FILES, RESULT_NAMES, STREAMED_FILES, found_in
from foreact.jobs.run.sources import Origin
from foreact.report.run_folder import PAGE, PAGE_PARTS, RECORD, is_run_folder, read_record
from foreact.report.track_tables import EVENTS

RUNS = Path("runs")
ORPHAN_WAIT_S = 10.0  # the workers of a killed command close their files before they end
_UNSEALED_INDEX = b'<ul class="card wide gallery">'  # how an index without a seal is known


class InTheWayError(SettingError):
    """A run would replace someone's own file."""


def unused_folders(stem: str) -> Iterator[Path]:
    return (RUNS / name for name in _numbered(stem) if not (RUNS / name).exists())


@contextmanager
def root_folder(out: Path | None, stem: str) -> Iterator[Path]:
    """`out`, or else a new folder under `runs/`, with other commands kept out of it."""
    with ExitStack() as stack:
        if out is not None:
            stack.enter_context(writing_in(out))
        new = unused_folders(stem)
        while out is None:
            with suppress(BusyError):  # two runs may start together
                stack.enter_context(writing_in(folder := next(new)))
                out = folder
        yield out


class RunFolders:
    """Checks all the folders at once, and touches none before `cleared`.

    A `collection` of sources gets a folder each under `root`. `inputs` are files that the run
    reads, which it must not replace. The end of a `with` block indexes a collection, and after an
    error says what was kept.

    A folder that holds the same `job` on the same source is this run's own: it is `finished`, or
    else it may be made again.
    """

    def __init__(
        self,
        root: Path,
        origins: Sequence[Origin],
        inputs: Iterable[Path],
        *,
        collection: bool,
        overwrite: bool,
        has_zones: bool,
        job: str | None,
    ) -> None:
        self.root, self._collection = root, collection
        self._overwrite, self._has_zones = overwrite, has_zones
        self._made: set[Path] = set()
        names = _distinct(origin.stem for origin in origins) if collection else [""]
        self._folders = {origin: root / name for origin, name in zip(origins, names, strict=True)}
        self.jobs: dict[Origin, str] = {}
        for origin in origins:
            with suppress(OSError):  # the source's own turn reports it
                if job and origin.path:
                    self.jobs[origin] = digest(job, file_stamp(origin.path))
        own = set(filter(self._owns, origins))
        self.finished = {o for o in own if not overwrite and _is_finished(self._folders[o])}
        _check_root(root, collection=collection, overwrite=overwrite or bool(own))
        read = {above for path in inputs for above in (path.resolve(), *path.resolve().parents)}
        for origin, folder in self._folders.items():
            if needed := [path for path in _results_in(folder) if path.resolve() in read]:
                raise SettingError(f"{needed[0]}: this run reads it. Choose another --out.")
            if overwrite or origin not in own:  # else an edit stops that one source, in its turn
                self._replaceable(origin)

    def __enter__(self) -> None:
        if self.finished:
            log.info(f"Skipping the {len(self.finished)} sources that {self.root} already holds.")

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        with uninterrupted():
            runs = {
                origin: folder
                for origin, folder in self._folders.items()
                if is_run_folder(folder) and (folder in self._made or self._owns(origin))
            }
            if kind and runs:
                marked = "" if self._collection else ", marked incomplete"
                log.warning(f"The results so far are in {self.root}{marked}.")
            if self._collection and runs:
                from foreact.report.run_page import write_index

                earlier = sorted(set(_runs_under(self.root)) - set(runs.values()))
                missing = [origin.name for origin in self._folders if origin not in runs]
                write_index(self.root, [*earlier, *runs.values()], missing)

    @contextmanager
    def cleared(self, origin: Origin, *, has_events: bool) -> Iterator[Path]:
        """The folder, less an earlier run's results: a stale one would pass for this run's."""
        folder = self._folders[origin]
        with ExitStack() as stack:
            if self._collection:
                stack.enter_context(writing_in(folder, ORPHAN_WAIT_S))
            unchanged, unknown = self._replaceable(origin, has_events=has_events)
            with uninterrupted():
                sweep_drafts(folder)
                set_aside(unknown, folder)
                for path in unchanged:
                    path.unlink()
            self._made.add(folder)
            yield folder

    def _replaceable(
        self, origin: Origin, *, has_events: bool = False
    ) -> tuple[list[Path], list[Path]]:
        """An earlier run's files: those known to be unchanged, and those that may be."""
        folder = self._folders[origin]
        if folder.exists() and not folder.is_dir():
            raise SettingError(f"{folder}: is a file. Move it, or choose another --out.")
        if not (taken := _results_in(folder)):
            return [], []
        if not is_run_folder(folder):
            raise InTheWayError(f"{taken[0]}: already exists. Choose another --out.")
        if not self._overwrite and not self._owns(origin):
            raise _earlier_run(folder)
        return _classify_files(folder, has_events=has_events or self._has_zones)

    def _owns(self, origin: Origin) -> bool:
        try:
            job = self.jobs.get(origin)
            return job is not None and read_record(self._folders[origin]).job == job
        except DataError:
            return False


def _classify_files(folder: Path, *, has_events: bool) -> tuple[list[Path], list[Path]]:
    record, trusted = read_record(folder), is_sealed(folder / RECORD)
    written = record.files
    if not trusted:
        names = (*STREAMED_FILES, *REPORT_FILES)
        had_events = record.zones or EVENTS in record.files
        written = dict.fromkeys(name for name in names if name != EVENTS or had_events)
    parts = folder / PAGE_PARTS
    if parts.is_symlink() or parts.is_file():
        raise InTheWayError(f"{parts}: already exists. Move it, or choose another --out.")
    unchanged, unknown = [], []
    for name, path in found_in(folder, (*STREAMED_FILES, *REPORT_FILES)).items():
        is_plain = path.is_file() and not path.is_symlink()
        if is_plain and (is_sealed(path) if name == PAGE else written.get(name) == checksum(path)):
            unchanged.append(path)
        elif is_plain and any(
            PurePosixPath(name).full_match(pattern) for pattern in written if not written[pattern]
        ):
            unknown.append(path)
        elif name != EVENTS or has_events:
            why = "has been changed since the run" if name in written else "already exists"
            raise InTheWayError(f"{path}: {why}. Move it, or choose another --out.")
    # The record goes last, so that the folder is known as a run's until all else in it is gone.
    (unchanged if trusted else unknown).append(folder / RECORD)
    return unchanged, unknown


def _check_root(root: Path, *, collection: bool, overwrite: bool) -> None:
    index = root / PAGE
    if is_run_folder(root):
        if collection:
            raise SettingError(f"{root}: holds the run of one source. Choose another --out.")
        return
    if not index.exists():
        return
    data = index.read_bytes() if index.is_file() else b""
    if not is_sealed(index) and (_UNSEALED_INDEX not in data or b"foreact-sha256" in data):
        raise InTheWayError(
            f"{index}: already exists, and is not as a run left it. "
            "Move it, or choose another --out."
        )
    if not collection:
        raise SettingError(f"{root}: holds the runs of several sources. Choose another --out.")
    if not overwrite:
        raise _earlier_run(root)


def _earlier_run(folder: Path) -> SettingError:
    return SettingError(
        f"{folder}: holds an earlier run. Choose another --out, or add --overwrite."
    )


def _is_finished(folder: Path) -> bool:
    return read_record(folder).complete and (folder / PAGE).is_file()


def _runs_under(root: Path) -> Iterator[Path]:
    return filter(is_run_folder, root.iterdir())


def _results_in(folder: Path) -> list[Path]:
    paths = (folder / name for name in RESULT_NAMES)
    return [path for path in paths if path.exists(follow_symlinks=False)]


def _distinct(stems: Iterable[str]) -> list[str]:
    names, taken = [], set(RESULT_NAMES)
    for stem in stems:
        # Many disks do not tell letter case apart.
        names.append(next(name for name in _numbered(stem) if name.casefold() not in taken))
        taken.add(names[-1].casefold())
    return names


def _numbered(stem: str) -> Iterator[str]:
    return itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
