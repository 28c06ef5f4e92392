import textwrap
from typing import Annotated, Any

from cyclopts import Parameter

MAX_LETTERS = 500  # of one list


def command(
    target: str | None = None,
    /,
    *,
    as_json: Annotated[bool, Parameter(name="--json", negative=())] = False,
) -> None:
    """Say what a model or a data set holds. With no argument, list the shipped models.

    Parameters
    ----------
    target
        A model folder, a shipped model's name or a data set folder.
    as_json
        Print one JSON object, with long lists in full.
    """
    import json

    from rich.console import Console
    from rich.table import Table

    from foreact.jobs.info import info

    facts = info(target)
    if as_json:
        print(json.dumps(facts, ensure_ascii=False))
        return
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for name, value in facts.items():
        if isinstance(value, dict) and name != "test scores":
            table.add_row(name)
            for key, inner in value.items():
                table.add_row(f"  {key}", _in_words(inner))
        else:
            table.add_row(name, _in_words(value))
    Console(markup=False, highlight=False, emoji=False).print(table)


def _in_words(value: Any) -> str:
    if isinstance(value, dict):
        value = [
            f"{key} ({_in_words(x)})" if isinstance(x, dict | list) else f"{key}: {_in_words(x)}"
            for key, x in value.items()
        ]
    if isinstance(value, list):
        words = ", ".join(map(_in_words, value))
        return textwrap.shorten(words, MAX_LETTERS, placeholder=f" ... ({len(value):,} in all)")
    return f"{value:.4g}" if isinstance(value, float) else str(value)
