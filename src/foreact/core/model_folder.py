"""A model is a folder: `model.json`, and the ONNX graphs of its parts."""

import hashlib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from foreact.core.errors import ModelError
from foreact.core.graph import Graph
from foreact.core.settings import Settings, first_problem
from foreact.core.stored import read_stored

FORMAT = 1
MANIFEST = "model.json"
BUILTIN = Path(__file__).parent.parent / "builtin"
_REMEDY = "Copy the model folder again, or retrain it."

# An "everyday" part reports falls, and serves a "recogniser" that names other actions.
Role = Literal["detector", "pose", "recogniser", "everyday", "forecaster", "anticipator", "intent"]


class PartRecord(BaseModel):
    """One trained part, as `model.json` holds it."""

    kind: str  # which code runs it
    settings: dict[str, Any]
    classes: list[str] = []
    facts: dict[str, Any] = {}  # what training found out: thresholds, the encoder, other names
    validation: dict[str, float] = {}
    curve: list[dict[str, float]] = []  # at each validation: step, loss terms, score


class Seen(BaseModel):
    """Videos by their fingerprints, which `data.seen` makes."""

    whole: str = ""  # end to end
    until_s: dict[str, float] = {}  # those that were cut by time


class DataRecord(BaseModel):
    name: str
    split: str
    train_videos: int
    val_videos: int
    trained: Seen | None = None  # None in a model from before these were recorded
    validated: Seen | None = None


class Manifest(BaseModel):
    format: int = FORMAT
    preset: str
    seed: int
    data: list[DataRecord]
    inherited: list[DataRecord] = []  # the data of the models that this one started from
    parts: dict[Role, PartRecord]
    scores: dict[str, float] = {}  # measured on test data, by a recipe
    files: dict[str, str] = {}  # SHA-256 of each file that a part reads

    @property
    def all_data(self) -> list[DataRecord]:
        return self.data + self.inherited

    def save(self, folder: Path) -> None:
        """Write `model.json` beside the files that are already in `folder`."""
        loaded = sorted(
            p for p in folder.iterdir() if p.suffix in (".onnx", ".npz", ".safetensors")
        )
        self.files = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in loaded}
        (folder / MANIFEST).write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")


@dataclass(frozen=True, eq=False)
class Model:
    """A loaded model folder. It holds no video's state, so many streams can share it."""

    folder: Path
    manifest: Manifest
    _graphs: dict[tuple[str, str | None], Graph] = field(default_factory=dict, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.folder, self.manifest)  # another process loads the graphs for itself

    @property
    def is_shipped(self) -> bool:
        return self.folder.parent == BUILTIN

    @property
    def name(self) -> str:
        """As `--model` takes it."""
        return self.folder.name if self.is_shipped else str(self.folder)

    def part(self, role: Role) -> Part | None:
        record = self.manifest.parts.get(role)
        return Part(self, record) if record else None

    def read(self, name: str) -> bytes:
        """A file of the folder, checked against its digest."""
        path = self.folder / name
        if name not in self.manifest.files or not path.is_file():
            raise ModelError(f"{path}: the file is missing. {_REMEDY}")
        data = path.read_bytes()
        if hashlib.sha256(data).hexdigest() != self.manifest.files[name]:
            raise ModelError(f"{path}: the file is damaged (its checksum differs). {_REMEDY}")
        return data

    def graph(self, name: str, device: str | None, *, small: bool = False) -> Graph:
        if (name, device) not in self._graphs:
            path = self.folder / f"{name}.onnx"
            self.read(path.name)  # only to check it: a session made from bytes would keep them
            self._graphs[name, device] = Graph(path, device, small=small)
        return self._graphs[name, device]


@dataclass(frozen=True, eq=False)
class Part:
    model: Model
    record: PartRecord

    def config[S: Settings](self, kind: type[S]) -> S:
        return self._checked(kind, self.record.settings)

    def facts[S: Settings](self, kind: type[S]) -> S:
        return self._checked(kind, self.record.facts)

    def unknown_kind(self) -> ModelError:
        return ModelError(
            f"{self.model.folder / MANIFEST}: this foreact cannot run a {self.record.kind!r}. "
            "Upgrade foreact."
        )

    def _checked[S: Settings](self, kind: type[S], values: dict[str, Any]) -> S:
        try:
            return kind.model_validate(values)
        except ValidationError as error:
            path = self.model.folder / MANIFEST
            raise ModelError(f"{path}: {first_problem(error)}. {_REMEDY}") from None


ModelLike = Model | str | Path


def shipped_models() -> list[str]:
    return sorted(path.parent.name for path in BUILTIN.glob(f"*/{MANIFEST}"))


def load_model(model: ModelLike) -> Model:
    """A model from its folder, or a shipped one by name. A model folder of that name wins."""
    if isinstance(model, Model):
        return model
    folder = Path(model)
    if (folder / MANIFEST).is_file():
        return _load(folder)
    if str(model) in shipped_models():
        return shipped_model(str(model))
    if folder.is_dir():
        raise ModelError(f"{folder}: no {MANIFEST} here. Name a folder that `foreact train` made.")
    raise ModelError(
        f"{model}: no such model. Name a folder that `foreact train` made, "
        f"or a shipped model: {', '.join(shipped_models())}."
    )


@cache
def shipped_model(name: str) -> Model:
    return _load(BUILTIN / name)


def _load(folder: Path) -> Model:
    return Model(folder, read_stored(folder / MANIFEST, Manifest, FORMAT, ModelError, _REMEDY))
