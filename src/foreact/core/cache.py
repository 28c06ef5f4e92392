"""Where results that can be made again are kept between runs. Deleting it loses only time."""

import hashlib
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foreact.core.writing import whole_file

Arrays = dict[str, NDArray[Any]]


def cache_folder(topic: str) -> Path:
    """`topic` under `FOREACT_CACHE`, or under the user's cache folder."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "foreact"
    folder = Path(os.environ.get("FOREACT_CACHE") or usual) / topic
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def digest(*facts: object) -> str:
    """A short name for `facts`: arrays, bytes, or values whose `repr` tells them apart.

    It changes with foreact's code too, so that nothing outlives the code that made it.
    """
    hashed = hashlib.sha256(_code_digest())
    for fact in facts:
        plain = fact.tobytes() if isinstance(fact, np.ndarray) else fact
        hashed.update(
            hashlib.sha256(plain if isinstance(plain, bytes) else repr(plain).encode()).digest()
        )
    return hashed.hexdigest()[:32]


@cache
def _code_digest() -> bytes:
    sources = sorted(Path(__file__).parent.parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()


def file_stamp(path: Path) -> list[tuple[str, int, int]]:
    """Changes when the file does, or any file of the folder."""
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return [(str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for file in files]


def cached_arrays(topic: str, key: str, make: Callable[[], Arrays]) -> Arrays:
    path = cache_folder(topic) / f"{key}.npz"
    if path.is_file():
        return load_arrays(path)
    arrays = make()
    save_arrays(path, arrays)
    return arrays


def load_arrays(path: Path) -> Arrays:
    with np.load(path) as stored:
        return dict(stored)


def save_arrays(path: Path, arrays: Arrays) -> None:
    with whole_file(path) as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)
