"""The new user's trial: 20 J-HMDB clips of 3 classes as a CVAT export, then the manual's commands.

python recipes/own_labels.py JHMDB OUT [--trials N]

The 21 classes are dealt at random into seven trials, so that none is picked for being easy. Each
labels clips of split 1's training part, and is scored on all its classes' clips in the test part.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import time
import zipfile
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from statistics import mean, stdev
from xml.sax.saxutils import escape

from foreact import Dataset

CLIPS, CLASSES = 20, 3


def cvat_project(jhmdb: Dataset, videos: Sequence[str], subset: str) -> Iterator[str]:
    """A project's export, with one task for each clip. Its frame numbers run on across tasks."""
    yield "<annotations><version>1.1</version><meta><project><tasks>\n"
    for task, video in enumerate(videos):
        yield (
            f"<task><id>{task}</id><size>{len(jhmdb.boxes(video).frames)}</size>"
            f"<subset>{subset}</subset><source>{escape(Path(video).name)}.mp4</source>"
            "<original_size><width>320</width><height>240</height></original_size></task>\n"
        )
    yield "</tasks></project></meta>\n"
    shift = 0
    for task, video in enumerate(videos):
        rows = jhmdb.boxes(video)
        yield f'<track id="{task}" label="{Path(video).parent}" task_id="{task}">\n'
        for frame, (x1, y1, x2, y2) in zip(rows.frames + shift, rows.boxes, strict=True):
            yield (
                f'<box frame="{frame}" keyframe="1" outside="0" '
                f'xtl="{x1}" ytl="{y1}" xbr="{x2}" ybr="{y2}"/>\n'
            )
        yield "</track>\n"
        shift += len(rows.frames)
    yield "</annotations>\n"


def foreact(*arguments: object) -> str:
    command = [sys.executable, "-m", "foreact", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def imported(jhmdb: Dataset, videos: Sequence[str], subset: str, out: Path) -> Path:
    clips, export = out.with_name(f"{out.name}-clips"), out.with_suffix(".zip")
    clips.mkdir(parents=True)
    for video in videos:
        (clips / f"{Path(video).name}.mp4").symlink_to(jhmdb.video_path(video).resolve())
    with zipfile.ZipFile(export, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("annotations.xml", "".join(cvat_project(jhmdb, videos, subset)))
    print(foreact("import", export, "--videos", clips, "--out", out), file=sys.stderr)
    return out


def trial(jhmdb: Dataset, classes: Sequence[str], out: Path, rng: random.Random) -> float:
    split = jhmdb.split("split1", val_share=0)
    by_class = [[v for v in split.train if v.startswith(f"{name}/")] for name in classes]
    in_turn = zip_longest(*(rng.sample(videos, len(videos)) for videos in by_class))
    labelled = [video for turn in in_turn for video in turn if video][:CLIPS]
    unseen = [video for video in split.test if video.partition("/")[0] in classes]
    data = imported(jhmdb, labelled, "default", out / "data")
    test = imported(jhmdb, unseen, "Test", out / "unseen")

    started_s, started_cpu_s = time.perf_counter(), os.times().children_user
    foreact("train", data, "--from", "jhmdb", "--out", out / "mine")
    wall_s, cpu_s = time.perf_counter() - started_s, os.times().children_user - started_cpu_s
    accuracy = json.loads(foreact("evaluate", test, "--model", out / "mine", "--json"))["accuracy"]
    commonest = max(sum(video.startswith(f"{name}/") for video in unseen) for name in classes)
    print(
        f"{', '.join(classes)}: {accuracy:.1f}% of {len(unseen)} unseen clips (commonest class "
        f"{100 * commonest / len(unseen):.1f}%); trained in {wall_s:.0f} s, {cpu_s:.0f} s of CPU",
        flush=True,
    )
    return accuracy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jhmdb", type=Dataset)
    parser.add_argument("out", type=Path)
    parser.add_argument("--trials", type=int, choices=range(1, 8), default=7)
    options, rng = parser.parse_args(), random.Random(0)
    classes = rng.sample(options.jhmdb.actions, len(options.jhmdb.actions))
    dealt = [sorted(classes[n * CLASSES :][:CLASSES]) for n in range(options.trials)]
    scores = [trial(options.jhmdb, c, options.out / "+".join(c), rng) for c in dealt]
    if len(scores) > 1:
        print(f"Mean {mean(scores):.1f}%, standard deviation {stdev(scores):.1f}")


if __name__ == "__main__":
    main()
