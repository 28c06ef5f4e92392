"""One command writes to a folder at a time, and what it writes appears whole or not at all."""

import errno
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from foreact.core.errors import BusyError, DiskFullError, ForeactError, SettingError
from foreact.core.signals import orderly_stop, uninterrupted

LOCK = ".foreact.lock"
_FULL_BYTES = 2**16  # a disk with less room than this is why a write failed
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_DRAFT_FILE = re.compile(r"\..+\.[0-9]+\.partial")
_DRAFT_FOLDER = re.compile(r"\.(.+)\.[a-z0-9_]{8}\.partial")


@contextmanager
def writing_in(folder: Path, wait_s: float = 0) -> Iterator[None]:
    """Keeps other commands out of `folder`, answers stop signals and explains a full disk.

    The folder is made if need be, and then removed again if nothing was written in it.
    """
    if folder.exists() and not folder.is_dir():
        raise SettingError(f"{folder}: is a file. Give --out a folder.")
    with _writing(folder, folder / LOCK, _lock_beside(folder), wait_s):
        yield


@contextmanager
def reserving(out: Path) -> Iterator[None]:
    """As `writing_in`, for a new folder that is made elsewhere and then given to `publish`."""
    with _writing(out, _lock_beside(out), out / LOCK, 0):
        check_unused(out)
        yield


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Where to write the file that takes the place of `path` once it is complete."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with explaining_full_disk(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield draft
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, data: bytes) -> None:
    with whole_file(path) as draft:
        draft.write_bytes(data)


@contextmanager
def whole_folder(out: Path) -> Iterator[Path]:
    """A folder to fill, which becomes `out` if all goes well. Its parent is scratch space."""
    final = out.resolve()
    with reserving(out):
        _sweep_draft_folders(final)
        with (
            tempfile.TemporaryDirectory(".partial", f".{final.name}.", final.parent) as scratch,
            explaining_full_disk(out),  # before the scratch space is given back
        ):
            (folder := Path(scratch, "draft")).mkdir()
            yield folder
            publish(folder, out)


def publish(draft: Path, out: Path) -> None:
    """Turn the finished `draft` into `out`."""
    with uninterrupted():
        if not out.exists():
            draft.rename(out.resolve())
            return
        # It is filled rather than replaced: it may be a mount, or someone's current folder.
        made = sorted(draft.iterdir(), key=lambda path: path.suffix == ".json")  # manifests last
        if taken := [out / path.name for path in made if os.path.lexists(out / path.name)]:
            raise SettingError(f"{taken[0]}: appeared meanwhile. Move it, and repeat the command.")
        for path in made:
            path.move_into(out)


def check_unused(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(path.name != LOCK for path in out.iterdir())):
        raise SettingError(f"{out}: already exists. Choose another --out, or remove it.")


def sweep_drafts(folder: Path) -> None:
    """Delete the half-written files of killed commands. The caller is `writing_in` the folder."""
    for path in folder.rglob(".*.partial"):
        if _DRAFT_FILE.fullmatch(path.name) and path.is_file():
            path.unlink()


@contextmanager
def explaining_full_disk(place: Path) -> Iterator[None]:
    """Libraries in other languages each have their own error for it, and few set `errno`."""
    try:
        yield
    except ForeactError:
        raise
    except Exception as error:
        causes = [
            os.strerror(code)
            for code in _NO_ROOM
            if code == getattr(error, "errno", None) or os.strerror(code) in str(error)
        ]
        existing = next(filter(Path.exists, (place, *place.absolute().parents)))
        if not causes and shutil.disk_usage(existing).free >= _FULL_BYTES:
            raise
        raise DiskFullError(
            f"{place}: the disk is full ({(causes or [os.strerror(errno.ENOSPC)])[0]}). "
            "Make room, or write to another disk, and repeat the command."
        ) from error


@contextmanager
def _writing(folder: Path, lock: Path, other_lock: Path, wait_s: float) -> Iterator[None]:
    with orderly_stop(), explaining_full_disk(folder), _locked(lock, folder, wait_s):
        if other_lock.exists():
            with _locked(other_lock, folder, wait_s):
                pass
        yield


def _lock_beside(folder: Path) -> Path:
    final = folder.resolve()
    return final.parent / f".{final.name}{LOCK}"


@contextmanager
def _locked(path: Path, folder: Path, wait_s: float) -> Iterator[None]:
    """The system lets go of the lock when its holder dies, so a file left behind bars nobody."""
    from filelock import FileLock, Timeout

    path = path.resolve()
    made = [parent for parent in path.parents if not parent.exists()]
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(path).acquire(wait_s)
    except Timeout:
        raise BusyError(
            f"{folder}: another foreact command is writing there. "
            "Wait for it to end, or write to another folder."
        ) from None
    try:
        with held:
            try:
                yield
            finally:
                with suppress(OSError):  # on Windows, `filelock` deletes it as it lets go
                    path.unlink()
    finally:
        with suppress(OSError):  # the first that holds something stays, with those above it
            for parent in made:
                parent.rmdir()


def _sweep_draft_folders(own: Path) -> None:
    """Delete what killed commands left beside `own`, whichever folder they were making."""
    for path in own.parent.glob(".*.partial"):
        if (match := _DRAFT_FOLDER.fullmatch(path.name)) and (path / "draft").is_dir():
            out = own.with_name(match[1])
            with suppress(BusyError, OSError):
                if out == own:
                    shutil.rmtree(path)
                    continue
                with _locked(_lock_beside(out), out, 0):
                    shutil.rmtree(path)
