"""The cells of a text table or a workbook, as text, each row with its line."""

import csv
import io
import itertools
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import polars as pl

from foreact.core.errors import DataError
from foreact.data import limits
from foreact.data.limits import check_limit

LINE = "__line"  # the added column: the row's line in its file, from 1
SEPARATORS = (",", ";", "\t", "|")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
TOP_LINES = 100  # a header is looked for in these
MAX_WORKBOOK_CELLS = 30_000_000


class Row(NamedTuple):
    line: int
    layout: str  # the separator that it was split by, or its sheet's name
    cells: list[str]


def open_sheets(path: Path) -> TextTable | Workbook:
    return Workbook(path) if path.suffix.lower() in WORKBOOK_SUFFIXES else TextTable(path)


def first_row(rows: list[Row]) -> Row:
    """The first row below any titles, split by the separator least likely to be mere text."""
    split = [
        row
        for row in rows
        if sum(bool(cell.strip()) for cell in row.cells) > 1 and not row.cells[0].startswith("#")
    ]
    splits = [row for row in split if row.line == split[0].line]
    return min(splits or rows[:1], key=lambda row: {"\t": 0, ";": 1}.get(row.layout, 2))


class TextTable:
    def __init__(self, path: Path) -> None:
        self._path = path

    def top_rows(self) -> list[Row]:
        """The first lines that are not empty, each split by every separator in turn."""
        texts = re.split(r"\r\n?|\n", limits.first_text(self._path), maxsplit=TOP_LINES)[:TOP_LINES]
        try:
            return [
                Row(number, mark, next(csv.reader([text], delimiter=mark, skipinitialspace=True)))
                for number, text in enumerate(texts, 1)
                if text.strip(" \t,;|")
                for mark in SEPARATORS
            ]
        except csv.Error as error:
            raise DataError(f"{self._path}: not a table ({error}). Save it as CSV.") from None

    def cells(self, layout: str, skip: int, names: list[str]) -> pl.DataFrame:
        """The rows after the first `skip` lines, under `names`."""
        data = limits.read_text(self._path, limits.MAX_FILE_BYTES).encode()
        if (data.count(b"\n") + data.count(b"\r")) * len(names) > 20 * len(data) + 10**6:
            raise DataError(f"{self._path}: nearly all of it is empty. Delete the unused rows.")
        if b'"' not in data:  # then a row is a line, and polars is ten times as quick
            if b"\r" in data:
                data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            with suppress(pl.exceptions.PolarsError):  # the careful reader finds the line at fault
                table = pl.read_csv(
                    data, has_header=False, separator=layout, skip_lines=skip, infer_schema=False
                )
                if table.width <= len(names):
                    return _named(table.with_row_index(LINE, offset=skip + 1), names)
        rows = self._careful_rows(data, layout, skip, len(names))
        parts = [pl.DataFrame(schema={LINE: pl.UInt32, **dict.fromkeys(names, pl.String)})]
        while batch := list(itertools.islice(rows, 50_000)):
            parts.append(
                pl.DataFrame(list(zip(*batch, strict=True)), parts[0].schema, orient="col")
            )
        return pl.concat(parts)

    def _careful_rows(
        self, data: bytes, separator: str, skip: int, width: int
    ) -> Iterator[list[object]]:
        lines = itertools.islice(io.StringIO(data.decode(), ""), skip, None)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        line = skip + 1
        try:
            for cells in reader:
                if len(cells) > width and "".join(cells[width:]).strip():
                    raise DataError(
                        f"{self._path}:{line}: {len(cells)} cells, but {width} columns. Name every "
                        f"column, and put quotes around a value that holds {separator!r}."
                    )
                yield [line, *cells[:width], *[None] * (width - len(cells))]
                line = skip + reader.line_num + 1
        except csv.Error as error:
            raise DataError(
                f'{self._path}:{line}: a quotation mark is out of place ({error}). Write it as "".'
            ) from None


class Workbook:
    def __init__(self, path: Path) -> None:
        import fastexcel

        check_limit(path, len(limits.first_bytes(path, 2**28 + 1)), 2**28, "bytes")
        try:
            if zipfile.is_zipfile(path):
                _check_extent(path)
            book = fastexcel.read_excel(path)
            self._sheets = {
                name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
                .to_polars()
                .with_row_index(LINE, offset=1)
                for name in book.sheet_names
            }
        except (fastexcel.FastExcelError, *limits.UNPACKING_ERRORS, RuntimeError) as error:
            cause = str(error).splitlines()[0]
            raise DataError(f"{path}: not a readable workbook ({cause}). Save it again.") from None

    def top_rows(self) -> list[Row]:
        return [
            Row(line, name, [cell or "" for cell in cells])
            for name, sheet in self._sheets.items()
            for line, *cells in sheet.head(TOP_LINES).iter_rows()
            if any(cells)
        ]

    def cells(self, layout: str, skip: int, names: list[str]) -> pl.DataFrame:
        return _named(self._sheets[layout].slice(skip), names)


def _named(table: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """The columns after the line under `names`, with empty ones where there are too few."""
    columns = (
        (pl.nth(place) if place < table.width else pl.lit(None, pl.String)).alias(name)
        for place, name in enumerate(names, 1)
    )
    return table.select(LINE, *columns)


def _check_extent(path: Path) -> None:
    """A sheet is read as a full grid, so one far-off cell in a tiny file could take all memory."""
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limit = min(limits.unpacked_limit(path), limits.MAX_DOCUMENT_BYTES)
        check_limit(path, size, limit, "bytes when unpacked")
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                text = archive.read(name)
                letters = set(re.findall(rb' r="([A-Z]{1,3})\d', text))
                columns = max((_column_number(each) for each in letters), default=0)
                rows = max(map(int, re.findall(rb'<row r="(\d{1,9})', text)), default=0)
                check_limit(path, rows * columns, MAX_WORKBOOK_CELLS, "cells in a sheet")


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
