"""`steps-compact`: the current step, the next one and the goal, from a table of steps."""

from foreact.core.model_folder import PartRecord, Role
from foreact.jobs.anticipation import train_anticipator
from foreact.jobs.presets import Job, intent
from foreact.steps.compact.config import CompactConfig
from foreact.steps.compact.training import train_compact
from foreact.steps.per_track.labels import has_tracks

CONFIG = CompactConfig()


def train(job: Job, config: CompactConfig) -> dict[Role, PartRecord]:
    if any(map(has_tracks, job.datasets)):
        return intent.train(job, intent.CONFIG.changed(job.changes))
    return train_anticipator(job, config, train_compact)
