"""The large models' figures in docs/results.md.

    python -m recipes.actions JHMDB UCF24 OUT [FIGURE]...

The figures are split1, words, ucf24, split2, split3, split2-detr and split3-detr. Each is saved as
OUT/FIGURE.json, and one that is already there is only printed.
"""

import json
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

import polars as pl

import foreact
from foreact.actions.large.encoder import spoken
from foreact.cli.progress import Bars

DETR = "facebook/detr-resnet-50"


def trained(dataset: Path, split: str, out: Path, detector: str | None = None) -> dict[str, Any]:
    model, started = out / f"actions-{split}", time.process_time()
    if not model.exists():
        foreact.train(dataset, preset="actions", split=split, out=model, progress=Bars())
    training_cpu_s = time.process_time() - started
    scores = foreact.evaluate(dataset, model, split=split, detector=detector, progress=Bars())
    return {"training_cpu_s": training_cpu_s} | scores


def unseen_by_the_detector(jhmdb: Path, out: Path) -> Path:
    """J-HMDB without the test clips that the shipped detector trained on, those of split 1."""
    folder = out / "jhmdb"
    if not folder.exists():
        folder.mkdir()
        for name in ("videos", "boxes.csv"):
            (folder / name).symlink_to(jhmdb.resolve() / name)
        seen = pl.col("split1") == "train"
        pl.read_csv(jhmdb / "splits.csv").with_columns(
            pl.when((pl.col(split) == "train") | ~seen).then(split)
            for split in ("split2", "split3")
        ).write_csv(folder / "splits.csv")
    return folder


def in_words(jhmdb: Path) -> dict[str, Any]:
    names = [spoken(name) for name in foreact.Dataset(jhmdb).actions]
    return foreact.evaluate(jhmdb, actions=names, split="split1", progress=Bars())


def commonest_words(ucf24: Path) -> dict[str, Any]:
    """A video's answer is its commonest shown action."""
    dataset = foreact.Dataset(ucf24)
    names, answers = [spoken(name) for name in dataset.actions], {}
    for video in Bars().over(dataset.videos, "Watching ucf24", len(dataset.videos)):
        results = foreact.predict(dataset.video_path(video), actions=names)
        shown = Counter(a.action for result in results for a in result.actors if a.action)
        answers[video] = max(shown, key=shown.__getitem__, default=None)
    right = sum(answer == spoken(video.split("/")[0]) for video, answer in answers.items())
    return {"right": right, "videos": len(answers), "answers": answers}


def main(jhmdb: Path, ucf24: Path, out: Path, wanted: list[str]) -> None:
    figures = {
        "split1": lambda: trained(jhmdb, "split1", out),
        "words": lambda: in_words(jhmdb),
        "ucf24": lambda: commonest_words(ucf24),
        "split2": lambda: trained(unseen_by_the_detector(jhmdb, out), "split2", out),
        "split3": lambda: trained(unseen_by_the_detector(jhmdb, out), "split3", out),
        "split2-detr": lambda: trained(jhmdb, "split2", out, DETR),
        "split3-detr": lambda: trained(jhmdb, "split3", out, DETR),
    }
    out.mkdir(parents=True, exist_ok=True)
    for name in wanted or figures:
        if not (path := out / f"{name}.json").exists():
            path.write_text(json.dumps(figures[name](), indent=1))
        scores = json.loads(path.read_text())
        if "curves" in scores:
            scores["accuracy at 10%"] = scores["curves"]["accuracy"][0]
        numbers = {key: value for key, value in scores.items() if isinstance(value, int | float)}
        print(f"{name}:", ", ".join(f"{key} {value:.1f}" for key, value in numbers.items()))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]), sys.argv[4:])
