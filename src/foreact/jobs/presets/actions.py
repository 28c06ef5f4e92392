"""A recogniser with a large frozen encoder, on the tracks of any detector."""

from pathlib import Path

from foreact.actions.config import RecogniserConfig
from foreact.actions.encoders import ENCODER, export_encoder, is_small_encoder
from foreact.actions.gathering import actions_of
from foreact.actions.large.encoder import WITH_XCLIP, LargeEncoder
from foreact.actions.training import train_recogniser
from foreact.core.errors import DataError, SettingError
from foreact.core.model_folder import (
    MANIFEST,
    Manifest,
    Model,
    Part,
    PartRecord,
    Role,
    load_model,
    shipped_model,
    shipped_models,
)
from foreact.core.settings import Settings
from foreact.core.tube import PERSON
from foreact.detection.hub.config import KIND, HubConfig
from foreact.detection.hub.detector import hub_part
from foreact.jobs.presets import Job
from foreact.jobs.presets._recogniser import detector_files, follower_of


class Config(Settings):
    hub: HubConfig = HubConfig()  # only for a hub detector
    recogniser: RecogniserConfig = WITH_XCLIP


CONFIG = Config()


def train(job: Job, config: Config) -> dict[Role, PartRecord]:
    # The recogniser validates by folds, so it holds nothing out.
    data = job.splits(val_share=0)
    for dataset, _ in data:
        if not actions_of(dataset):
            raise DataError(
                f"{dataset.root}: no action is labelled. Give the boxes labels other than "
                f"{PERSON!r}, or add a segments.csv."
            )
    detector = _detector(job, config)
    for name in detector_files(detector.model):
        (job.folder / name).write_bytes(detector.model.read(name))
    parts: dict[Role, PartRecord] = {"detector": detector.record}
    so_far = Manifest(preset="actions", seed=job.run.seed, data=[], parts=parts)
    so_far.save(job.folder)

    classes = sorted({action for dataset, _ in data for action in actions_of(dataset)})
    actor = detector.record.settings.get("detector_class", PERSON)
    recogniser = _encoder(job, config.recogniser, actor, classes)
    follower = follower_of(Model(job.folder, so_far), job.run.device)
    parts["recogniser"] = train_recogniser(data, recogniser, follower, job.run, job.folder)
    return parts


def _detector(job: Job, config: Config) -> Part:
    """`--detector`, which is a model of ours or of the hub; else that of `--from` or `default`."""
    name = job.detector
    if name and job.start:
        raise SettingError("--from and --detector both name the detector here. Give one of them.")
    if name and name not in shipped_models() and not Path(name, MANIFEST).is_file():
        part = hub_part(name, config.hub.detector_class, job.run.progress)
    else:
        model = load_model(name) if name else job.start or shipped_model("default")
        if not (found := model.part("detector")):
            raise SettingError(f"{model.folder}: holds no detector. Name another with --detector.")
        part = found
        job.borrowed.append(model)
    settings = part.record.settings
    if part.record.kind == KIND:
        settings = Config(hub=part.config(HubConfig)).changed(job.changes).hub.model_dump()
    elif config.hub != CONFIG.hub:
        changed = next(name for name, value in config.hub if value != getattr(CONFIG.hub, name))
        raise SettingError(f"{changed} is a setting of hub detectors. Add --detector HUB_ID.")
    untrained = {"settings": settings, "curve": [], "validation": {}}
    return Part(part.model, part.record.model_copy(update=untrained))


def _encoder(
    job: Job, config: RecogniserConfig, actor: str, classes: list[str]
) -> RecogniserConfig:
    """Write the encoder's graph, and return the settings with the crop size that it takes."""
    if is_small_encoder(config.encoder):
        export_encoder(config, job.folder, job.run.progress)
        return config
    encoder = LargeEncoder(config.encoder, job.run.progress)
    if config.crop_side != encoder.facts.crop_side:
        why = f"{config.encoder} takes {encoder.facts.crop_side} pixels"
        job.warn_unused(CONFIG, lambda path: path == "recogniser.crop_side", why)
    (job.folder / ENCODER).write_bytes(encoder.graph_for_training(actor, classes))
    return config.changed({"crop_side": encoder.facts.crop_side})
