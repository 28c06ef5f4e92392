"""Reads a table as people type it into typed columns, keeping each row's line for messages."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

import polars as pl

from foreact.core.errors import DataError
from foreact.data.cells import SECONDS, UNITS, Columns, map_names, refuse_rows, typed
from foreact.data.csv_text import FORMULA, mark_as_utf8, read_cell
from foreact.data.limits import MAX_COLUMNS, check_limit, first_text
from foreact.data.sheets import LINE, WORKBOOK_SUFFIXES, Row, Workbook, first_row, open_sheets

__all__ = [
    "LINE",
    "SECONDS",
    "Columns",
    "column_key",
    "first_cells",
    "headers",
    "is_number",
    "read_headerless",
    "read_table",
    "refuse_rows",
    "top_rows",
    "write_table",
]

Aliases = Mapping[str, Sequence[str]]  # all that a column may be called, the likeliest first
_UNIT = re.compile(
    rf"[(\[]\s*(?:in )?({'|'.join(UNITS)}|px|pixels|[hms]+(?:[:;][hmsf.]+)+|timecode)\s*[)\]]$"
    r"|(?:(?<=start|begin|onset)|(?<=end)|(?<=stop|time)|(?<=offset)|(?<=duration)|(?<=timestamp))"
    r"[\s_]?(ms|min|minutes)$"
)


def read_table(
    path: Path, required: Columns, optional: Columns | None = None, aliases: Aliases | None = None
) -> pl.DataFrame:
    """The table at `path`. Columns that are not named stay text; absent optional ones are null."""
    sheets, kinds = open_sheets(path), {**required, **(optional or {})}
    rows = sheets.top_rows()
    if not rows:
        raise DataError(f"{path}: the table is empty. Its header needs {','.join(required)}.")
    found = [_find_columns(row.cells, kinds, aliases or {}) for row in rows]
    scores = [(len(required.keys() & set(names.values())), len(names)) for names in found]
    tied = [place for place, score in enumerate(scores) if score == max(scores)]
    best = min(tied, key=lambda place: (len(rows[place].cells) < 2, rows[place].line))
    header = rows[best]
    if missing := [name for name in required if name not in found[best].values()]:
        raise DataError(
            f"{path}:{header.line}: no column {missing[0]!r}. "
            f"The header needs {','.join(required)}."
        )
    if isinstance(sheets, Workbook) and len(names := {rows[place].layout for place in tied}) > 1:
        raise DataError(
            f"{path}: the sheets {' and '.join(sorted(names))} each hold such a table. "
            "Put all the rows on one sheet."
        )
    columns = _column_names(path, header, found[best])
    table = sheets.cells(header.layout, header.line, columns)
    table = table.select(name for name in table.columns if not name.startswith("\0"))
    units = {name: _name_and_unit(header.cells[place])[1] for place, name in found[best].items()}
    return _checked(table, path, required, kinds, header.layout, units)


def read_headerless(path: Path, kinds: Columns, required: int) -> pl.DataFrame:
    """A table whose columns are known by their order. The first `required` must be filled in."""
    sheets = open_sheets(path)
    rows = sheets.top_rows()
    line, separator, _ = first_row(rows) if rows else Row(1, ",", [])
    table = sheets.cells(separator, line - 1, list(kinds))
    return _checked(table, path, list(kinds)[:required], kinds, separator, {})


def write_table(path: Path, table: pl.DataFrame) -> None:
    """Write CSV in which text stays text in a spreadsheet. Flags are written as 0 and 1."""
    texts = (
        map_names(table[name], lambda text: re.sub(FORMULA, r"'\1", text))
        for name, kind in table.schema.items()
        if kind == pl.String
    )
    table = table.with_columns(*texts, pl.col(pl.Boolean).cast(pl.Int8))
    with path.open("wb") as file:
        table.rename(lambda name: re.sub(FORMULA, r"'\1", name)).write_csv(file)
    mark_as_utf8(path)


def column_key(name: str) -> str:
    """A column's name without what people vary: letter case, spaces, and its unit."""
    return _name_and_unit(name)[0]


def _name_and_unit(header: str) -> tuple[str, str]:
    plain = unicodedata.normalize("NFKC", read_cell(header)).casefold()
    unit = _UNIT.search(plain)
    name = re.sub(r"[\s_()\[\]-]", "", plain[: unit.start()] if unit else plain)
    return name, (unit[1] or unit[2]) if unit else ""


def _name_and_scale(header: str) -> tuple[str, float | str]:
    """Two columns that agree in this say the same thing twice."""
    name, unit = _name_and_unit(header)
    return name, unit if ":" in unit else UNITS.get(unit, 1.0)


def _find_columns(cells: list[str], wanted: Iterable[str], aliases: Aliases) -> dict[int, str]:
    """The wanted name for each place in a header that has one."""
    exact = {read_cell(cell): place for place, cell in enumerate(cells)}
    loose = {column_key(cell): place for place, cell in enumerate(cells)}
    found: dict[int, str] = {}
    for name in wanted:
        places = (
            exact.get(each, loose.get(column_key(each))) for each in aliases.get(name, [name])
        )
        free = [place for place in places if place is not None and place not in found]
        if free:
            found[free[0]] = name
    return found


def _column_names(path: Path, header: Row, found: dict[int, str]) -> list[str]:
    """A name for each cell. That of a column to leave out starts with NUL."""
    typed_names = [read_cell(cell) for cell in header.cells]
    while not typed_names[-1]:
        typed_names.pop()
    check_limit(path, len(typed_names), MAX_COLUMNS, "columns")
    keys = {_name_and_scale(typed_names[place]) for place in found}
    counts, names = Counter(typed_names), []
    for place, name in enumerate(typed_names):
        if place not in found and (_name_and_scale(name) in keys or (name and counts[name] > 1)):
            raise DataError(f"{path}:{header.line}: two columns are named {name!r}. Keep one.")
        unusable = name in ("", LINE) or name in found.values()
        names.append(found.get(place) or (f"\0{place}" if unusable else name))
    return names


def _checked(
    table: pl.DataFrame,
    path: Path,
    required: Iterable[str],
    kinds: Columns,
    layout: str,
    units: Mapping[str, str],
) -> pl.DataFrame:
    blank = [pl.nth(n).str.strip_chars().fill_null("") == "" for n in range(1, table.width)]
    if (empty := table.filter(blank[0]).filter(*blank)[LINE]).len():
        table = table.filter(~pl.col(LINE).is_in(empty.implode()))
    table = typed(table, path, kinds, layout, units)
    for name in required:
        if table[name].has_nulls():
            line = table[LINE][table[name].is_null().arg_true()[0]]
            raise DataError(f"{path}:{line}: {name} is empty. Fill it in, or delete the row.")
    return table


def top_rows(path: Path) -> list[Row]:
    """A look at the top of a file, to tell its format. Empty for what is no table."""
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
    is_book = path.suffix.lower() in WORKBOOK_SUFFIXES
    is_document = not is_book and first_text(path, 256).lstrip().startswith(("<", "{", "["))
    return [] if is_document else open_sheets(path).top_rows()
