"""Turns columns of text into names, numbers, times and flags, as people type them."""

from collections.abc import Callable, Mapping
from pathlib import Path

import polars as pl

from foreact.core.errors import DataError
from foreact.data.csv_text import read_cell
from foreact.data.sheets import LINE

SECONDS = pl.Duration  # the kind of a column of times, which are read as seconds in Float64

Columns = Mapping[str, type[pl.DataType]]
_EXPECTED: dict[type[pl.DataType], str] = {
    pl.Int64: "a whole number",
    pl.Float64: "a number",
    SECONDS: "seconds, such as 83.5, or a time, such as 1:23.5",
    pl.Boolean: "0 or 1",
}
_TRUTHS = {
    **dict.fromkeys(["0", "0.0", "false", "no"], False),
    **dict.fromkeys(["1", "1.0", "true", "yes"], True),
}
_EXCEL_DAY = r"^1899-12-3[01] "  # how a workbook's times of day arrive
_CLOCK = r"^(?:(?<h>\d+):)?(?<m>\d+):(?<s>[0-5]?\d(?:\.\d*)?)$"
_MAY_BE_THOUSANDS = r"^-?[1-9]\d{0,2}[.,]\d{3}$"


def refuse_rows(table: pl.DataFrame, path: Path, wrong: pl.Expr, message: str) -> None:
    """Raise for the first row where `wrong` holds. `message` may name the row's {columns}."""
    if (rows := table.filter(wrong)).height:
        row = rows.row(0, named=True)
        place = f"{path}:{row[LINE]}" if row[LINE] else path  # only tables have lines
        raise DataError(f"{place}: {message.format_map(row)}")


def map_names(names: pl.Series, change: Callable[[str], str | None]) -> pl.Series:
    """`change` applied once to each distinct name."""
    changes = {old: new for old in names.drop_nulls().unique() if (new := change(old)) != old}
    return names.replace(changes) if changes else names


def typed(table: pl.DataFrame, path: Path, kinds: Columns, comma_locale: bool) -> pl.DataFrame:
    """`table` with each of `kinds` converted. Empty cells, and absent columns, become null."""
    absent = [name for name in kinds if name not in table.columns]
    present = {name: kind for name, kind in kinds.items() if name not in absent}
    numeric = {name: kind for name, kind in present.items() if kind not in (pl.String, pl.Boolean)}
    columns = _numbers(table, path, numeric, comma_locale)
    for name in present.keys() - numeric.keys():
        column = map_names(table[name], lambda cell: read_cell(cell) or None)
        if kinds[name] is pl.Boolean:
            flags = column.str.to_lowercase().replace_strict(
                _TRUTHS, default=None, return_dtype=pl.Boolean
            )
            _refuse(table, path, name, column.is_not_null() & flags.is_null(), "Write 0 or 1.")
            column = flags
        columns.append(column)
    empty = (pl.lit(None, pl.Float64 if kinds[n] is SECONDS else kinds[n]).alias(n) for n in absent)
    return table.with_columns(*columns, *empty)


def _numbers(
    table: pl.DataFrame, path: Path, kinds: Columns, comma_locale: bool
) -> list[pl.Series]:
    texts = {name: table[name] for name in kinds}
    values = {name: text.cast(pl.Float64, strict=False) for name, text in texts.items()}
    if any(values[name].null_count() > text.null_count() for name, text in texts.items()):
        texts = {
            name: text.str.normalize("NFKC").str.strip_chars().replace("", None)
            for name, text in texts.items()
        }
        _check_marks(table, path, texts, comma_locale)
        for name, text in texts.items():
            text = text.str.replace(",", ".", literal=True)
            values[name] = text.cast(pl.Float64, strict=False)
            if kinds[name] is SECONDS:
                values[name] = values[name].fill_null(_clock_times(text))
        _check_excel_times(table, path, texts)
    for name, kind in kinds.items():
        readable = values[name].abs() < (2**53 if kind is pl.Int64 else float("inf"))
        if kind is pl.Int64:
            readable &= values[name] == values[name].floor()
        wrong = texts[name].is_not_null() & ~readable.fill_null(False)
        _refuse(table, path, name, wrong, f"Write {_EXPECTED[kind]}.")
    return [values[n].cast(pl.Int64) if kinds[n] is pl.Int64 else values[n] for n in kinds]


def _check_marks(
    table: pl.DataFrame, path: Path, texts: dict[str, pl.Series], comma_locale: bool
) -> None:
    """Stop at a number such as 1,234, unless the rest of the table shows what its mark means."""
    commas = {name: text.str.contains(",", literal=True) for name, text in texts.items()}
    if not any(found.any() for found in commas.values()):
        return
    doubtful = {name: text.str.contains(_MAY_BE_THOUSANDS) for name, text in texts.items()}
    points = {name: text.str.contains(".", literal=True) for name, text in texts.items()}
    decimal_comma = comma_locale or any((commas[n] & ~doubtful[n]).any() for n in texts)
    decimal_point = any((points[n] & ~doubtful[n]).any() for n in texts)
    for name in texts:
        unsure = commas[name] if decimal_point or not decimal_comma else points[name]
        remedy = "That mark may part thousands or decimals. Write 1234 or 1.234 throughout."
        _refuse(table, path, name, doubtful[name] & unsure, remedy)


def _clock_times(text: pl.Series) -> pl.Series:
    parts = text.str.replace(_EXCEL_DAY, "").str.extract_groups(_CLOCK).struct.unnest()
    hours, minutes, seconds = parts.cast(pl.Float64)
    return (hours.fill_null(0) * 3600 + minutes * 60 + seconds).round(6)


def _check_excel_times(table: pl.DataFrame, path: Path, texts: dict[str, pl.Series]) -> None:
    """A spreadsheet takes a typed 1:23 for an hour and 23 minutes, which few people mean."""
    timed = {name: text.str.contains(_EXCEL_DAY) for name, text in texts.items()}
    times = pl.concat(texts[name].filter(timed[name]) for name in texts)
    if len(times) and times.str.ends_with(":00").all():
        remedy = "The spreadsheet may have taken 1:23 for hours and minutes. Type seconds."
        for name, text in texts.items():
            shown = table.with_columns(text.str.replace(_EXCEL_DAY, ""))
            _refuse(shown, path, name, timed[name] & ~text.str.ends_with("00:00:00"), remedy)


def _refuse(table: pl.DataFrame, path: Path, name: str, wrong: pl.Series, remedy: str) -> None:
    if wrong.any():
        row = wrong.arg_true()[0]
        raise DataError(f"{path}:{table[LINE][row]}: {name} is {table[name][row][:60]!r}. {remedy}")
