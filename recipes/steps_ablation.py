"""The goal losses on and off: `python -m recipes.steps_ablation WHICH DATASET SPLIT...`.

WHICH is `compact` or `tempagg`, with CaptainCook4D, or `levels`, with the `data` folder of `foreact
demo`. Each line is a mean over the splits, with its standard deviation over three seeds.
"""

import itertools
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from foreact.core.arrays import Floats, Ints
from foreact.core.progress import QUIET
from foreact.data.dataset import Dataset
from foreact.evaluation.ranking import accuracy, mean_recall
from foreact.learning.loop import fit
from foreact.learning.task import Net, Run, Task
from foreact.steps.compact.config import CompactConfig
from foreact.steps.compact.samples import Samples, concatenated, take_samples
from foreact.steps.compact.task import inputs_of
from foreact.steps.compact.training import HeadData, head_task, prepare
from foreact.steps.config import StepsConfig
from foreact.steps.corpus import load_corpus
from foreact.steps.tempagg.config import TempAggConfig
from foreact.steps.tempagg.training import TempAggTask
from foreact.steps.timeline import Corpus, onsets

Answers = list[tuple[Floats, Ints]]  # logits and labels, of the validation and the test part

SEEDS = (0, 1, 2)
LOSSES = {
    "no goal": {"head": False, "consistency": "none"},
    "goal head": {"consistency": "none"},
    "+ KL, 0.5": {"consistency": "kl", "weight": 0.5},
    "+ CE, 0.5": {"weight": 0.5},
    "+ CE, 2.5": {"weight": 2.5},
    "+ CE, 5": {"weight": 5},
}
LEVELS = {"no goal": LOSSES["no goal"], "one level": {"levels": 1}, "two levels": {}}
# Small enough for a CPU, with windows that suit one row a second and steps of half a minute.
SMALL_TEMPAGG = TempAggConfig(
    spanning_s=240,
    spanning_snippets=(3, 1),
    recent_s=(12, 3),
    recent_snippets=1,
    latent=4,
    hidden=64,
    dropout=0.1,
    epochs=13,
    fast_share=0.8,
    batch=32,
    learning_rate=2e-3,
)


class Pooled(CompactConfig):
    """The head reads the pooled features alone."""

    @property
    def reads_grid(self) -> bool:
        return False


def trained(task: Task[Net, Any], seed: int) -> Net:
    with tempfile.TemporaryDirectory() as folder:
        fit(task, Run(Path(folder), seed))
    return task.network.requires_grad_(False)


@lru_cache(2)
def head_data(corpus: Corpus, tested: Corpus, seed: int) -> tuple[HeadData, Samples]:
    """What comes before the compact head is the same for every loss."""
    work = prepare(corpus, CompactConfig(), Run(Path(), seed))
    return work, concatenated(
        take_samples(tested.val, work.statistics, 1, 0, np.random.default_rng())
    )


def compact(corpus: Corpus, tested: Corpus, config: CompactConfig, seed: int) -> Answers:
    work, test = head_data(corpus, tested, seed)
    network = trained(head_task(work, config, seed), seed)
    return [
        (network(*inputs_of(part, np.arange(len(part.next))))[0][:, :-1].numpy(), part.next)
        for part in (work.val, test)
    ]


def tempagg(corpus: Corpus, tested: Corpus, config: TempAggConfig, seed: int) -> Answers:
    task = TempAggTask(corpus, config, seed)
    network = trained(task, seed)
    return [task.predict(network, onsets(part)) for part in (corpus.val, tested.val)]


def compare(
    dataset: Dataset,
    splits: Sequence[str],
    learn: Callable[..., Answers],
    base: StepsConfig,
    variants: dict[str, dict[str, object]],
) -> None:
    scores = {variant: np.zeros((len(SEEDS), 4)) for variant in variants}
    for split in map(dataset.split, splits):
        loaded = {}
        for seed, (variant, changes) in itertools.product(SEEDS, variants.items()):
            config = base.changed(changes)
            if (goals := (config.goals.uses_goals, config.goals.levels)) not in loaded:
                parts = (split, replace(split, val=split.test))
                loaded[goals] = [load_corpus([(dataset, part)], config, QUIET) for part in parts]
            answers = learn(*loaded[goals], config, seed)
            figures = [
                100 * metric(*part) for part in answers for metric in (mean_recall, accuracy)
            ]
            scores[variant][seed] += np.array(figures) / len(splits)
            print(split.name, seed, variant, np.round(figures, 1), file=sys.stderr)
    print(f"{learn.__name__:12}val recall@5  val top-1     test recall@5 test top-1")
    for variant, runs in scores.items():
        cells = zip(runs.mean(0), runs.std(0, ddof=1), strict=True)
        row = "".join(f"{mean:5.1f} ± {spread:<6.1f}" for mean, spread in cells)
        print(f"{variant:12}{row}", flush=True)


def main(which: str, dataset: Dataset, splits: Sequence[str]) -> None:
    if which == "levels":
        short = SMALL_TEMPAGG.changed({"spanning_s": 12, "recent_s": (3, 1), "batch": 16})
        compare(dataset, splits, compact, Pooled(), LEVELS)
        compare(dataset, splits, tempagg, short, LEVELS)
    else:
        presets = {"compact": (compact, CompactConfig()), "tempagg": (tempagg, SMALL_TEMPAGG)}
        compare(dataset, splits, *presets[which], LOSSES)


if __name__ == "__main__":
    main(sys.argv[1], Dataset(sys.argv[2]), sys.argv[3:])
