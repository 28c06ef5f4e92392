"""A new user's trial: five clips for each of three classes, no boxes, and `train --from default`.

python -m recipes.own_labels DATA OUT [jhmdb] [upfall]

DATA holds `jhmdb` and `everyday/upfall`. The answer for a test clip is what is said of its most
prominent person on its last frame. A model is also shown clips of classes that it was not taught.
"""

import random
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import batched, product
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import foreact
from foreact.actions.recogniser import TrackRecogniser
from foreact.core.boxes import areas
from foreact.data.csv_text import write_csv
from foreact.data.holdout import film_of
from foreact.stream.people import SURE_ACTION
from foreact.video.files import open_video
from foreact.video.writer import VideoWriter

CLASSES, TAUGHT, TESTED = 3, 5, 6  # and the clips of each
FEATURES = ("auto", "looks")
UPFALL = {"walk": 6, "stand": 7, "sit": 8, "jump": 10}  # its long ones in full view
UPFALL_TAUGHT = {1: ("walk", "sit", "jump"), 2: ("walk", "stand", "jump")}  # by camera
UPFALL_STARTS_S = {1: (2, 8, 14), 2: (2, 10), 3: (2, 8, 14)}  # by take. The third is for testing
UPFALL_S, UPFALL_RATE = 3.0, Fraction(18)


class Clip(NamedTuple):
    dataset: foreact.Dataset
    video: str
    action: str


class Trial(NamedTuple):
    taught: list[Clip]
    tests: dict[str, list[Clip]]


def jhmdb_trials(data: Path, out: Path) -> Iterator[Trial]:
    """The 21 classes are dealt at random, so that none is picked for being easy."""
    jhmdb, rng = foreact.Dataset(data / "jhmdb"), random.Random(0)
    split = jhmdb.split("split1", val_share=0)

    def drawn(videos: Sequence[str], actions: Sequence[str], count: int) -> list[Clip]:
        clips = []
        for action in actions:
            own = [video for video in videos if video.startswith(f"{action}/")]
            rng.shuffle(own)
            films = [film_of(video, action) for video in own]
            turns = [films[:place].count(film) for place, film in enumerate(films)]
            in_turn = sorted(range(len(own)), key=turns.__getitem__)  # as many films as can be
            clips += [Clip(jhmdb, own[place], action) for place in in_turn[:count]]
        return clips

    hands = list(batched(rng.sample(jhmdb.actions, len(jhmdb.actions)), CLASSES, strict=True))
    tests = [drawn(split.test, hand, TESTED) for hand in hands]
    for place, hand in enumerate(hands):
        clips = tests[place] + tests[place - 1]
        yield Trial(drawn(split.train, hand, TAUGHT), {"J-HMDB, other films": clips})


def upfall_trials(data: Path, out: Path) -> Iterator[Trial]:
    """One man in one room, so only the take and the camera can differ from training."""
    videos, folder = data / "everyday/upfall/videos", out / "upfall"
    (folder / "videos").mkdir(parents=True)
    names = defaultdict(list)
    for (action, number), camera, take in product(UPFALL.items(), UPFALL_TAUGHT, UPFALL_STARTS_S):
        video = f"activity{number:02}_trial{take}_cam{camera}"
        for start_s in UPFALL_STARTS_S[take]:
            name = f"{video}_at{start_s}s"
            cut(videos / f"{video}.mp4", start_s, folder / f"videos/{name}.mp4")
            names[camera, take == max(UPFALL_STARTS_S)].append((name, action))
    rows = [(name, 0, UPFALL_S, action) for some in names.values() for name, action in some]
    write_csv(folder / "segments.csv", ["video", "start", "end", "action"], rows)
    pieces = foreact.Dataset(folder)
    clips = {key: [Clip(pieces, *each) for each in some] for key, some in names.items()}
    for camera, actions in UPFALL_TAUGHT.items():
        yield Trial(
            [clip for clip in clips[camera, False] if clip.action in actions],
            {
                "UP-Fall, another take": clips[camera, True],
                "UP-Fall, the other camera": clips[3 - camera, True],
            },
        )


