"""A step, a next step and a goal for each person."""

from foreact.core.errors import SettingError
from foreact.core.model_folder import PartRecord, Role
from foreact.jobs.presets import Job
from foreact.steps.per_track.config import IntentConfig
from foreact.steps.per_track.training import train_intent

CONFIG = IntentConfig()


def train(job: Job, config: IntentConfig) -> dict[Role, PartRecord]:
    start = job.start.part("intent") if job.start else None
    if job.detector or (job.start and not start):
        raise SettingError(
            "Steps for each person are learnt from labelled tracks. Leave out --detector, and "
            "give --from only a model of this kind, such as street."
        )
    if start:
        shape = start.config(IntentConfig).model_dump(include={"width", "blocks"})
        config = job.keeping(config, shape, start.model.name)
    data = job.splits(config.val_share)
    return {"intent": train_intent(data, config, job.run, job.folder, start)}
