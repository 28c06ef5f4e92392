"""Reads JSON and pickles as plain values, and checks them against a format's description."""

import io
import json
import pickle
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, Field, TypeAdapter, ValidationError

from foreact.core.errors import DataError
from foreact.core.settings import first_problem
from foreact.data.csv_text import tidy_name
from foreact.data.limits import MAX_DOCUMENT_BYTES, first_bytes, first_text, read_bytes, read_text

Number = Annotated[float, Field(gt=-1e9, lt=1e9)]
Name = Annotated[str, Field(min_length=1), AfterValidator(tidy_name)]
MAX_VALUES = 20_000_000  # a small pickle can name one list many times over


def json_head(path: Path) -> str:
    """The start of the file if it looks like JSON, and otherwise nothing."""
    is_json = path.is_file() and re.match(rb"\W*[\[{]", first_bytes(path, 256))
    return first_text(path) if is_json else ""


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


class _Type:
    """Stands in for a `numpy.dtype`, and allows only numbers and text."""

    def __init__(self, code: str, *_: object) -> None:
        if not re.fullmatch(r"[fiub][1248]|[SU]\d{1,4}", code):
            raise ValueError(f"an array of {code!r}")
        self.dtype = np.dtype(code)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _Array:
    """Stands in for a `numpy.ndarray`, which is rebuilt from its bytes alone."""

    def __init__(self, *_: object) -> None:
        self.array: Any = None

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, kind, fortran, data = state
        self.array = _from_buffer(data, kind, shape, "F" if fortran else "C")


def _from_buffer(data: str | bytes, kind: _Type, shape: Any = (), order: Any = "C") -> Any:
    raw = data.encode("latin-1") if isinstance(data, str) else data
    return np.frombuffer(raw, kind.dtype).reshape(shape, order=order)


_STAND_INS: dict[str, Callable[..., object]] = {
    "numpy.dtype": _Type,
    "numpy.ndarray": _Array,
    "numpy.core.multiarray._reconstruct": _Array,
    "numpy.core.multiarray.scalar": lambda kind, data: _from_buffer(data, kind).item(),
    "numpy.core.numeric._frombuffer": _from_buffer,
    "_codecs.encode": lambda text, _: text.encode("latin-1"),
    "builtins.bytes": lambda: b"",
    "__builtin__.bytes": lambda: b"",
    "collections.OrderedDict": lambda items=(): dict(items),
}


# The Python reader, because the C one reserves whatever memory a damaged file asks for.
class _Reader(pickle._Unpickler):
    def find_class(self, module: str, name: str) -> Callable[..., object]:
        stand_in = _STAND_INS.get(f"{module.replace('._core', '.core')}.{name}")
        if stand_in is None:
            raise pickle.UnpicklingError(f"it would run {module}.{name}")
        return lambda *arguments: stand_in(*arguments)  # so that the file cannot alter it

    def load_bytes(self) -> None:
        self.load_binbytes8()  # type: ignore[attr-defined]

    dispatch = pickle._Unpickler.dispatch | {pickle.BYTEARRAY8[0]: load_bytes}  # type: ignore[assignment]


def read_pickle(path: Path) -> Any:
    """Plain values and NumPy arrays. Nothing that the file names is imported or called."""
    data, left = read_bytes(path, MAX_DOCUMENT_BYTES), MAX_VALUES

    def plain(value: Any) -> Any:
        nonlocal left
        if (left := left - 1) < 0:
            raise ValueError(f"more than {MAX_VALUES:,} values")
        if isinstance(value, dict):
            return {key: plain(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [plain(item) for item in value]
        value = value.array if isinstance(value, _Array) else value
        is_text = isinstance(value, np.ndarray) and value.dtype.kind in "SU"
        return value.astype(str).tolist() if is_text else value

    try:
        return plain(_Reader(io.BytesIO(data), encoding="latin-1").load())
    except Exception as error:  # a damaged pickle can raise any kind
        cause = str(error)[:80] or "it ends early"
        raise DataError(
            f"{path}: not a pickle of plain values and arrays ({cause}). "
            "Nothing in it was run. Copy the file again."
        ) from None
