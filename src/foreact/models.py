"""Chooses the parts that a stream runs, from the models that the user named."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, get_args

from foreact.core.arrays import Floats
from foreact.core.detections import Detections
from foreact.core.errors import ModelError
from foreact.core.frame import Frame
from foreact.core.model_folder import MANIFEST, ModelLike, Part, Role, load_model, shipped_model
from foreact.core.tube import Tube
from foreact.motion.extrapolation import Extrapolator
from foreact.tracking.track import Track
from foreact.tubes.compact.detector import CompactDetector
from foreact.tubes.track_tubes import Futures, TrackTubes


class Detector(Protocol):
    def step(self, frame: Frame) -> Detections: ...


class Recogniser(Protocol):
    @property
    def classes(self) -> Sequence[str]: ...

    def step(self, frame: Frame, tracks: Sequence[Track]) -> tuple[Floats, Floats]:
        """(N, A) class scores for ranking tubes, and (N, A) chances that a class is right to show."""


class Forecaster(Protocol):
    def forecast(self, frame: Frame, tracks: Sequence[Track], ahead_s: Floats) -> Floats: ...


class TubeMaker(Protocol):
    def add(self, frame: Frame, tracks: Sequence[Track], class_scores: Floats) -> None: ...

    def tubes(self, trimmed: bool, futures: Futures) -> list[Tube]: ...


@dataclass(frozen=True)
class Parts:
    """One stream's own parts. They share their models' graphs, and nothing else."""

    detector: Detector
    recogniser: Recogniser | None
    forecaster: Forecaster
    tube_maker: TubeMaker | None


def assemble(
    models: Sequence[ModelLike], *, max_side: int | None, device: str | None, keep_tubes: bool
) -> Parts:
    chosen = choose_parts(models)
    recogniser = _recogniser(chosen["recogniser"], device) if "recogniser" in chosen else None
    return Parts(
        _detector(chosen["detector"], max_side, device),
        recogniser,
        Extrapolator(),
        TrackTubes(recogniser.classes) if keep_tubes and recogniser else None,
    )


def choose_parts(models: Sequence[ModelLike]) -> dict[Role, Part]:
    """The named models' parts, and the shipped ones that complete them. A later model wins."""
    loaded = [load_model(model) for model in models] or [shipped_model("default")]
    chosen = {
        role: part for model in loaded for role in get_args(Role) if (part := model.part(role))
    }
    if "detector" not in chosen and (part := shipped_model("default").part("detector")):
        chosen["detector"] = part
    return chosen


def _detector(part: Part, max_side: int | None, device: str | None) -> Detector:
    if part.record.kind == "compact-detector":
        return CompactDetector(part, max_side, device)
    raise _unknown(part)


def _recogniser(part: Part, device: str | None) -> Recogniser:
    if part.record.kind == "recogniser":
        from foreact.actions.recogniser import TrackRecogniser

        return TrackRecogniser(part, device)
    raise _unknown(part)


def _unknown(part: Part) -> ModelError:
    path = part.model.folder / MANIFEST
    return ModelError(f"{path}: this foreact cannot run a {part.record.kind!r}. Upgrade foreact.")
