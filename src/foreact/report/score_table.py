"""An evaluation's scores as tables, for the terminal and for the report."""

from collections.abc import Iterable, Mapping
from pathlib import PurePath
from statistics import fmean
from typing import Any, NamedTuple

from rich import box
from rich.table import Table
from rich.text import Text

from foreact.evaluation import summary
from foreact.evaluation.measures import Measure, measure

NO_SCORE = "–"


class Grid(NamedTuple):
    columns: list[str]
    rows: dict[str, list[str]]


class Cell(NamedTuple):
    value: str = NO_SCORE
    interval: str = ""

    def __str__(self) -> str:
        return f"{self.value} ({self.interval})" if self.interval else self.value


class Row(NamedTuple):
    measure: Measure
    size: int | None  # how many of `measure.of` it rests on
    cells: list[Cell]


class Sheet(NamedTuple):
    """The models' columns come first, then their differences, and then the baselines."""

    models: list[str]
    differences: list[str]
    baselines: list[str]
    rows: dict[str, Row]  # by key, the main one first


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


def short_names(models: Iterable[str]) -> dict[str, str]:
    """Without their folders, if that still tells them apart."""
    names = {model: PurePath(model).name or model for model in models}
    return names if len({*names.values()}) == len(names) else {model: model for model in names}


def score_sheet(scores: Mapping[str, Any]) -> Sheet:
    """Each model's scores, beside the first one's baselines."""
    models = scores.get("models", {"model": scores})
    (first_name, first), names = next(iter(models.items())), short_names(models)
    # A curve is worth a row when a baseline has it too.
    given = first.get("baselines", {})
    curves = dict.fromkeys(key for each in given.values() for key in each.get("curves", ()))
    curves.pop("observed", None)
    baselines = {name: cells for name, each in given.items() if (cells := _cells(each, curves))}
    differences = {
        f"{names[name]} less {names[first_name]}": {k: _difference(d) for k, d in each.items()}
        for name, each in scores.get("differences", {}).items()
    }
    columns = [_cells(each, curves) for each in models.values()]
    columns += [*differences.values(), *baselines.values()]
    keys = dict.fromkeys(key for column in columns for key in column)
    rows = {
        key: Row(measure(key), _size(first, key), [column.get(key, Cell()) for column in columns])
        for key in sorted(keys, key=lambda key: key != scores.get("main"))
    }
    return Sheet([*names.values()], [*differences], [*baselines], rows)


def _cells(scores: Mapping[str, Any], curves: Iterable[str]) -> dict[str, Cell]:
    cells = {}
    for key, value in summary.headline(scores).items():
        spread, ends = scores.get("spread", {}).get(key), scores.get("intervals", {}).get(key)
        cells[key] = Cell(
            shown(value) if spread is None else f"{shown(value)} ± {shown(spread)}",
            f"{ends['low']:,.0f}–{ends['high']:,.0f}" if ends else "",
        )
    for key in curves:
        if points := [y for y in scores.get("curves", {}).get(key, ()) if y is not None]:
            cells[f"mean {key}"] = Cell(shown(fmean(points)))
    return cells


def _difference(found: Mapping[str, float]) -> Cell:
    ends = f"{found['low']:+,.1f} to {found['high']:+,.1f}" if "low" in found else ""
    return Cell(f"{found['difference']:+,.1f}", ends)


def _size(scores: Mapping[str, Any], key: str) -> int | None:
    if ends := scores.get("intervals", {}).get(key):
        return int(ends["count"])
    return scores.get("videos") if measure(key).of == "videos" else None


def verdicts(scores: Mapping[str, Any]) -> list[str]:
    """Whether each model beats the first on the main measure, in a sentence."""
    names, key, sentences = short_names(scores.get("models", ())), scores.get("main", ""), []
    for model, differences in scores.get("differences", {}).items():
        if not (found := differences.get(key)):
            continue
        name, first = names[model], next(iter(names.values()))
        if "low" not in found:
            verdict = f"There is too little test data to tell {name} from {first}"
        elif found["low"] <= 0 <= found["high"]:
            verdict = f"The difference between {name} and {first} may be chance"
        else:
            is_better = found["difference"] * measure(key).better > 0
            verdict = f"{name} is {'better' if is_better else 'worse'} than {first}"
        sentences.append(f"{verdict}. {measure(key).title}: {_difference(found)}.")
    return sentences


def provenance(scores: Mapping[str, Any]) -> dict[str, Any]:
    """What the scores are of, in words."""
    facts = dict(scores.get("provenance", {}))
    facts |= facts.pop("options", {})
    return {
        name.replace("_", " "): ", ".join(value) if isinstance(value, list) else value
        for name, value in facts.items()
    }


def score_table(scores: Mapping[str, Any]) -> Table:
    sheet = score_sheet(scores)
    table = Table("", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    table.columns[0].no_wrap = True
    table.add_column("n", justify="right", no_wrap=True)
    count = len(sheet.models)
    for name in sheet.models:
        table.add_column(Text(name), justify="right", style="bold", overflow="fold")
    for name in sheet.baselines:
        table.add_column(Text(name.replace("_", " ")), justify="right", overflow="fold")
    for key, (_, size, cells) in sheet.rows.items():
        narrow = cells[:count] + cells[count + len(sheet.differences) :]  # `verdicts` has the rest
        table.add_row(Text(key), shown(size), *(str(cell).replace(" (", "\n(") for cell in narrow))
    return table
