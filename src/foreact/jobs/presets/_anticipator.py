"""What the steps presets share: features and labels in, the anticipator's record out."""

import shutil
from collections.abc import Callable
from pathlib import Path

from foreact.core.errors import SettingError
from foreact.core.model_folder import PartRecord
from foreact.data.features import FeatureStore
from foreact.jobs.extract import ENCODER, features_for_training
from foreact.jobs.presets import Job
from foreact.learning.task import Run
from foreact.steps.config import StepsConfig
from foreact.steps.corpus import load_corpus
from foreact.steps.timeline import Corpus


def train_anticipator[Config: StepsConfig](
    job: Job, config: Config, learn: Callable[[Corpus, Config, Run, Path], PartRecord]
) -> tuple[PartRecord, Corpus]:
    if job.start or job.detector:
        raise SettingError(
            "A steps model starts afresh and watches the whole picture. Leave out --from and "
            "--detector; to add data, name the old and the new data sets together."
        )
    run, encoder = job.run, config.encoder
    labelled = [set(dataset.segment_table["video"]) for dataset in job.datasets]
    data = job.splits(config.val_share)
    for (dataset, split), videos in zip(data, labelled, strict=True):
        if used := sorted(videos & {*split.train, *split.val}):
            features_for_training(
                dataset, used, encoder, run.device, run.progress, with_grid=config.reads_grid
            )
            encoder = FeatureStore(dataset.root).info().encoder  # the later data sets follow it
    corpus = load_corpus(data, config, run.progress)
    record = learn(corpus, config, run, job.folder)
    if corpus.facts.features.side:
        shutil.copyfile(FeatureStore(data[0][0].root).folder / ENCODER, job.folder / ENCODER)
    record.classes = list(corpus.facts.names.actions)
    record.facts = corpus.facts.model_dump(mode="json") | record.facts
    return record, corpus
