"""The errors that a user can fix. Each message names the file, place, cause and remedy."""

import difflib
import importlib.util
from collections.abc import Iterable

from foreact.core.addresses import masked


class ForeactError(Exception):
    """Bad input. The command line prints the message as one line and exits with status 1."""

    def __init__(self, message: str) -> None:
        super().__init__(masked(message))


class VideoError(ForeactError):
    """A source cannot be opened or read."""


class DataError(ForeactError):
    """A data set or a label file is wrong."""


class ModelError(ForeactError):
    """A model is unknown or its folder is damaged."""


class SettingError(ForeactError):
    """An option or a setting is unknown or has a wrong value."""


class TrainingError(ForeactError):
    """Training cannot go on."""


class BusyError(ForeactError):
    """Another command is writing to the folder."""


class DiskFullError(ForeactError):
    """There is no room for what is being written."""


def suggest(wrong: str, known: Iterable[str]) -> str:
    """The remedy for an unknown name: the nearest known one, or else the choices."""
    names = list(known)
    if near := difflib.get_close_matches(wrong, names, n=1):
        return f"Did you mean {near[0]!r}?"
    return f"Choose from: {', '.join(names[:30])}{', ...' if len(names) > 30 else ''}."


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Stop with the install command unless all of `modules` can be imported."""
    if missing := [name for name in modules if importlib.util.find_spec(name) is None]:
        raise ForeactError(
            f"{purpose} needs the {extra!r} extra ({missing[0]} is not installed). "
            f'In a clone of foreact, run: pip install ".[{extra}]"'
        )
