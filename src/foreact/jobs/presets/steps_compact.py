"""`steps-compact`: the step now, the plan, the goal and what was missed, from a table of steps."""

from functools import partial
from pathlib import Path

from foreact.core.errors import DataError
from foreact.core.model_folder import Manifest, Model, Part, PartRecord, Role
from foreact.jobs.presets import Job
from foreact.jobs.presets._anticipator import train_anticipator
from foreact.learning.task import Run
from foreact.steps.anticipator import steady_predictor
from foreact.steps.calibration import calibrate
from foreact.steps.compact.config import CompactConfig
from foreact.steps.compact.training import train_compact
from foreact.steps.config import StepsFacts
from foreact.steps.procedure.alignment import Procedure
from foreact.steps.procedure.examples import EXAMPLES
from foreact.steps.procedure.labels import examples_of
from foreact.steps.temporal.training import schedule_for, train_temporal
from foreact.steps.timeline import Corpus

CONFIG = CompactConfig()
MAX_ACTIONS = 1500  # each row passes through a table of every pair of a goal's actions


def train(job: Job, config: CompactConfig) -> dict[Role, PartRecord]:
    count = len({action for data in job.datasets for action in data.segment_table["action"]})
    if count > MAX_ACTIONS:
        raise DataError(
            f"{job.datasets[0].root / 'segments.csv'}: {count} different actions, and "
            f"steps-compact takes up to {MAX_ACTIONS}. Use --preset tempagg, or merge actions."
        )
    record, corpus = train_anticipator(job, config, partial(_learn, job))
    _calibrate(job, record, corpus)
    return {"anticipator": record}


def _learn(job: Job, corpus: Corpus, config: CompactConfig, run: Run, folder: Path) -> PartRecord:
    # First, so that a slip in order.csv costs no training.
    examples_of(corpus, corpus.train + corpus.val, job.datasets).save(folder / EXAMPLES)
    if corpus.facts.features.grid is None:
        job.warn_unused(config, lambda path: path.startswith("video."), "the features have no grid")
        return train_compact(corpus, config, run, folder)
    of_prototypes = ("shrinkage", "folds", "hidden")
    job.warn_unused(config, of_prototypes.__contains__, "the features have a grid")
    config = config.model_copy(update={"schedule": schedule_for(corpus)}).changed(job.changes)
    return train_temporal(corpus, config, run, folder)


def _calibrate(job: Job, record: PartRecord, corpus: Corpus) -> None:
    """With a procedure that has not seen the validation videos' labels."""
    manifest = Manifest(preset="", seed=job.run.seed, data=[], parts={"anticipator": record})
    manifest.save(job.folder)
    part = Part(Model(job.folder, manifest), record)
    facts = part.facts(StepsFacts)
    procedure = Procedure(examples_of(corpus, corpus.train, job.datasets), 1 / facts.features.rate)
    new_predictor = partial(steady_predictor, part, facts, "cpu", procedure)
    calibration = calibrate(new_predictor, procedure, facts, corpus.val)
    record.facts["calibration"] = calibration.model_dump(mode="json")
