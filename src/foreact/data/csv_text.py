"""Writes CSV in which users' text stays text in a spreadsheet, and reads that text back."""

import codecs
import csv
import re
import shutil
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import TextIO

from foreact.core.writing import whole_file

# A spreadsheet runs a cell that starts like this as a formula, unless an apostrophe comes first.
# Text that already has apostrophes there gets one more, so that reading can always take one off.
FORMULA = r"^('*[=+\-@\t\r])"
_FORMULA = re.compile(FORMULA)


class CsvWriter:
    """Rows to a file that was opened with `newline=""`. Pass numbers as numbers, not as text."""

    def __init__(self, file: TextIO) -> None:
        self._writer = csv.writer(file)

    def row(self, cells: Iterable[object]) -> None:
        self._writer.writerow(
            f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in cells
        )


def write_csv(path: Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """The whole table, or no change to `path`."""
    with whole_file(path) as draft:
        with draft.open("w", encoding="utf-8", newline="") as file:
            writer = CsvWriter(file)
            writer.row(header)
            for row in rows:
                writer.row(row)
        mark_as_utf8(draft)


def mark_as_utf8(path: Path) -> None:
    """Excel garbles accents unless a byte-order mark comes first. Plain ASCII is left without."""
    with path.open("rb") as file:
        if all(chunk.isascii() for chunk in iter(lambda: file.read(2**20), b"")):
            return
    with whole_file(path) as draft, draft.open("wb") as marked, path.open("rb") as file:
        marked.write(codecs.BOM_UTF8)
        shutil.copyfileobj(file, marked)


def tidy_name(name: str) -> str:
    """One spelling for names that look alike: no outer or no-break spaces, composed accents."""
    # Python hands over each byte of a file's name that is not UTF-8 as a lone surrogate.
    name = re.sub(r"[\ud800-\udfff]", lambda byte: chr(ord(byte[0]) & 0xFF), name)
    return unicodedata.normalize("NFC", name.replace("\xa0", " ").replace("\0", "")).strip()


def read_cell(cell: str) -> str:
    """The name in a cell, without the apostrophe that the writer put before it."""
    name = tidy_name(cell)
    return name[1:] if name.startswith("'") and _FORMULA.match(name) else name
