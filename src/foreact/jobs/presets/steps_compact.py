"""`steps-compact`: the current step, the next one and the goal, from a table of steps."""

from foreact.core.model_folder import PartRecord, Role
from foreact.jobs.anticipation import train_anticipator
from foreact.jobs.presets import Job
from foreact.steps.compact.config import CompactConfig
from foreact.steps.compact.training import train_compact

CONFIG = CompactConfig()


def train(job: Job, config: CompactConfig) -> dict[Role, PartRecord]:
    return train_anticipator(job, config, train_compact)
