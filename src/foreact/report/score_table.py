"""An evaluation's scores as tables, for the terminal and for the report."""

from collections.abc import Iterable, Mapping
from statistics import fmean
from typing import Any, NamedTuple

from rich import box
from rich.table import Table
from rich.text import Text

from foreact.evaluation import summary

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
    """Each model's scores, beside the first one's baselines."""
    models = scores.get("models", {"model": scores})
    baselines = next(iter(models.values())).get("baselines", {})
    # A curve is worth a row when a baseline has it too.
    curves = dict.fromkeys(key for each in baselines.values() for key in each.get("curves", ()))
    curves.pop("observed", None)
    cells = {name: _cells(values, curves) for name, values in (models | baselines).items()}
    cells = {name: column for name, column in cells.items() if column}
    keys = dict.fromkeys(key for column in cells.values() for key in column)
    return Grid([*cells], {key: [c.get(key, NO_SCORE) for c in cells.values()] for key in keys})


def _cells(scores: Mapping[str, Any], curves: Iterable[str]) -> dict[str, str]:
    cells = {key: shown(value) for key, value in summary.headline(scores).items()}
    for key in cells:
        if (spread := scores.get("spread", {}).get(key)) is not None:
            cells[key] += f" ± {shown(spread)}"
        if ends := scores.get("intervals", {}).get(key):
            cells[key] += f"\n({ends['low']:.0f}–{ends['high']:.0f})\nn={ends['count']:,}"
    for key in curves:
        if points := [y for y in scores.get("curves", {}).get(key, ()) if y is not None]:
            cells[f"mean {key}"] = shown(fmean(points))
    return cells


def provenance(scores: Mapping[str, Any]) -> dict[str, Any]:
    """What the scores are of, in words."""
    facts = dict(scores.get("provenance", {}))
    facts |= facts.pop("options", {})
    return {
        name.replace("_", " "): ", ".join(value) if isinstance(value, list) else value
        for name, value in facts.items()
    }


def score_table(scores: Mapping[str, Any]) -> Table:
    columns, rows = headline(scores)
    table = Table("", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.columns[0].no_wrap = True
    for index, name in enumerate(columns):
        style = "bold" if index < len(scores.get("models", [scores])) else ""
        table.add_column(Text(name), justify="right", style=style, overflow="fold")
    for key, cells in rows.items():
        table.add_row(Text(key), *cells)
    return table
