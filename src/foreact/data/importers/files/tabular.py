"""A look at the top of a table, to tell its format."""

import re
from functools import lru_cache
from pathlib import Path

from foreact.data.limits import first_bytes
from foreact.data.sheets import WORKBOOK_SUFFIXES, Row, first_row, open_sheets
from foreact.data.tables import column_key


def top_rows(path: Path) -> list[Row]:
    """Empty for what is no table."""
    if not path.is_file():
        return []
    status = path.stat()
    return _top_rows(path.absolute(), status.st_mtime_ns, status.st_size)


def first_cells(path: Path) -> list[str]:
    """Those of the first row, less any empty ones at its end."""
    cells = [cell.strip() for cell in first_row(rows).cells] if (rows := top_rows(path)) else []
    while cells and not cells[-1]:
        cells.pop()
    return cells


def headers(path: Path) -> list[set[str]]:
    """The `column_key`s of each row that could be the header."""
    return [set(map(column_key, row.cells)) for row in top_rows(path) if len(row.cells) > 1]


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?", cell.strip(), re.A))


@lru_cache(maxsize=1)  # several formats ask in turn, and a workbook is slow to open
def _top_rows(path: Path, *_: int) -> list[Row]:
    is_text = (
        not first_bytes(path, 64).lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"<", b"{", b"["))
    )
    return open_sheets(path).top_rows() if is_text or path.suffix in WORKBOOK_SUFFIXES else []
