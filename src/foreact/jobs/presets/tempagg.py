"""`tempagg`: Action Anticipation with Goal Consistency, as published."""

from foreact.core.model_folder import PartRecord, Role
from foreact.jobs.anticipation import train_anticipator
from foreact.jobs.presets import Job
from foreact.steps.tempagg.config import TempAggConfig
from foreact.steps.tempagg.training import train_tempagg

CONFIG = TempAggConfig()


def train(job: Job, config: TempAggConfig) -> dict[Role, PartRecord]:
    return train_anticipator(job, config, train_tempagg)
