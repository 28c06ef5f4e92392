"""`steps-compact`: the current step, the next one and the goal, from a table of steps."""

from foreact.core.errors import DataError
from foreact.core.model_folder import PartRecord, Role
from foreact.jobs.presets import Job
from foreact.jobs.presets._anticipator import train_anticipator
from foreact.steps.compact.config import CompactConfig
from foreact.steps.compact.training import train_compact

CONFIG = CompactConfig()
MAX_ACTIONS = 1500  # each row passes through a table of every pair of a goal's actions


def train(job: Job, config: CompactConfig) -> dict[Role, PartRecord]:
    count = len({action for data in job.datasets for action in data.segment_table["action"]})
    if count > MAX_ACTIONS:
        raise DataError(
            f"{job.datasets[0].root / 'segments.csv'}: {count} different actions, and "
            f"steps-compact takes up to {MAX_ACTIONS}. Use --preset tempagg, or merge actions."
        )
    return train_anticipator(job, config, train_compact)
