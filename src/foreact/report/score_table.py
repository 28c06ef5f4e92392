"""An evaluation's scores as tables, for the terminal and for the report."""

from collections.abc import Mapping
from statistics import fmean
from typing import Any, NamedTuple

from rich import box
from rich.table import Table
from rich.text import Text

NO_SCORE = "–"


class Grid(NamedTuple):
    columns: list[str]
    rows: dict[str, list[str]]


def numbers_in(values: Mapping[str, Any]) -> dict[str, float]:
    return {key: value for key, value in values.items() if isinstance(value, int | float)}


def shown(value: float | None) -> str:
    if value is None or value != value:
        return NO_SCORE
    return f"{value:,}" if isinstance(value, int) else f"{value:,.1f}"


def grid(columns: Mapping[str, Mapping[str, Any]]) -> Grid:
    """Lay out {column: {row: number}}. A column need not have every row."""
    numbers = {name: found for name, values in columns.items() if (found := numbers_in(values))}
    keys = dict.fromkeys(key for values in numbers.values() for key in values)
    rows = {key: [shown(values.get(key)) for values in numbers.values()] for key in keys}
    return Grid(list(numbers), rows)


def headline(scores: Mapping[str, Any]) -> Grid:
    """The model's scores, beside each baseline's."""
    methods = {"model": scores, **scores.get("baselines", {})}
    table = grid({name: _figures(values) for name, values in methods.items()})
    for key, spread in scores.get("spread", {}).items():
        if key in table.rows:
            table.rows[key][0] += f" ± {shown(spread)}"
    return table


def _figures(scores: Mapping[str, Any]) -> dict[str, float]:
    """Whole numbers are counts, not scores. Forecasts are scored only by curves."""
    figures = {key: value for key, value in scores.items() if isinstance(value, float)}
    for key in ("p_map", "c_map"):
        if points := [y for y in scores.get("curves", {}).get(key, ()) if y is not None]:
            figures[f"mean {key}"] = fmean(points)
    return figures


def score_table(scores: Mapping[str, Any]) -> Table:
    columns, rows = headline(scores)
    table = Table("", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.columns[0].no_wrap = True
    for index, name in enumerate(columns):
        table.add_column(Text(name), justify="right", style="" if index else "bold")
    for key, cells in rows.items():
        table.add_row(Text(key), *cells)
    return table
