"""Files and folders that appear whole, or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from foreact.core.errors import SettingError


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Where to write the file that takes the place of `path` once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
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
    check_unused(out)
    final = out.resolve()
    final.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(".partial", f".{final.name}.", final.parent) as scratch:
        (folder := Path(scratch, "draft")).mkdir()
        yield folder
        if final.is_dir():
            final.rmdir()  # Windows does not replace even an empty one
        folder.replace(final)


def check_unused(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise SettingError(f"{out}: already exists. Choose another --out, or remove it.")
