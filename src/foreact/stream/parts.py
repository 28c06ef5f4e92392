"""Chooses the parts that a stream runs, from the models that the user named."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, get_args

from foreact.actions.everyday.recogniser import EverydayRecogniser
from foreact.core.arrays import Floats
from foreact.core.detections import ActionScores, Detections
from foreact.core.frame import Frame
from foreact.core.model_folder import ModelLike, Part, Role, load_model, shipped_model
from foreact.core.progress import Progress
from foreact.core.results import Intent, Result
from foreact.core.tube import PERSON, Tube
from foreact.motion.forecaster import Forecaster
from foreact.pose.estimator import PoseEstimator
from foreact.tracking.track import Track
from foreact.tubes.track_tubes import Futures, TrackTubes


class Detector(Protocol):
    def step(self, frame: Frame) -> Detections: ...


class Recogniser(Protocol):
    @property
    def classes(self) -> Sequence[str]: ...

    def step(self, frame: Frame, tracks: Sequence[Track]) -> ActionScores: ...


class TubeMaker(Protocol):
    def add(self, frame: Frame, tracks: Sequence[Track], class_scores: Floats) -> None: ...

    def tubes(self, trimmed: bool, futures: Futures) -> list[Tube]: ...


class Anticipator(Protocol):
    """Its results have no actors."""

    has_events: bool

    @property
    def steps(self) -> Sequence[str]:
        """That its `now` may name."""

    def step(self, frame: Frame) -> Result: ...

    def step_features(self, row: Floats, index: int, time_s: float) -> Result: ...


class Intents(Protocol):
    @property
    def classes(self) -> Mapping[str, Sequence[str]]: ...

    def step(self, frame: Frame, tracks: Sequence[Track]) -> list[Intent]: ...


@dataclass(frozen=True)
class Options:
    """What a stream's caller asks of the parts."""

    detector: str | None
    detector_class: str
    actions: Sequence[str]
    max_side: int | None
    device: str | None
    keep_tubes: bool
    progress: Progress
    has_zones: bool


@dataclass(frozen=True)
class Parts:
    """One stream's own parts. They share their models' graphs, and nothing else."""

    chosen: dict[Role, Part]
    detector: Detector | None
    poses: PoseEstimator | None
    recogniser: Recogniser | None
    everyday: EverydayRecogniser | None  # for falls. It may be the recogniser too
    tube_maker: TubeMaker | None
    forecaster: Forecaster
    intents: Intents | None
    anticipator: Anticipator | None


def action_names(actions: str | Iterable[str] | None) -> list[str]:
    """One string holds names between commas. A name in a list may have commas of its own."""
    if isinstance(actions, str):
        return [name.strip() for name in actions.split(",")]
    return [] if actions is None else list(actions)


def assemble(models: Sequence[ModelLike], options: Options) -> Parts:
    chosen = _choose(models, options)
    detector, recogniser, tube_maker = _finders(chosen.get("detector"), options)
    if options.actions or "recogniser" in chosen:
        recogniser = _recogniser(chosen.get("recogniser"), options)
        tube_maker = TrackTubes(recogniser.classes) if options.keep_tubes else None
    everyday = recogniser if isinstance(recogniser, EverydayRecogniser) else None
    if everyday is None and "everyday" in chosen:
        everyday = EverydayRecogniser(chosen["everyday"], options.device)
    # Even a model that finds no people may be handed some.
    forecaster = Forecaster(
        (_parts_of([shipped_model("motion")]) | chosen)["forecaster"], options.device
    )
    intents, anticipator = None, None
    if "intent" in chosen:
        from foreact.steps.per_track.intents import TrackIntents

        intents = TrackIntents(chosen["intent"], options.device)
    if "anticipator" in chosen:
        from foreact.steps import anticipator as scene

        anticipator = scene.Anticipator(chosen["anticipator"], options.device)
    poses = PoseEstimator(chosen["pose"], options.device) if "pose" in chosen else None
    return Parts(
        chosen, detector, poses, recogniser, everyday, tube_maker, forecaster, intents, anticipator
    )


def _choose(models: Sequence[ModelLike], options: Options) -> dict[Role, Part]:
    """The named models' parts, and the shipped ones that complete them. A later model wins."""
    chosen = _parts_of(models)
    asks_for_people = options.detector or options.actions or options.has_zones
    if set(chosen) == {"anticipator"} and not asks_for_people:
        return chosen
    # The shipped recogniser knows what people do, and a named detector brings its own or none.
    if "detector" not in chosen and options.detector_class == PERSON:
        chosen = _parts_of([shipped_model("default")]) | chosen
    if options.detector:
        from foreact.detection.hub.detector import hub_part

        chosen["detector"] = hub_part(options.detector, options.detector_class, options.progress)
    if options.actions:
        chosen.pop("recogniser", None)
    if "forecaster" not in chosen:
        chosen |= _parts_of([shipped_model("motion")])
    return chosen


def _parts_of(models: Sequence[ModelLike]) -> dict[Role, Part]:
    loaded = map(load_model, models)
    return {role: part for model in loaded for role in get_args(Role) if (part := model.part(role))}


def _finders(
    part: Part | None, options: Options
) -> tuple[Detector | None, Recogniser | None, TubeMaker | None]:
    """The detector. TPnet also names the actions and links its own tubes."""
    if part is None:
        return None, None, None
    if part.record.kind == "compact-detector":
        from foreact.detection.compact.detector import CompactDetector

        return CompactDetector(part, options.max_side, options.device), None, None
    if part.record.kind == "hub-detector":
        from foreact.detection.hub.detector import HubDetector

        return HubDetector(part, options.max_side, options.device), None, None
    if part.record.kind == "tpnet":
        from foreact.detection.tpnet.detector import Tpnet

        tpnet = Tpnet(part, options.device, options.keep_tubes)
        return tpnet, tpnet.recogniser, tpnet.tube_maker
    raise part.unknown_kind()


def _recogniser(part: Part | None, options: Options) -> Recogniser:
    if part is None:
        from foreact.actions.large.words import WordRecogniser

        return WordRecogniser(
            options.actions, options.device, options.progress, options.detector_class
        )
    if part.record.kind == "everyday":
        return EverydayRecogniser(part, options.device)
    if part.record.kind == "recogniser":
        from foreact.actions.recogniser import TrackRecogniser

        return TrackRecogniser(part, options.device)
    raise part.unknown_kind()
