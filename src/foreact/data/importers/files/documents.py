"""Checks a parsed JSON file or pickle against its format's description."""

import json
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, TypeAdapter, ValidationError

from foreact.core.errors import DataError
from foreact.core.settings import first_problem
from foreact.data.csv_text import tidy_name
from foreact.data.limits import first_bytes, read_text

Number = Annotated[float, Field(gt=-1e9, lt=1e9)]
Name = Annotated[str, Field(min_length=1), AfterValidator(tidy_name)]


def json_head(path: Path) -> bytes:
    """The start of the file if it looks like JSON, and otherwise nothing."""
    head = first_bytes(path, 2**20).lstrip(b"\xef\xbb\xbf \t\r\n") if path.is_file() else b""
    return head if head.startswith((b"[", b"{")) else b""


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        cause = f"{path}:{error.lineno}: not valid JSON ({error.msg})"
    except RecursionError, ValueError:
        cause = f"{path}: the JSON is nested too deeply, or holds an endless number"
    raise DataError(f"{cause}. Export it again.")


def checked[T](content: object, kind: TypeAdapter[T], path: Path) -> T:
    try:
        return kind.validate_python(content)
    except ValidationError as error:
        raise DataError(f"{path}: at {first_problem(error)}. Export it again.") from None
