"""Turns columns of text into names, numbers, times and flags, as people type them."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

import polars as pl

from foreact.core.errors import DataError
from foreact.data.csv_text import read_cell
from foreact.data.sheets import LINE, SEPARATORS

SECONDS = pl.Duration  # the kind of a column of times, which are read as seconds in Float64
# The same, but a timecode needs a frame rate: it reads as 0, and is kept in `timecode_column`.
SECONDS_OR_TIMECODE = pl.Time
TIMES = (SECONDS, SECONDS_OR_TIMECODE)
TIMECODE = r"^(?<h>\d{1,3})[:;](?<m>[0-5]\d)[:;](?<s>[0-5]\d)(?<mark>[:;])(?<f>\d{1,3})$"
# The seconds in each unit that a header may name.
UNITS = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["ms", "msec", "millis", "milliseconds"], 0.001),
    **dict.fromkeys(["min", "mins", "minute", "minutes"], 60.0),
    **dict.fromkeys(["h", "hr", "hours"], 3600.0),
}

Columns = Mapping[str, type[pl.DataType]]
_EXPECTED: dict[type[pl.DataType], str] = {
    pl.Int64: "a whole number",
    pl.Float64: "a number",
    **dict.fromkeys(TIMES, "seconds, such as 83.5, or a time, such as 1:23.5"),
    pl.Boolean: "0 or 1",
}
_TRUTHS = {
    **dict.fromkeys(["0", "0.0", "false", "no"], False),
    **dict.fromkeys(["1", "1.0", "true", "yes"], True),
}
_EXCEL_DAY = r"^1899-12-3[01] "  # how a workbook's times of day arrive
_CLOCK = r"^(?:(?<h>\d+):)?(?<m>\d+):(?<s>[0-5]?\d(?:\.\d*)?)$"
# With a space, or with both marks, a number shows by itself which mark parts its thousands.
_GROUPED = {
    r"^-?[1-9]\d{0,2}(,\d{3})+\.\d+$": ",",
    r"^-?[1-9]\d{0,2}(\.\d{3})+,\d+$": ".",
    r"^-?[1-9]\d{0,2}( \d{3})+([.,]\d+)?$": " ",
}
_IDS = ("track", "subject")  # pandas writes the id 1 as 1.0 once any cell is empty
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


def timecode_column(name: str) -> str:
    return f"__{name} timecode"


def typed(
    table: pl.DataFrame, path: Path, kinds: Columns, layout: str, units: Mapping[str, str]
) -> pl.DataFrame:
    """`table` with each of `kinds` converted. Empty cells, and absent columns, become null.

    `layout` is the separator or the sheet, and `units` holds those that the header names.
    """
    absent = [name for name in kinds if name not in table.columns]
    present = {name: kind for name, kind in kinds.items() if name not in absent}
    numeric = {name: kind for name, kind in present.items() if kind not in (pl.String, pl.Boolean)}
    for name in (name for name in numeric if kinds[name] is SECONDS_OR_TIMECODE):
        text = pl.col(name).str.strip_chars()
        coded = pl.when(text.str.contains(TIMECODE))
        table = table.with_columns(
            coded.then(text).alias(timecode_column(name)),
            coded.then(pl.lit("0")).otherwise(name).alias(name),
        )
    columns = _numbers(table, path, numeric, layout, units)
    for name in present.keys() - numeric.keys():
        column = map_names(table[name], lambda cell: read_cell(cell) or None)
        if name in _IDS:
            column = map_names(column, lambda cell: re.sub(r"^(\d+)\.0$", r"\1", cell))
        if kinds[name] is pl.Boolean:
            flags = column.str.to_lowercase().replace_strict(
                _TRUTHS, default=None, return_dtype=pl.Boolean
            )
            _refuse(table, path, name, column.is_not_null() & flags.is_null(), "Write 0 or 1.")
            column = flags
        columns.append(column)
    empty = (pl.lit(None, pl.Float64 if kinds[n] in TIMES else kinds[n]).alias(n) for n in absent)
    return table.with_columns(*columns, *empty)


def _numbers(
    table: pl.DataFrame, path: Path, kinds: Columns, layout: str, units: Mapping[str, str]
) -> list[pl.Series]:
    texts = {name: table[name] for name in kinds}
    values = {name: text.cast(pl.Float64, strict=False) for name, text in texts.items()}
    plain = all(values[name].null_count() == text.null_count() for name, text in texts.items())
    if not plain:
        texts = {name: _tidied(text) for name, text in texts.items()}
        _check_excel_times(table, path, texts)
    _check_marks(table, path, texts, layout)
    for name, text in texts.items():
        if not plain:
            text = text.str.replace(",", ".", literal=True)
            values[name] = text.cast(pl.Float64, strict=False)
        if kinds[name] in TIMES:
            unit = units.get(name, "")
            if ":" in unit:  # 1.30 may then mean 90 s, 78 s or 1.3 s
                _refuse(table, path, name, values[name] != 0, f"Write {unit}, as the header says.")
            if (seconds := UNITS.get(unit, 1)) != 1:
                values[name] = (values[name] * seconds).round(6)
            if not plain:
                values[name] = values[name].fill_null(_clock_times(text, unit))
    for name, kind in kinds.items():
        readable = values[name].abs() < (2**53 if kind is pl.Int64 else float("inf"))
        if kind is pl.Int64:
            readable &= values[name] == values[name].floor()
        wrong = texts[name].is_not_null() & ~readable.fill_null(False)
        _refuse(table, path, name, wrong, f"Write {_EXPECTED[kind]}.")
    return [values[n].cast(pl.Int64) if kinds[n] is pl.Int64 else values[n] for n in kinds]


def _tidied(numbers: pl.Series) -> pl.Series:
    numbers = numbers.str.normalize("NFKC").str.strip_chars().replace("", None)
    for pattern, mark in _GROUPED.items():
        if (grouped := numbers.str.contains(pattern).fill_null(False)).any():
            numbers = numbers.str.replace_all(mark, "", literal=True).zip_with(grouped, numbers)
    return numbers


def _check_marks(table: pl.DataFrame, path: Path, texts: dict[str, pl.Series], layout: str) -> None:
    """Stop at a number such as 1,234, unless the rest of the table shows what its mark means."""
    doubtful = {name: text.str.contains(_MAY_BE_THOUSANDS) for name, text in texts.items()}
    if not any(found.any() for found in doubtful.values()):
        return
    commas, points = (
        {name: text.str.contains(mark, literal=True) for name, text in texts.items()}
        for mark in ",."
    )
    decimal_comma = layout == ";" or any((commas[n] & ~doubtful[n]).any() for n in texts)
    decimal_point = any((points[n] & ~doubtful[n]).any() for n in texts)
    for name, text in texts.items():
        unsure = commas[name] if decimal_point or not decimal_comma else points[name]
        # Where commas part the cells, a point parts no thousands.
        may_group = not decimal_point and layout in SEPARATORS and layout != ","
        if may_group and text.str.contains(r"^\d{3}$").any():
            unsure |= points[name]  # as in 950, 990, 1.010
        remedy = "That mark may part thousands or decimals. Write 1234 or 1.2340 throughout."
        _refuse(table, path, name, doubtful[name] & unsure, remedy)


def _clock_times(text: pl.Series, unit: str) -> pl.Series:
    if unit in ("h:mm", "hh:mm", "h", "hr", "hours"):
        text = text.str.replace(r"^(\d+:\d+)$", "${1}:00")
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
