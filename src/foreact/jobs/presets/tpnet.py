"""TPnet as published."""

from foreact.core.errors import DataError, SettingError
from foreact.core.model_folder import PartRecord, Role
from foreact.detection.tpnet.config import TpnetConfig
from foreact.detection.tpnet.samples import load_clips
from foreact.detection.tpnet.training import KIND, train_tpnet
from foreact.jobs.presets import Job

CONFIG = TpnetConfig()


def train(job: Job, config: TpnetConfig) -> dict[Role, PartRecord]:
    if job.detector:
        raise SettingError("tpnet is its own detector. Leave out --detector.")
    start = job.start.part("detector") if job.start else None
    if job.start and not (start and start.record.kind == KIND):
        raise SettingError(f"{job.start.folder}: holds no TPnet. Name one, or leave out --from.")
    if start:
        job.warn_unused(
            config, lambda path: path in ("first_stage", "pretrained"), "--from gives the weights"
        )
    for dataset in job.datasets:
        if not dataset.actions:
            raise DataError(
                f"{dataset.root / 'boxes.csv'}: no box has an action, and tpnet finds people by "
                "their actions. Use --preset tubes-compact."
            )
    data = job.splits(config.val_share)
    training, val = (
        [clip for pair in data for clip in load_clips(*pair, part, config, job.run.progress)]
        for part in ("train", "val")
    )
    classes = sorted({name for dataset in job.datasets for name in dataset.actions})
    return {"detector": train_tpnet(training, val, classes, config, job.run, job.folder, start)}
