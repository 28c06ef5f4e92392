"""The limits on label files, and reading a file within them."""

import gzip
import io
import lzma
import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import charset_normalizer

from foreact.core.errors import DataError
from foreact.core.progress import log
from foreact.data.csv_text import tidy_name

MAX_FILE_BYTES = 4 * 2**30
MAX_DOCUMENT_BYTES = 2**30  # for JSON and pickles, which take ten times their size in memory
MAX_ROWS = 25_000_000
MAX_COLUMNS = 20_000
MAX_CLASSES = 20_000
MAX_FRAMES = 100_000_000  # of one video: 38 days at 30 frames a second
MAX_SIDE = 32_768  # pixels
MAX_XML_DEPTH = 32
MAX_ARCHIVE_FILES = 1_000_000
MAX_EXPANSION = 200  # times the packed size, once past ALWAYS_UNPACKED_BYTES
ALWAYS_UNPACKED_BYTES = 256 * 2**20

PACKED_SUFFIXES = (".gz", ".xz")
UNPACKING_ERRORS = (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error, zipfile.BadZipFile)
_CHUNK = 2**22
# In order of trust. Labels hold too little prose to tell one 8-bit code page from another.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def check_limit(path: Path, count: float, limit: int, what: str) -> None:
    if count > limit:
        raise DataError(
            f"{path}: more than {limit:,} {what}, which is the limit. "
            "Check that this is the right file, or divide it."
        )


def unpacked_limit(path: Path) -> int:
    """How many bytes the compressed file `path` may hold."""
    return max(ALWAYS_UNPACKED_BYTES, MAX_EXPANSION * path.stat().st_size)


def plain_name(path: Path) -> str:
    """The file's name in lower case, without .gz or .xz."""
    return (path.stem if path.suffix.lower() in PACKED_SUFFIXES else path.name).lower()


def table_in(folder: Path, name: str) -> Path | None:
    """`name`.csv, packed or not."""
    paths = (folder / f"{name}.csv{suffix}" for suffix in ("", *PACKED_SUFFIXES))
    return next((path for path in paths if path.is_file()), None)


def chunks(path: Path, limit: int = MAX_FILE_BYTES) -> Iterator[bytes]:
    """The file's bytes, unpacked if it ends in .gz or .xz."""
    with _opened(path) as file:
        check_limit(path, path.stat().st_size, limit, "bytes")
        limit, total = min(limit, unpacked_limit(path)), 0
        while chunk := file.read(_CHUNK):
            total += len(chunk)
            check_limit(path, total, limit, "bytes when unpacked")
            yield chunk


def first_bytes(path: Path, count: int) -> bytes:
    with _opened(path) as file:
        return file.read(count)


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    """The whole file. Its lines are counted first, so that too large a one takes no memory."""
    lines = 0
    for chunk in chunks(path, limit):
        lines += chunk.count(b"\n") or chunk.count(b"\r")
        check_limit(path, lines, MAX_ROWS, "rows")
    return first_bytes(path, -1)


def read_text(path: Path, limit: int = MAX_DOCUMENT_BYTES) -> str:
    match = _decoded(read_bytes(path, limit), path)
    if match.encoding == "cp1252":
        log.warning("%s: read as Windows-1252. If names look wrong, save it as UTF-8.", path)
    return str(match)


def first_text(path: Path, count: int = 2**20) -> str:
    """About the first `count` bytes, to tell a file's format by."""
    head = first_bytes(path, count)
    if len(head) == count:  # end between two characters
        head = head[: next((n for n in range(count - 2, 0, -2) if head[n : n + 2].isascii()), 0)]
    return str(_decoded(head, path))


def read_lines(path: Path) -> list[str]:
    """The lines that are not empty, tidied as names are."""
    return [name for line in read_text(path).splitlines() if (name := tidy_name(line))]


def _decoded(data: bytes, path: Path) -> charset_normalizer.CharsetMatch:
    matches = charset_normalizer.from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    if not matches:
        raise DataError(
            f"{path}: not text in UTF-8, UTF-16 or Windows-1252. "
            "Save it as UTF-8 (in Excel: CSV UTF-8)."
        )
    return min(matches, key=lambda match: _ENCODINGS.index(match.encoding))


@contextmanager
def _opened(path: Path) -> Iterator[io.BufferedIOBase]:
    if not path.is_file():
        raise DataError(f"{path}: no such file. Check the path.")
    suffix = path.suffix.lower()
    try:
        with (
            gzip.open(path) if suffix == ".gz" else lzma.open(path) if suffix == ".xz"
            else path.open("rb")
        ) as file:  # fmt: skip
            yield file
    except UNPACKING_ERRORS as error:
        raise DataError(f"{path}: cannot be unpacked ({error}). Copy it again.") from None
