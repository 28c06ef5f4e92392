"""The goal losses on and off: `python -m recipes.steps_ablation compact|tempagg|levels DATASET`.

DATASET is CaptainCook4D, or for `levels` the `data` folder that `foreact demo` made. Each line is
a mean over the splits, with its standard deviation over three seeds.
"""

import sys
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from foreact.core.progress import QUIET
from foreact.data.dataset import Dataset
from foreact.learning.loop import fit
from foreact.learning.task import Run
from foreact.steps.compact.config import CompactConfig
from foreact.steps.compact.samples import joined, take_samples
from foreact.steps.compact.task import inputs_of
from foreact.steps.compact.training import head_task, prepare
from foreact.steps.corpus import load_corpus
from foreact.steps.metrics import accuracy, mean_recall
from foreact.steps.tempagg.config import TempAggConfig
from foreact.steps.tempagg.task import TempAggTask
from foreact.steps.timeline import onsets

SEEDS = (0, 1, 2)
LOSSES = {
    "no goal": {"head": False, "consistency": "none"},
    "goal head": {"consistency": "none"},
    "+ KL, 0.5": {"consistency": "kl", "weight": 0.5},
    "+ CE, 0.5": {"weight": 0.5},
    "+ CE, 2.5": {"weight": 2.5},
    "+ CE, 5": {"weight": 5},
}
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


def trained(task, seed):
    with tempfile.TemporaryDirectory() as folder:
        fit(task, Run(Path(folder), seed))
    return task.network


def compact(corpus, test, config, seed, shared):
    """What comes before the head is the same for every loss, so `shared` keeps it."""
    key = (seed, len(corpus.facts.names.goals))
    if key not in shared:
        shared.clear()
        work = prepare(corpus, config, Run(Path(), seed))
        shared[key] = (
            work,
            joined(take_samples(test, work.knowledge, 1, 0, np.random.default_rng())),
        )
    work, tested = shared[key]
    network = trained(head_task(work, config, seed), seed).requires_grad_(False)
    return [
        (network(*inputs_of(part, np.arange(len(part.next))))[0][:, :-1].numpy(), part.next)
        for part in (work.val, tested)
    ]


def tempagg(corpus, test, config, seed, _):
    task = TempAggTask(corpus, config, seed)
    network = trained(task, seed)
    with torch.no_grad():
        return [task.foresee(network, onsets(part)) for part in (corpus.val, test)]


def compare(variants, splits, learn, base):
    """`variants` gives each line's data set and changed settings."""
    scores = defaultdict(lambda: np.zeros((len(SEEDS), 4)))
    for name in splits:
        loaded, shared = {}, {}
        for seed in SEEDS:
            for variant, (dataset, changes) in variants.items():
                config, split = base.changed(changes), dataset.split(name)
                if (key := (dataset, config.goals.uses_goals)) not in loaded:
                    parts = (split, replace(split, val=split.test))
                    loaded[key] = [load_corpus([(dataset, part)], config, QUIET) for part in parts]
                corpus, tested = loaded[key]
                found = learn(corpus, tested.val, config, seed, shared)
                figures = [metric(*part) for part in found for metric in (mean_recall, accuracy)]
                scores[variant][seed] += 100 * np.array(figures) / len(splits)
                print(name, seed, variant, np.round(figures, 3), file=sys.stderr)
    print(f"{learn.__name__:12}val recall@5  val top-1   test recall@5  test top-1")
    for variant, runs in scores.items():
        cells = zip(runs.mean(0), runs.std(0, ddof=1), strict=True)
        print(
            f"{variant:12}" + "   ".join(f"{mean:4.1f} ± {spread:3.1f}" for mean, spread in cells)
        )


def levels(root):
    with tempfile.TemporaryDirectory() as folder:
        for name in ("features", "features.json", "splits.csv"):
            Path(folder, name).symlink_to(root.resolve() / name)
        two = Dataset(root)
        labels = two.segment_table.select("video", "start", "end", "action", "goal")
        labels.write_csv(Path(folder, "segments.csv"))
        one = Dataset(folder)
        variants = {
            "no goal": (one, LOSSES["no goal"]),
            "one level": (one, {}),
            "two levels": (two, {}),
        }
        compare(variants, [None], compact, CompactConfig())
        short = SMALL_TEMPAGG.changed({"spanning_s": 12, "recent_s": (3, 1), "batch": 16})
        compare(variants, [None], tempagg, short)


def main(which, root):
    if which == "levels":
        return levels(root)
    presets = {"compact": (compact, CompactConfig()), "tempagg": (tempagg, SMALL_TEMPAGG)}
    dataset = Dataset(root)
    variants = {name: (dataset, changes) for name, changes in LOSSES.items()}
    return compare(variants, ["recordings", "person"], *presets[which])


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
