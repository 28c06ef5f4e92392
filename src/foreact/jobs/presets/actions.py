"""A recogniser with a large frozen encoder, on the tracks of any detector."""

from pathlib import Path

from foreact.actions.config import RecogniserConfig
from foreact.actions.large.encoder import WITH_XCLIP
from foreact.actions.samples import actions_of
from foreact.core.errors import DataError, SettingError
from foreact.core.model_folder import (
    MANIFEST,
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
from foreact.jobs.presets._recogniser import add_joints, add_recogniser, copied, detector_files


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
    parts: dict[Role, PartRecord] = {
        "detector": copied(job, detector, detector_files(detector.model))
    }
    parts |= add_joints(job, detector.model, config.recogniser)
    return parts | {"recogniser": add_recogniser(job, data, parts, config.recogniser, CONFIG)}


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
    settings = part.record.settings
    if part.record.kind == KIND:
        settings = Config(hub=part.config(HubConfig)).changed(job.changes).hub.model_dump()
    elif config.hub != CONFIG.hub:
        changed = next(name for name, value in config.hub if value != getattr(CONFIG.hub, name))
        raise SettingError(f"{changed} is a setting of hub detectors. Add --detector HUB_ID.")
    return Part(part.model, part.record.model_copy(update={"settings": settings}))
