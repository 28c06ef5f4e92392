"""Trains and scores the shipped `jhmdb`: `python -m recipes.jhmdb DATA OUT`.

DATA holds `jhmdb` and `people`. It takes about 100 minutes of one core.
"""

import sys
from pathlib import Path

import foreact
from foreact.cli.progress import Bars

SETTINGS = {"detector.steps": 19_500, "detector.validations": 15, "strict_share": 0.28}
TUBE_SCORES = ("frame_map@0.5", "video_map@0.2", "video_map@0.5", "video_map@0.5:0.95", "accuracy")


def record_scores(data: Path, model: foreact.Model) -> None:
    tubes = foreact.evaluate(data / "jhmdb", model=model, split="split1", progress=Bars())
    scores = {f"jhmdb {name}": tubes[name] for name in TUBE_SCORES}
    scores["jhmdb accuracy after 10%"] = tubes["curves"]["accuracy"][0]
    for origin in ("voc", "coco"):
        people = foreact.evaluate(data / "people", model=model, split=origin, progress=Bars())
        scores[f"{origin} person_ap@0.5"] = people["person_ap@0.5"]
    model.manifest.scores = {name: round(score, 1) for name, score in scores.items()}
    model.manifest.save(model.folder)


def main(data: Path, out: Path) -> None:
    model = foreact.train(
        data / "jhmdb",
        data / "people",
        split=["split1", "all"],
        preset="tubes-compact",
        out=out,
        settings=SETTINGS,
        progress=Bars(),
    )
    record_scores(data, model)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
