"""`tempagg`: Action Anticipation with Goal Consistency, as published."""

from foreact.core.errors import DataError
from foreact.core.model_folder import PartRecord, Role
from foreact.jobs.presets import Job
from foreact.jobs.presets._anticipator import train_anticipator
from foreact.steps.per_track.labels import has_tracks
from foreact.steps.tempagg.config import TempAggConfig
from foreact.steps.tempagg.training import train_tempagg

CONFIG = TempAggConfig()


def train(job: Job, config: TempAggConfig) -> dict[Role, PartRecord]:
    if dataset := next(filter(has_tracks, job.datasets), None):
        raise DataError(
            f"{dataset.root / 'segments.csv'}: these steps are each one track's, and tempagg "
            "watches the whole picture. Use --preset intent."
        )
    return {"anticipator": train_anticipator(job, config, train_tempagg)[0]}