def cut(video: Path, start_s: float, path: Path) -> None:
    writer = VideoWriter(path, UPFALL_RATE)
    for frame in open_video(video):
        if frame.time_s >= start_s + UPFALL_S:
            break
        if frame.time_s >= start_s:
            writer.write(frame.image, frame.time_s - start_s)
    writer.close()


def trained(trial: Trial, out: Path) -> dict[str, foreact.Model]:
    """One model for each of FEATURES. A test part is named, so that all five clips are learnt."""
    data, spare = out / "data", next(iter(trial.tests.values()))[0]
    rows = []
    for dataset, video, action in [*trial.taught, spare]:
        (link := data / f"videos/{video}.mp4").parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(dataset.video_path(video).resolve())
        rows.append((video, 0, round(max(f.time_s for f in dataset.open(video)) + 0.01, 3), action))
    write_csv(data / "segments.csv", ["video", "start", "end", "action"], rows)
    parts = [(clip.video, "train") for clip in trial.taught] + [(spare.video, "test")]
    write_csv(data / "splits.csv", ["video", "main"], parts)
    models = {}
    for features in FEATURES:
        started_s, settings = time.process_time(), {"features": features}
        models[features] = foreact.train(
            data, start="default", out=out / features, settings=settings
        )
        if features == "auto":  # the others find the tracks in the cache
            chosen = models[features].manifest.parts["recogniser"].facts["features"]
            print(
                f"{out.name}: {chosen}, {time.process_time() - started_s:.0f} s of CPU", flush=True
            )
    return models


def answers(clip: Clip, models: Sequence[foreact.Model]) -> list[tuple[str | None, str | None]]:
    """Each model's best class, and what it shows. They have one detector, so they share tracks."""
    stream = foreact.Stream("default")
    recognisers = [TrackRecogniser(model.part("recogniser"), None) for model in models]
    for frame in clip.dataset.open(clip.video):
        stream.step(frame.image, frame.time_s)
        scores = [recogniser.step(frame, stream.tracks) for recogniser in recognisers]
    prominence = {n: t.acting * areas(t.box) ** 0.25 for n, t in enumerate(stream.tracks) if t.id}
    if not prominence:
        return [(None, None)] * len(models)
    row = max(prominence, key=prominence.get)
    return [
        (
            recogniser.classes[own.ranked[row].argmax()] if own.ranked[row].any() else None,
            recogniser.classes[own.shown[row].argmax()]
            if own.shown[row].max() >= SURE_ACTION
            else None,
        )
        for recogniser, own in zip(recognisers, scores, strict=True)
    ]


def report(trials: Sequence[Trial], models: Sequence[dict[str, foreact.Model]]) -> None:
    asked = defaultdict(list)
    for (place, trial), features in product(enumerate(trials), FEATURES):
        for test, clips in trial.tests.items():
            for clip in clips:
                asked[clip].append((test, features, place))
    counts = defaultdict(lambda: defaultdict(Counter))
    for clip, askers in asked.items():
        said = answers(clip, [models[place][features] for _, features, place in askers])
        for (test, features, place), (best, shown) in zip(askers, said, strict=True):
            if any(each.action == clip.action for each in trials[place].taught):
                wrong = shown not in (None, clip.action)
                outcome = {"taught": 1, "best": best == clip.action, "wrong": wrong}
                outcome["right"] = shown == clip.action
            else:
                outcome = {"untaught": 1, "null": shown is None}
            counts[test, features][place].update({name: int(n) for name, n in outcome.items()})
    for (test, features), by_trial in sorted(counts.items()):
        total = sum(by_trial.values(), Counter())
        each = [100 * own["best"] / own["taught"] for own in by_trial.values()]
        print(
            f"{test}, {features}: accuracy {mean(each):.1f} ({min(each):.1f} to {max(each):.1f}). "
            f"Of {total['taught']} clips, {total['right']} named rightly and {total['wrong']} "
            f"wrongly. Of {total['untaught']} untaught, {total['null']} null.",
            flush=True,
        )


def main(data: Path, out: Path, wanted: Sequence[str]) -> None:
    sources = {"jhmdb": jhmdb_trials, "upfall": upfall_trials}
    for name in wanted or sources:
        trials = list(sources[name](data, out))
        report(trials, [trained(trial, out / f"{name}{n}") for n, trial in enumerate(trials, 1)])


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
