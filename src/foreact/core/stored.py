"""Reads a JSON file whose `format` field says which version of foreact wrote it."""

import json
from pathlib import Path

from pydantic import BaseModel, ValidationError

from foreact.core.errors import ForeactError
from foreact.core.settings import first_problem


def read_stored[M: BaseModel](
    path: Path, kind: type[M], newest: int, error: type[ForeactError], remedy: str
) -> M:
    """The checked content. A newer format is refused before its fields are looked at."""
    try:
        content = json.loads(path.read_bytes())
        version = content.get("format") if isinstance(content, dict) else None
        if isinstance(version, int) and version > newest:
            raise error(
                f"{path}: saved in format {version}, and this foreact reads up to {newest}. "
                "Upgrade foreact."
            )
        return kind.model_validate(content)
    except ValidationError as problem:
        raise error(f"{path}: {first_problem(problem)}. {remedy}") from None
    except (ValueError, RecursionError, OSError) as problem:
        raise error(f"{path}: not readable JSON ({problem}). {remedy}") from None
