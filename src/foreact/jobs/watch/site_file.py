"""A TOML file whose values come checked, with `${NAME}` filled in, and whose errors name a line."""

import bisect
import os
import re
import tomllib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pydantic import TypeAdapter, ValidationError

from foreact.core.errors import ForeactError, SettingError, suggest
from foreact.core.settings import first_problem
from foreact.data.limits import read_text

MAX_BYTES = 10**6
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_LOGIN = re.compile(r"\w+://[^/]*@")
_CLOSERS = ("", "]", "]]", "]]]", "}", "]}", "}]", '"""', "'''")  # of a value cut between lines

Place = tuple[str | int, ...]  # the keys and positions that lead to a value


class SiteFile:
    def __init__(self, path: Path, text: str | None = None) -> None:
        """`text` stands in for what the file holds."""
        self.path = path
        self._secrets: set[str] = set()
        text = self.text = read_text(path, MAX_BYTES) if text is None else text
        self._lines = re.split(r"\r\n?|\n", text)
        try:
            self._content = self._filled(tomllib.loads("\n".join(self._lines)), ())
        except tomllib.TOMLDecodeError as error:
            raise SettingError(
                f"{path}:{error.lineno}: is not TOML ({error.msg}). Give each key once, and put "
                "text in straight quotes: single ones if it holds a backslash."
            ) from None
        except RecursionError, ValueError:
            raise SettingError(f"{path}: a value is nested too deeply or too long.") from None

    def get(self, place: Place, kind: Any = None, default: Any = None) -> Any:
        """The value at `place`, which must be of `kind`."""
        if (value := _find(self._content, place)) is None:
            return default
        try:
            return value if kind is None else TypeAdapter(kind).validate_python(value, strict=True)
        except ValidationError as error:
            problem = first_problem(error).replace("dictionary", "table")
            hint = "Leave out the quotes." if isinstance(value, str) else "Change it."
            raise self.error(place, f"{problem}. {hint}") from None

    def items(self, place: Place) -> list[Place]:
        """The places of a list's items. A single value stands for a list of one."""
        value = self.get(place, default=[])
        return [(*place, n) for n in range(len(value))] if isinstance(value, list) else [place]

    def texts(self, place: Place, known: Collection[str] | None = None) -> tuple[str, ...]:
        """A list of texts. If some are `known`, it holds only those, in any letter case."""
        texts, by_case = [], {name.casefold(): name for name in known or ()}
        for item in self.items(place):
            text = self.get(item, str).strip()
            if known is not None and text not in known:
                if text.casefold() not in by_case:
                    hint = suggest(text, known) if known else "No camera of this rule has any."
                    raise self.error(item, f"{text!r} is unknown. {hint}")
                text = by_case[text.casefold()]
            texts.append(text)
        return tuple(texts)

    def check_keys(self, place: Place, known: Collection[str]) -> None:
        for key in self.get(place, dict, {}):
            if key not in known:
                raise self.error((*place, key), f"unknown key. {suggest(key.lower(), known)}")

    @contextmanager
    def blaming(self, place: Place) -> Iterator[None]:
        try:
            yield
        except ForeactError as error:
            raise self.error(place, str(error)) from None

    def error(self, place: Place, problem: str) -> SettingError:
        for secret in sorted(self._secrets, key=len, reverse=True):
            problem = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", problem)
        keys = ".".join(key for key in place if isinstance(key, str))
        return SettingError(f"{self.path}:{self._line_of(place)}: {keys}: {problem}")

    def _line_of(self, place: Place) -> int:
        """`tomllib` keeps no positions, so this finds the shortest beginning that has `place`."""

        def has_it(count: int) -> bool:
            for closer in _CLOSERS:
                with suppress(tomllib.TOMLDecodeError):
                    content = tomllib.loads("\n".join([*self._lines[:count], closer]))
                    return _find(content, place) is not None
            return False

        line = bisect.bisect_left(range(len(self._lines) + 1), True, key=has_it)
        return line if line <= len(self._lines) else 1

    def _filled(self, value: Any, place: Place) -> Any:
        if isinstance(value, dict):
            return {key: self._filled(item, (*place, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self._filled(item, (*place, n)) for n, item in enumerate(value)]
        if not isinstance(value, str):
            return value
        login = _LOGIN.match(value)

        def variable(found: re.Match[str]) -> str:
            if not (secret := os.environ.get(found[1])):
                problem = f"{found[1]} is not set in the environment. Set it, and start foreact."
                raise self.error(place, problem)
            self._secrets.add(secret)
            return quote(secret, safe="") if login and found.end() < login.end() else secret

        return _VARIABLE.sub(variable, value)


def _find(content: Any, place: Place) -> Any:
    try:
        for key in place:
            content = content[key]
    except LookupError, TypeError:
        return None
    return content
