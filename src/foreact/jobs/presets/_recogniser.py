"""What the action presets share: the networks around a recogniser, and its training on tracks that
a stream makes as it will in use.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from foreact.actions.config import ENCODER, EVERYDAY, HEAD, RecogniserConfig
from foreact.actions.encoders import export_encoder, is_small_encoder
from foreact.actions.large.encoder import LargeEncoder
from foreact.actions.samples import TrackSource, actions_of
from foreact.actions.training import train_recogniser
from foreact.core.cache import digest
from foreact.core.frame import Frame
from foreact.core.model_folder import Manifest, Model, Part, PartRecord, Role, shipped_model
from foreact.core.settings import Settings
from foreact.core.tube import PERSON
from foreact.data.dataset import Dataset
from foreact.data.splits import Split
from foreact.jobs.presets import Job
from foreact.pose.estimator import PoseEstimator
from foreact.stream import Stream
from foreact.tracking.track import Track

POSE = "pose.onnx"
_ENCODER_SETTINGS = {"encoder", "pretrained", "crop_side"}
_UNUSED = {
    "joints": (*_ENCODER_SETTINGS, "look_every_s", "looks_a_frame", "look"),
    "looks": ("posture", "gesture", "everyday"),
}


def copied(job: Job, part: Part, files: Iterable[str]) -> PartRecord:
    """Copy a trained part into the new model. Its curve and scores are of another training."""
    for name in files:
        (job.folder / name).write_bytes(part.model.read(name))
    job.borrowed.append(part.model)
    return part.record.model_copy(update={"curve": [], "validation": {}})


def detector_files(model: Model) -> list[str]:
    return [name for name in model.manifest.files if name not in (ENCODER, HEAD, POSE, EVERYDAY)]


def own_recogniser(model: Model | None) -> Part | None:
    """The model's recogniser, if it is of the kind that these presets train."""
    part = model.part("recogniser") if model else None
    return part if part and part.record.kind == "recogniser" else None


def add_joints(job: Job, source: Model | None, config: RecogniserConfig) -> dict[Role, PartRecord]:
    """The pose and everyday networks of `source`, which give joints and report falls. If it has
    none and the settings ask for joints, those of `default`.
    """
    if not (source and source.part("pose")) and config.features in ("joints", "both"):
        source = shipped_model("default")
    pose = source.part("pose") if source else None
    everyday = (source.part("everyday") or source.part("recogniser")) if source else None
    if not (pose and everyday):
        return {}
    return {"pose": copied(job, pose, [POSE]), "everyday": copied(job, everyday, [EVERYDAY])}


def add_recogniser(
    job: Job,
    data: Sequence[tuple[Dataset, Split]],
    parts: dict[Role, PartRecord],
    config: RecogniserConfig,
    preset: Settings,
) -> PartRecord:
    """Train one on the tracks of `parts`, whose graphs are in the job's folder."""
    tracking = {role: record for role, record in parts.items() if role != "everyday"}
    so_far = Manifest(preset="", seed=job.run.seed, data=[], parts=tracking)
    so_far.save(job.folder)
    if config.features != "joints":
        classes = sorted({action for dataset, _ in data for action in actions_of(dataset)})
        actor = parts["detector"].settings.get("detector_class", PERSON)
        asked, config = config, _add_encoder(job, config, actor, classes)
        if asked.crop_side != config.crop_side:
            why = f"{config.encoder} takes {config.crop_side} pixels"
            job.warn_unused(preset, lambda path: path == "recogniser.crop_side", why)
    source = _track_source(Model(job.folder, so_far), job.run.device)
    record = train_recogniser(data, config, source, job.run, job.folder)
    features = record.facts["features"]
    unused = tuple(f".{name}" for name in _UNUSED.get(features, ()))
    job.warn_unused(
        preset,
        lambda path: path.startswith("recogniser.") and path.endswith(unused),
        f"the recogniser reads {features} alone",
    )
    return record


def _add_encoder(
    job: Job, config: RecogniserConfig, actor: str, classes: Sequence[str]
) -> RecogniserConfig:
    """Write the encoder's graph, and return the settings with the crop size that it takes."""
    if not is_small_encoder(config.encoder):
        encoder = LargeEncoder(config.encoder, job.run.progress)
        (job.folder / ENCODER).write_bytes(encoder.graph_for_training(actor, classes))
        return config.changed({"crop_side": encoder.facts.crop_side})
    wanted = config.model_dump(include=_ENCODER_SETTINGS)
    # A copy needs no download. It is frozen, so it has learnt nothing from that model's data.
    for part in filter(None, map(own_recogniser, [job.start, shipped_model("jhmdb")])):
        same = part.config(RecogniserConfig).model_dump(include=_ENCODER_SETTINGS) == wanted
        if same and ENCODER in part.model.manifest.files:
            (job.folder / ENCODER).write_bytes(part.model.read(ENCODER))
            return config
    export_encoder(config, job.folder, job.run.progress)
    return config


def _track_source(model: Model, device: str | None) -> TrackSource:
    def track(frames: Iterable[Frame]) -> Iterator[tuple[Frame, Sequence[Track]]]:
        stream = Stream(model, device=device)
        for frame in frames:
            stream.step(frame.image, frame.time_s)
            yield frame, stream.tracks

    manifest, pose = model.manifest, model.part("pose")
    graphs = [checksum for name, checksum in manifest.files.items() if name not in (ENCODER, HEAD)]
    identity = digest([record.settings for record in manifest.parts.values()], graphs)
    return TrackSource(identity, track, partial(PoseEstimator, pose, device) if pose else None)
