"""Trains and exports the recogniser."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from foreact.actions.config import RecogniserConfig
from foreact.actions.encoders import ENCODER
from foreact.actions.gathering import Follower, Gatherer, actions_of
from foreact.actions.network import Head
from foreact.actions.recogniser import RecogniserFacts
from foreact.actions.ridge import fit_scorer
from foreact.actions.samples import Samples
from foreact.actions.task import Batch, CalibrationTask
from foreact.core.arrays import Bools, Ints
from foreact.core.cache import digest
from foreact.core.errors import DataError
from foreact.core.graph import Graph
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


def train_recogniser(
    data: Sequence[tuple[Dataset, Split]],
    config: RecogniserConfig,
    follower: Follower,
    run: Run,
    folder: Path,
) -> PartRecord:
    """Write the head's graph into `folder`, which already holds the encoder's."""
    classes = sorted({action for dataset, _ in data for action in actions_of(dataset)})
    encoder = (folder / ENCODER).read_bytes()
    graph = Graph(encoder, run.device)
    gatherer = Gatherer(config, classes, follower, lambda crop: graph(crop)[0], digest(encoder))
    videos = [(dataset, split, video) for dataset, split in data for video in split.train]
    gathered = [
        (dataset, video, samples)
        for dataset, split, video in run.progress.over(videos, "Watching the actors", len(videos))
        if (samples := gatherer.samples(dataset, video, split.span("train", video)))
    ]
    if not any(samples.actions.any() for _, _, samples in gathered):
        raise DataError(
            f"{data[0][0].root}: no training video shows someone doing a labelled action for "
            "a tenth of a second. Label actions on videos, not on still pictures."
        )
    every = Samples(
        *map(np.concatenate, zip(*(samples for _, _, samples in gathered), strict=True))
    )
    names = np.array([f"{d.name}/{v} frame {frame}" for d, v, s in gathered for frame in s.frames])
    films = np.array(
        [f"{d.name}/{_film(d, v, s, classes)}" for d, v, s in gathered for _ in s.frames]
    )
    taught = every.actions.any(0)
    if not taught.all():
        log.warning(
            "Left out, with no training example: %s.", ", ".join(np.array(classes)[~taught])
        )
    every = every._replace(actions=every.actions[:, taught])

    torch.manual_seed(run.seed)
    actions = torch.from_numpy(every.actions).float()
    folds = torch.from_numpy(assign_folds(films, every, run.seed))
    scorer, held_out = fit_scorer(every.summaries, gathered[0][2].widths, actions, folds, config)
    rows = (
        every.as_streamed if every.actions[every.as_streamed].any() else np.ones(len(names), bool)
    )
    log_watched = torch.from_numpy(every.summaries[rows, :1]).float()
    chosen = torch.from_numpy(rows)
    task = CalibrationTask(
        Batch(names[rows].tolist(), held_out[chosen], log_watched, actions[chosen]),
        config.schedule,
    )
    history = fit(task, run)

    examples = [[torch.from_numpy(every.summaries[:count]).float()] for count in (1, 8)]
    head = Head(scorer, task.network)
    export_graph(head, folder / "action_head.onnx", {"summaries": [0]}, examples, halve=True)
    record = history.record("recogniser", config, "accuracy")
    record.classes = np.array(classes)[taught].tolist()
    record.facts = RecogniserFacts(
        min_height=0.8 * float(np.quantile(every.heights[every.actions.any(1)], 0.01)),
        model_labelled_videos=sum(not dataset.has_boxes for dataset, _, _ in gathered),
    ).model_dump()
    return record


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
