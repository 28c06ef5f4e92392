"""Accuracy after 50 simulated reviews, in `review`'s order and at random, on J-HMDB."""

import random
import shutil
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch

from benchmarks.timing import real_data
from foreact.actions.config import ENCODER, EVERYDAY, RecogniserConfig
from foreact.actions.network import Calibration, Head
from foreact.actions.replay import Samples
from foreact.actions.ridge import fit_gate, fit_scorer
from foreact.actions.samples import Sampler
from foreact.actions.training import assign_folds
from foreact.core.arrays import Floats
from foreact.core.cache import Arrays, cached_arrays
from foreact.core.model_folder import BUILTIN, Model, shipped_model
from foreact.data.csv_text import write_csv
from foreact.data.dataset import Dataset
from foreact.data.splits import Span
from foreact.jobs.presets._recogniser import _track_source
from foreact.jobs.review.bouts import ReviewBout, in_order
from foreact.stream.people import SURE_ACTION

CLASSES, TRAINING_CLIPS, TEST_CLIPS = 6, 24, 12  # the last two of each class
FIRST, REVIEWS, SEEDS = 2, 50, 10


def sampled(jhmdb: Dataset, videos: list[str], classes: list[str]) -> dict[str, Samples]:
    """Each clip's summaries along `default`'s tracks, labelled as a review labels them."""
    default = shipped_model("default")
    parts = {role: part for role, part in default.manifest.parts.items() if role != "recogniser"}
    tracker = Model(default.folder, default.manifest.model_copy(update={"parts": parts}))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        shutil.copy(BUILTIN / "jhmdb" / ENCODER, folder)
        shutil.copy(BUILTIN / "default" / EVERYDAY, folder)
        (folder / "videos").symlink_to(jhmdb.root / "videos")
        rows = ((v, 0, len(jhmdb.boxes(v).frames) / 30, v.partition("/")[0]) for v in videos)
        write_csv(folder / "segments.csv", ["video", "start", "end", "action"], rows)
        clips = Dataset(folder)
        sampler = Sampler(RecogniserConfig(), classes, _track_source(tracker, "cpu"), folder, "cpu")

        def arrays(video: str) -> Arrays:
            samples = sampler.samples(clips, video, Span())
            return samples._asdict() if samples else {}

        found = {v: cached_arrays("review-order", v, lambda v=v: arrays(v)) for v in videos}
    return {video: Samples(**each) for video, each in found.items() if each}


def chosen(jhmdb: Dataset) -> tuple[list[str], list[str], list[str]]:
    """Classes by lot, and their training and test clips of split 1."""
    rng, split = random.Random(0), jhmdb.split("split1", val_share=0)
    classes = sorted(rng.sample(jhmdb.actions, CLASSES))

    def some(videos: list[str], count: int) -> list[str]:
        groups = ([v for v in videos if v.startswith(f"{name}/")] for name in classes)
        return [video for own in groups for video in rng.sample(own, min(count, len(own)))]

    return classes, some(split.train, TRAINING_CLIPS), some(split.test, TEST_CLIPS)


def fitted(clips: list[Samples], seed: int) -> Head:
    """As `train` fits it on joints and looks, but without its calibration's few steps."""
    config = RecogniserConfig()
    every = Samples(*map(np.concatenate, zip(*clips, strict=True)))
    films = np.array([str(number) for number, clip in enumerate(clips) for _ in clip.frames])
    actions = torch.from_numpy(every.actions).float()
    folds = torch.from_numpy(assign_folds(films, every, seed))
    torch.manual_seed(seed)
    scorer, _ = fit_scorer(every.summaries, clips[0].widths, actions, folds, config)
    gate = fit_gate(every.summaries[:, -clips[0].widths[-1] :], actions, folds)
    return Head(scorer, Calibration(actions.shape[1]), actions, config.min_lead, gate)


def answers(head: Head, clip: Samples) -> Floats:
    """(T, 2, A) along the actor's track."""
    rows = clip.as_streamed & clip.actions.any(1)
    with torch.no_grad():
        return head(torch.from_numpy(clip.summaries[rows]).float()).numpy()


def bout_of(video: str, shown: Floats) -> ReviewBout:
    """What a run would display for most of the clip, and how surely."""
    said = np.where(shown.max(1) >= SURE_ACTION, shown.argmax(1), -1)
    bout, usual = ReviewBout(video=video, track="1", start=0, stop=1), statistics.mode(said)
    if usual < 0:
        return bout
    return bout.changed(action=str(usual), score=float(shown[said == usual, usual].mean()))


def accuracies(pool: dict[str, Samples], test: list[Samples], seed: int) -> dict[str, float]:
    """Of a model from FIRST clips of each class, and after REVIEWS more in each order."""
    rng, by_class = random.Random(seed), defaultdict(list)
    for video, clip in pool.items():
        by_class[clip.actions.sum(0).argmax()].append(video)
    first = [video for videos in by_class.values() for video in rng.sample(videos, FIRST)]
    head = fitted([pool[video] for video in first], seed)
    bouts = [bout_of(v, answers(head, clip)[:, 1]) for v, clip in pool.items() if v not in first]
    rng.shuffle(bouts)
    orders = {
        "at random": bouts,
        "by score alone": sorted(bouts, key=lambda bout: bout.score),
        "review": in_order(bouts, seed),
    }
    heads = {"before": head} | {
        name: fitted([pool[v] for v in first + [b.video for b in order[:REVIEWS]]], seed)
        for name, order in orders.items()
    }
    true = [clip.actions.sum(0).argmax() for clip in test]
    return {
        name: 100 * np.equal([answers(each, c)[:, 0].mean(0).argmax() for c in test], true).mean()
        for name, each in heads.items()
    }


def has_actor(clip: Samples | None) -> bool:
    return clip is not None and bool(clip.actions[clip.as_streamed].any())


def compare(title: str, trials: list[dict[str, float]]) -> None:
    print(title)
    for name in trials[0]:
        each = np.array([trial[name] for trial in trials])
        wins = (each > [trial["at random"] for trial in trials]).sum()
        print(f"  {name:16}{each.mean():5.1f} ± {each.std(ddof=1):.1f}, above random {wins} times")


def main() -> None:
    torch.set_num_threads(1)
    jhmdb = Dataset(real_data("jhmdb"))
    classes, training, testing = chosen(jhmdb)
    clips = sampled(jhmdb, training + testing, classes)
    pool = {video: clips[video] for video in training if has_actor(clips.get(video))}
    test = [clips[video] for video in testing if has_actor(clips.get(video))]
    print(f"{', '.join(classes)}: {len(pool)} training and {len(test)} test clips with an actor")
    trials = [accuracies(pool, test, seed) for seed in range(SEEDS)]
    for count in (5, SEEDS):
        compare(f"The first {count} seeds", trials[:count])


if __name__ == "__main__":
    main()
