"""Typed, frozen settings that are saved with the weights."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from foreact.core.errors import SettingError, suggest


class Settings(BaseModel):
    # Schemas are built on first use, so that `run` does not pay for training's settings.
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def changed(self, changes: Mapping[str, object]) -> Self:
        """A checked copy. A key is a dotted path, or any ending of one that fits only one path."""
        values = self.model_dump()
        paths = list(_paths(values))
        for key, value in changes.items():
            *parents, name = _only_path(key, paths).split(".")
            group = values
            for parent in parents:
                group = group[parent]
            if isinstance(group[name], tuple) and not isinstance(value, list | tuple):
                value = [item for item in str(value).split(",") if item]
            group[name] = value
        try:
            return self.model_validate(values)
        except ValidationError as error:
            raise SettingError(f"Setting {first_problem(error)}. Change its value.") from None

    def paths_of(self, keys: Iterable[str]) -> list[str]:
        """The whole dotted path of each key that `changed` would take."""
        paths = list(_paths(self.model_dump()))
        return [_only_path(key, paths) for key in keys]


class Schedule(Settings):
    """What the training loop needs to know. A part's settings hold one, named `schedule`."""

    steps: PositiveInt
    batch: PositiveInt
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat = 0.0
    warmup_steps: NonNegativeInt = 0
    averaging: float = Field(0.0, ge=0, lt=1)  # decay of the weights' running average; 0 is none
    clip_norm: NonNegativeFloat = 0.0  # 0 is none
    validations: PositiveInt = 10  # the weights that validate best are kept


def first_problem(error: ValidationError) -> str:
    """Pydantic's report as one clause: the field, and what is wrong with it."""
    problem = error.errors()[0]
    place = ".".join(map(str, problem["loc"]))
    cause = problem["msg"].removeprefix("Value error, ").rstrip(".")
    return f"{place}: {cause}" if place else cause


def _paths(values: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _paths(value, f"{prefix}{name}.")
        else:
            yield prefix + name


def _only_path(key: str, paths: list[str]) -> str:
    if key in paths:
        return key
    parent, _, name = key.rpartition(".")
    fits = [path for path in paths if path.startswith(parent) and f".{path}".endswith(f".{name}")]
    if not fits:
        names = dict.fromkeys([*paths, *(path.rpartition(".")[2] for path in paths)])
        raise SettingError(f"Unknown setting {key!r}. {suggest(key, names)}")
    if len(fits) > 1:
        raise SettingError(f"The setting {key!r} is ambiguous. Write {' or '.join(fits)}.")
    return fits[0]
