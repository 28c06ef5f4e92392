"""Trains and exports the recogniser."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from foreact.actions.config import ENCODER, HEAD, Features, RecogniserConfig
from foreact.actions.features import Summary
from foreact.actions.network import Head, Scorer
from foreact.actions.recogniser import RecogniserFacts
from foreact.actions.replay import Samples
from foreact.actions.ridge import fit_gate, fit_scorer
from foreact.actions.samples import Sampler, TrackSource, actions_of
from foreact.actions.task import Batch, CalibrationTask
from foreact.core.arrays import Bools, Floats, Ints
from foreact.core.errors import DataError
from foreact.core.model_folder import PartRecord
from foreact.core.progress import log
from foreact.data.dataset import Dataset
from foreact.data.holdout import film_of
from foreact.data.splits import Split
from foreact.learning.export import export_graph
from foreact.learning.loop import fit
from foreact.learning.task import Run

FOLDS = 10
BLOCK_S = 5.0  # too few films are cut into stretches this long, to have something to hold out
_OWN_PARTS = {"joints": ("posture", "gesture", "everyday"), "looks": ("appearance",)}


class _Fit(NamedTuple):
    scorer: Scorer
    held_out: torch.Tensor  # (N, A) raw scores
    examples: Floats  # a few of its summaries


def train_recogniser(
    data: Sequence[tuple[Dataset, Split]],
    config: RecogniserConfig,
    source: TrackSource,
    run: Run,
    folder: Path,
) -> PartRecord:
    """Write the head's graph into `folder`, which holds those that the features need."""
    classes = sorted({action for dataset, _ in data for action in actions_of(dataset)})
    sampler = Sampler(config, classes, source, folder, run.device)
    videos = [(dataset, split, video) for dataset, split in data for video in split.train]
    sampled = [
        (dataset, video, samples)
        for dataset, split, video in run.progress.over(videos, "Watching the actors", len(videos))
        if (samples := sampler.samples(dataset, video, split.span("train", video)))
    ]
    if not any(samples.actions.any() for _, _, samples in sampled):
        raise DataError(
            f"{data[0][0].root}: no training video shows someone doing a labelled action for "
            "a tenth of a second. Label actions on videos, not on still pictures."
        )
    every = Samples(*map(np.concatenate, zip(*(samples for _, _, samples in sampled), strict=True)))
    names = np.array([f"{d.name}/{v} frame {frame}" for d, v, s in sampled for frame in s.frames])
    films = np.array(
        [f"{d.name}/{_film(d, v, s, classes)}" for d, v, s in sampled for _ in s.frames]
    )
    taught = every.actions.any(0)
    if not taught.all():
        log.warning(
            "Left out, with no training example: %s.", ", ".join(np.array(classes)[~taught])
        )
    every = every._replace(actions=every.actions[:, taught])

    actions = torch.from_numpy(every.actions).float()
    folds = torch.from_numpy(assign_folds(films, every, run.seed))
    rows = (
        every.as_streamed if every.actions[every.as_streamed].any() else np.ones(len(names), bool)
    )
    judged = torch.from_numpy(rows)
    fits = {}
    for features, (summaries, widths) in _candidates(every.summaries, sampled[0][2].widths, config):
        torch.manual_seed(run.seed)
        scorer, held_out = fit_scorer(summaries, widths, actions, folds, config)
        fits[features] = _Fit(scorer, held_out[judged], summaries[:8].copy())
    errors = {
        name: float((f.held_out - actions[judged]).square().mean()) for name, f in fits.items()
    }
    features = min(errors, key=errors.__getitem__)
    best = fits[features]
    log_duration = torch.from_numpy(every.summaries[rows, :1]).float()
    task = CalibrationTask(
        Batch(names[rows].tolist(), best.held_out, log_duration, actions[judged]), config.schedule
    )
    history = fit(task, run)

    examples = [[torch.from_numpy(best.examples[:count]).float()] for count in (1, 8)]
    gate = None
    if features != "looks":
        torch.manual_seed(run.seed)
        gate = fit_gate(every.summaries[:, -sampled[0][2].widths[-1] :], actions, folds)
    head = Head(best.scorer, task.network, actions, config.min_lead, gate)
    export_graph(head, folder / HEAD, {"summaries": [0]}, examples, halve=True)
    if features == "joints":
        (folder / ENCODER).unlink(missing_ok=True)
    record = history.record("recogniser", config, "accuracy")
    record.classes = np.array(classes)[taught].tolist()
    record.facts = RecogniserFacts(
        min_height=0.8 * float(np.quantile(every.heights[every.actions.any(1)], 0.01)),
        model_labelled_videos=sum(not dataset.has_boxes for dataset, _, _ in sampled),
        features=features,
    ).model_dump()
    return record


def _candidates(
    summaries: Floats, widths: Ints, config: RecogniserConfig
) -> Iterator[tuple[Features, tuple[Floats, Ints]]]:
    """The features to choose among, the cheapest first, each with its columns and their widths."""
    of_joints, of_looks = (np.isin(Summary._fields, parts) for parts in _OWN_PARTS.values())
    kept: dict[Features, Bools] = {"joints": ~of_looks, "looks": ~of_joints, "both": widths > 0}
    if config.features != "auto":
        kept = {config.features: kept[config.features]}
    elif not widths[of_joints].any():
        kept = {"looks": kept["looks"]}
    for features, parts in kept.items():
        yield features, (summaries[:, parts.repeat(widths)], widths * parts)


def assign_folds(films: np.typing.NDArray[np.str_], samples: Samples, seed: int) -> Ints:
    """Folds that keep each film together, so that held-out scores are honest, and mix classes."""
    groups = np.unique(films, return_inverse=True)[1]
    if _rarest(groups, samples.actions) < 2:
        blocks = np.column_stack([groups, samples.times_s // BLOCK_S])
        groups = np.unique(blocks, axis=0, return_inverse=True)[1]
    if groups.max() == 0:
        groups = (samples.times_s > np.median(samples.times_s)).astype(int)
    counts = np.zeros((groups.max() + 1, samples.actions.shape[1]))
    np.add.at(counts, groups, samples.actions)
    shuffled = np.random.default_rng(seed).permutation(len(counts))
    place = np.lexsort((shuffled, counts.argmax(1))).argsort()
    return place[groups] % FOLDS


def _rarest(groups: Ints, actions: Bools) -> int:
    return min(len(np.unique(groups[column])) for column in actions.T)


def _film(dataset: Dataset, video: str, samples: Samples, classes: Sequence[str]) -> str:
    return dataset.facts(video).film or film_of(video, classes[samples.actions.sum(0).argmax()])
