"""Chooses each source's run folder, so that nothing is replaced unasked."""

import itertools
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from foreact.core.cache import digest, file_stamp
from foreact.core.errors import DataError, SettingError
from foreact.core.progress import log
from foreact.jobs.run.outputs import PAGE, RESULT_NAMES
from foreact.jobs.run.sources import Origin
from foreact.report.run_folder import RECORD, is_run_folder, read_record

RUNS = Path("runs")


class RunFolders:
    """Checks all the folders at once, and touches none before `make`.

    A `collection` of sources gets a folder each under `out`. Without `out`, a new one is made
    under `runs/`. `inputs` are files that the run reads, which it must not replace. The end of a
    `with` block indexes a collection, and after an error says what was kept.

    A folder that holds the same `job` on the same source is this run's own: it is `finished`, or
    else it may be made again.
    """

    def __init__(
        self,
        out: Path | None,
        origins: Sequence[Origin],
        collection: str | None,
        inputs: Iterable[Path],
        *,
        overwrite: bool,
        job: str | None,
    ) -> None:
        self.root, self._collection = out, collection
        self._overwrite = overwrite
        self._made: set[Path] = set()
        names = _distinct(origin.stem for origin in origins) if collection else [""]
        self._names = dict(zip(origins, names, strict=True))
        self.jobs: dict[Origin, str] = {}
        self.finished: set[Origin] = set()
        for origin in origins:
            with suppress(OSError):  # the source's own turn reports it
                if job and origin.path:
                    self.jobs[origin] = digest(job, file_stamp(origin.path))
        if out is None:
            return
        read = {above for path in inputs for above in (path.resolve(), *path.resolve().parents)}
        own = {origin: out / name for origin, name in self._names.items() if self._owns(origin)}
        _check_free(out, read, overwrite=overwrite or bool(own))
        for origin, name in self._names.items():
            _check_free(out / name, read, overwrite=overwrite or origin in own)
        if not overwrite:
            self.finished = {origin for origin, folder in own.items() if _is_finished(folder)}
        if collection and is_run_folder(out):
            raise SettingError(f"{out}: holds the run of one source. Choose another --out.")

    def __enter__(self) -> None:
        if self.finished:
            log.info(f"Skipping the {len(self.finished)} sources that {self.root} already holds.")

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        runs = {
            origin: folder
            for origin, name in self._names.items()
            if self.root and is_run_folder(folder := self.root / name)
            if folder in self._made or self._owns(origin)
        }
        if self.root and self._collection and runs:
            from foreact.report.run_page import write_index

            missing = [origin.name for origin in self._names if origin not in runs]
            write_index(self.root, runs.values(), missing)
        if kind and runs:
            marked = "" if self._collection else ", marked incomplete"
            log.warning(f"The results so far are in {self.root}{marked}.")

    def make_root(self) -> Path:
        self.root = self.root or _new_folder(self._collection or next(iter(self._names)).stem)
        return self.root

    def make(self, origin: Origin) -> Path:
        """The folder, less an earlier run's results: a stale one would pass for this run's."""
        folder = self.make_root() / self._names[origin]
        # Another run may have come first.
        _check_free(folder, set(), overwrite=self._overwrite or self._owns(origin))
        folder.mkdir(parents=True, exist_ok=True)
        for path in _results_in(folder):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()
        self._made.add(folder)
        return folder

    def _owns(self, origin: Origin) -> bool:
        if self.root is None or origin not in self.jobs:
            return False
        try:
            return read_record(self.root / self._names[origin]).job == self.jobs[origin]
        except DataError:
            return False


def _is_finished(folder: Path) -> bool:
    return read_record(folder).complete and (folder / PAGE).is_file()  # the page is written last


def _check_free(folder: Path, read: set[Path], *, overwrite: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise SettingError(f"{folder}: is a file. Give --out a folder.")
    if not (taken := _results_in(folder)):
        return
    is_index = taken == [folder / PAGE] and any(folder.glob(f"*/{RECORD}"))
    if not is_index and not is_run_folder(folder):
        raise SettingError(f"{taken[0]}: already exists. Choose another --out.")
    if needed := [path for path in taken if path.resolve() in read]:
        raise SettingError(f"{needed[0]}: this run reads it. Choose another --out.")
    if not overwrite:
        raise SettingError(
            f"{folder}: holds an earlier run. Choose another --out, or add --overwrite."
        )


def _results_in(folder: Path) -> list[Path]:
    paths = (folder / name for name in RESULT_NAMES)
    return [path for path in paths if path.exists() or path.is_symlink()]


def _new_folder(stem: str) -> Path:
    RUNS.mkdir(exist_ok=True)
    for name in _numbered(stem):
        try:
            (RUNS / name).mkdir()  # making it is the test, since two runs may start together
        except FileExistsError:
            continue
        break
    return RUNS / name


def _distinct(stems: Iterable[str]) -> list[str]:
    names, taken = [], set(RESULT_NAMES)
    for stem in stems:
        # Many disks do not tell letter case apart.
        names.append(next(name for name in _numbered(stem) if name.casefold() not in taken))
        taken.add(names[-1].casefold())
    return names


def _numbered(stem: str) -> Iterator[str]:
    return itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
