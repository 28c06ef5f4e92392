"""A forecaster that reads a track's own boxes, so it needs no video."""

from foreact.core.errors import SettingError
from foreact.core.model_folder import PartRecord, Role
from foreact.jobs.presets import Job
from foreact.motion.config import MotionConfig
from foreact.motion.training import train_forecaster

CONFIG = MotionConfig()


def train(job: Job, config: MotionConfig) -> dict[Role, PartRecord]:
    if job.detector:
        raise SettingError("The motion preset learns from labelled tracks. Leave out --detector.")
    start = job.start.part("forecaster") if job.start else None
    if job.start and not start:
        raise SettingError(f"{job.start.folder}: holds no forecaster. Use --from motion.")
    if start:
        shape = start.config(MotionConfig).model_dump(include={"width", "blocks"})
        config = job.keeping(config, shape, start.model.name)
    data = job.splits(config.val_share)
    return {"forecaster": train_forecaster(data, config, job.run, job.folder, start)}
