"""Chooses each source's run folder, so that nothing is replaced unasked."""

import itertools
import shutil
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from foreact.core.errors import SettingError
from foreact.core.progress import log
from foreact.jobs.run.outputs import PAGE, RESULT_NAMES
from foreact.jobs.run.sources import Origin
from foreact.report.run_folder import RECORD, is_run_folder

RUNS = Path("runs")


class RunFolders:
    """Checks all the folders at once, and touches none before `make`.

    A `collection` of sources gets a folder each under `out`. Without `out`, a new one is made
    under `runs/`. `inputs` are files that the run reads, which it must not replace. The end of a
    `with` block indexes a collection, and after an error says what was kept.
    """

    def __init__(
        self,
        out: Path | None,
        origins: Sequence[Origin],
        collection: str | None,
        inputs: Iterable[Path],
        *,
        overwrite: bool,
    ) -> None:
        self.root, self._collection = out, collection
        self._overwrite = overwrite
        self._made: list[Path] = []
        names = _distinct(origin.stem for origin in origins) if collection else [""]
        self._names = dict(zip(origins, names, strict=True))
        if out is None:
            return
        read = {above for path in inputs for above in (path.resolve(), *path.resolve().parents)}
        for name in dict.fromkeys(["", *names]):
            _check_free(out / name, read, overwrite=overwrite)
        if collection and is_run_folder(out):
            raise SettingError(f"{out}: holds the run of one source. Choose another --out.")

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        runs = [folder for folder in self._made if is_run_folder(folder)]
        if self.root and self._collection and runs:
            from foreact.report.run_page import write_index

            write_index(self.root, runs)
        if kind and runs:
            marked = "" if self._collection else ", marked incomplete"
            log.warning(f"The results so far are in {self.root}{marked}.")

    def make(self, origin: Origin) -> Path:
        """The folder, less an earlier run's results: a stale one would pass for this run's."""
        self.root = self.root or _new_folder(self._collection or origin.stem)
        folder = self.root / self._names[origin]
        _check_free(folder, set(), overwrite=self._overwrite)  # another run may have come first
        folder.mkdir(parents=True, exist_ok=True)
        for path in _results_in(folder):
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()
        self._made.append(folder)
        return folder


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
