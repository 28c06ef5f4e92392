"""Unpacks zip and tar files into a scratch folder, within limits and never outside it."""

import shutil
import tarfile
import zipfile
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import IO

from foreact.core.errors import DataError
from foreact.data import limits

SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.xz", ".tar.bz2")
_ERRORS = (*limits.UNPACKING_ERRORS, tarfile.TarError, RuntimeError, ValueError, OSError)


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES) and path.is_file()


class Unpacker:
    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        self._archives: dict[Path, Path] = {}  # by the folder that each went into

    def unpack(self, archive: Path) -> Path:
        """A folder, named after the archive, that holds its files. Links in it are left out."""
        if archive.is_relative_to(self.scratch) and self._depth(archive) > 1:
            raise DataError(f"{archive}: archives are nested too deeply. Unpack it yourself.")
        stem = archive.name[: -max(len(s) for s in SUFFIXES if archive.name.lower().endswith(s))]
        folder = self.scratch / str(len(self._archives)) / (stem.strip(".") or "archive")
        folder.mkdir(parents=True)
        self._archives[folder] = archive
        try:
            (_unzip if archive.suffix.lower() == ".zip" else _untar)(archive, folder)
        except _ERRORS as error:
            raise DataError(
                f"{archive}: cannot be unpacked ({error}). Copy it again, or unpack it yourself."
            ) from None
        inside = [path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX"))]
        wrapped = len(inside) == 1 and inside[0].is_dir() and inside[0].name == folder.name
        return inside[0] if wrapped else folder

    def folder(self, path: Path) -> Path:
        """`path`, or the archive of that name unpacked."""
        packed = packed_form(path)
        return self.unpack(packed) if packed and not path.is_dir() else path

    def shown(self, message: str) -> str:
        """`message` with each scratch folder called by its archive's name."""
        for folder, archive in reversed(self._archives.items()):
            message = message.replace(str(folder), str(archive))
        return message

    def _depth(self, path: Path) -> int:
        outer = [archive for folder, archive in self._archives.items() if folder in path.parents]
        return 1 + self._depth(outer[0]) if outer else 0


def packed_form(folder: Path) -> Path | None:
    archives = (folder.parent / f"{folder.name}{suffix}" for suffix in SUFFIXES)
    return next((archive for archive in archives if archive.is_file()), None)


def has_folder(path: Path) -> bool:
    return path.is_dir() or packed_form(path) is not None


def _unzip(archive: Path, folder: Path) -> None:
    with zipfile.ZipFile(archive) as opened:
        members = [member for member in opened.infolist() if not member.is_dir()]
        _check_sizes(archive, (member.file_size for member in members))
        for member in members:
            with opened.open(member) as source:
                _write(archive, folder, member.filename, source)


def _untar(archive: Path, folder: Path) -> None:
    with tarfile.open(archive) as opened:
        _check_sizes(archive, (member.size for member in opened))
        for member in opened:
            if member.isfile() and (source := opened.extractfile(member)):
                _write(archive, folder, member.name, source)


def _check_sizes(archive: Path, sizes: Iterable[int]) -> None:
    total, limit = 0, limits.unpacked_limit(archive)
    for count, size in enumerate(sizes, 1):
        total += size
        limits.check_limit(archive, total, limit, "bytes when unpacked")
        limits.check_limit(archive, count, limits.MAX_ARCHIVE_FILES, "files")


def _write(archive: Path, folder: Path, name: str, source: IO[bytes]) -> None:
    path = folder / PurePosixPath(name.replace("\\", "/"))
    if not path.resolve().is_relative_to(folder.resolve()):
        raise DataError(f"{archive}: {name!r} points outside the archive. Export it again.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as target:
        shutil.copyfileobj(source, target)
