"""Trains and exports the compact anticipator."""

import math
import operator
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch

from foreact.core.arrays import Floats
from foreact.core.model_folder import PartRecord
from foreact.learning.export import export_graph
from foreact.learning.loop import fit
from foreact.learning.task import Run
from foreact.steps.compact.config import CompactConfig
from foreact.steps.compact.memory import Memory
from foreact.steps.compact.network import CompactNetwork
from foreact.steps.compact.order import build_layout, count_order
from foreact.steps.compact.prototypes import accumulate_sums, fit_prototypes, mean_row
from foreact.steps.compact.samples import Samples, concatenated, take_samples
from foreact.steps.compact.statistics import Layout, Statistics
from foreact.steps.compact.task import CompactTask, inputs_of
from foreact.steps.timeline import Corpus, Timeline, goal_priors, onsets

SAMPLE_BYTES = 400e6  # the head has few weights, so a large data set need not give all its samples
OTHER_ROWS = 3000  # samples beside the paper's


@dataclass(frozen=True, eq=False)
class HeadData:
    """All that comes before the head."""

    statistics: Statistics
    priors: list[Floats]
    train: Samples
    val: Samples | None


def train_compact(corpus: Corpus, config: CompactConfig, run: Run, folder: Path) -> PartRecord:
    data = prepare(corpus, config, run)
    task = head_task(data, config, run.seed)
    history = fit(task, run)
    data.statistics.save(folder / "knowledge.npz")
    examples = [inputs_of(data.train, np.array([place])) for place in (0, -1)]
    inputs = dict.fromkeys(["steps", "procedures", "goals"][: len(examples[0])], ())
    export_graph(task.network, folder / "anticipator.onnx", inputs, examples)
    return history.record("compact-anticipator", config, "recall@5")


def head_task(data: HeadData, config: CompactConfig, seed: int) -> CompactTask:
    torch.manual_seed(seed)
    network = CompactNetwork(data.statistics.layout, data.priors, data.train, config.hidden)
    return CompactTask(network, config, data.priors, data.train, data.val)


def prepare(corpus: Corpus, config: CompactConfig, run: Run) -> HeadData:
    """Count the statistics, and sample each fold under the statistics of the other folds.

    Prototypes recognise their own videos almost perfectly. A head that saw those scores would
    trust them too much on new ones.
    """
    rng, names = np.random.default_rng(run.seed), corpus.facts.names
    stride = math.ceil(corpus.facts.features.rate / config.max_rate)
    train, val = ([line.thinned(stride) for line in part] for part in (corpus.train, corpus.val))
    layout, mean = build_layout(train, names, stride), mean_row(train)
    folds = _folds(train, layout, config.folds, rng)
    goal_counts = [len(classes) for classes in names.goals.values()]
    sums = [
        accumulate_sums(fold, mean, layout, goal_counts)
        for fold in run.progress.over(folds, "Learning the steps", len(folds))
    ]

    def statistics_without(left_out: int | None) -> Statistics:
        kept = [place for place in range(len(folds)) if place != left_out] or [0]
        total = reduce(operator.add, (sums[place] for place in kept))
        order = count_order([line for place in kept for line in folds[place]], layout)
        return Statistics(layout, fit_prototypes(total, mean, config.shrinkage), order)

    statistics = statistics_without(None)
    most = SAMPLE_BYTES / sum(feature.nbytes for feature in Memory(statistics).features()) / 3
    shares = most / len(onsets(train)), min(most, OTHER_ROWS) / sum(line.length for line in train)
    parts = []
    for place in run.progress.over(range(len(folds)), "Following each fold", len(folds)):
        parts += take_samples(folds[place], statistics_without(place), *shares, rng)
    checks = take_samples(val, statistics, most / max(len(onsets(val)), 1), 0, rng)
    return HeadData(
        statistics,
        goal_priors(corpus),
        concatenated(parts),
        concatenated(checks) if checks else None,
    )


def _folds(
    lines: Sequence[Timeline], layout: Layout, count: int, rng: np.random.Generator
) -> list[list[Timeline]]:
    """Each procedure's recordings are dealt out in turn. Too few are cut between steps first."""
    lines = [line for line in lines if len(line.actions)]
    few = len({line.recording for line in lines}) < count
    groups: dict[tuple[str, int], list[Timeline]] = defaultdict(list)
    for line in lines:
        for place, piece in enumerate(_pieces(line, count) if few else [line]):
            groups[line.recording, place].append(piece)
    listed = list(groups.values())
    dealt = [listed[place] for place in rng.permutation(len(listed))]
    dealt.sort(key=lambda group: group[0].goals[0, layout.level] if layout.level >= 0 else 0)
    folds = (dealt[place::count] for place in range(min(count, len(dealt))))
    return [[line for group in fold for line in group] for fold in folds]


def _pieces(line: Timeline, count: int) -> list[Timeline]:
    """Each later piece begins while the step before its first is still under way."""
    groups = np.array_split(np.arange(len(line.starts)), min(count, len(line.starts)))
    later = [min(line.starts[steps[0] - 1] + 1, line.starts[steps[0]]) for steps in groups[1:]]
    bounds = np.unique([0, *later, line.length]).tolist()
    pieces = [line.cut(first, stop) for first, stop in pairwise(bounds)]
    return [piece for piece in pieces if len(piece.actions)]
