"""The time from the end of 50 reviews to a retrained model, on J-HMDB clips."""

import os
import random
import sys
import tempfile
from pathlib import Path

import foreact
from benchmarks.timing import FOREACT, cost_of, real_data
from foreact.jobs.review.footage import read_footage
from foreact.jobs.review.session import Edit, Session

CLASSES, REVIEWS = ("clap", "golf", "pullup", "wave"), 50


def main(folder: Path) -> None:
    os.environ["FOREACT_CACHE"] = str(folder / "cache")
    jhmdb, rng = foreact.Dataset(real_data("jhmdb")), random.Random(0)
    training = jhmdb.split("split1", val_share=0).train
    videos = rng.sample([v for v in training if v.partition("/")[0] in CLASSES], REVIEWS)
    (folder / "clips").mkdir(parents=True)
    for number, video in enumerate(videos):
        path = jhmdb.video_path(video)
        (folder / f"clips/{video.partition('/')[0]}_{number}{path.suffix}").symlink_to(path)
    cost_of(*FOREACT, "run", folder / "clips", "--out", folder / "runs", "--workers", 1)

    runs = sorted(path.parent for path in folder.glob("runs/*/run.json"))
    session = Session([read_footage(run, run.name) for run in runs], folder / "reviewed")
    asked = session.queue()[:REVIEWS]
    for bout in asked:  # everyone in a clip is taken to do its action
        action = bout.video.partition("_")[0]
        session.apply(Edit(old=bout, new=[bout.changed(action=action, verdict="labelled")]))
    seconds = sum((b.stop - b.start) / session.footage[b.video].record.rate for b in asked)
    cost = cost_of(*FOREACT, "train", session.out, "--from", "default", "--out", folder / "mine")
    print(f"{len(asked)} reviews, of {seconds:.0f} s of video")
    print(f"train: {cost.wall_s:.0f} s, {cost.cpu_s:.0f} s of CPU, {cost.megabytes:.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
