"""Reads a table of labels into typed columns, keeping each row's line for error messages."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from foreact.core.errors import DataError

LINE = "line"  # the added column: the row's line in its file, from 1

Columns = Mapping[str, type[pl.DataType]]
_EXPECTED: dict[type[pl.DataType], str] = {
    pl.Int64: "a whole number",
    pl.Float64: "a number",
    pl.Boolean: "0 or 1",
}


def read_table(path: Path, required: Columns, optional: Columns | None = None) -> pl.DataFrame:
    """The table at `path`. Columns that are not named stay text; absent optional ones are null."""
    try:
        table = pl.read_csv(path, infer_schema=False, glob=False)
    except (OSError, pl.exceptions.PolarsError) as error:
        cause = str(error).splitlines()[0]
        raise DataError(f"{path}: not a readable table ({cause}). Save it as CSV.") from None
    if missing := [name for name in required if name not in table.columns]:
        raise DataError(
            f"{path}:1: no column {missing[0]!r}. The header needs {','.join(required)}."
        )
    table = table.with_row_index(LINE, offset=2)
    for name in required:
        refuse_rows(table, path, pl.col(name).is_null(), f"{name} is empty. Fill it in.")
    for name, kind in {**required, **(optional or {})}.items():
        table = table.with_columns(_typed(table, path, name, kind))
    return table


def refuse_rows(table: pl.DataFrame, path: Path, wrong: pl.Expr, message: str) -> None:
    """Raise for the first row where `wrong` holds. `message` may name the row's {columns}."""
    if (rows := table.filter(wrong)).height:
        row = rows.row(0, named=True)
        raise DataError(f"{path}:{row[LINE]}: {message.format_map(row)}")


def _typed(table: pl.DataFrame, path: Path, name: str, kind: type[pl.DataType]) -> pl.Expr:
    if name not in table.columns:
        return pl.lit(None, kind).alias(name)
    text = pl.col(name).str.strip_chars()
    if kind is pl.String:
        return text
    if kind is pl.Boolean:
        truths = {"0": False, "1": True, "false": False, "true": True}
        value = text.str.to_lowercase().replace_strict(truths, default=None)
    else:
        value = text.cast(kind, strict=False)
    unreadable = text.is_not_null() & ~value.cast(pl.Float64).is_finite().fill_null(False)
    refuse_rows(table, path, unreadable, f"{name} is {{{name}!r}}. Write {_EXPECTED[kind]}.")
    return value
