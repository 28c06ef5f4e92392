"""Checks that the published two-stream VGG16 TPnet learns: it must fit a few real clips.

    python -m recipes.tpnet_fit JHMDB OUT

It scores the very frames that it trained on, so the figures say nothing about new video.
"""

import sys
from pathlib import Path

import foreact
from foreact.data.metadata import DatasetMetadata, VideoMetadata

CLASSES = ("brush_hair", "golf", "pour")
FRAMES = 6  # of each clip
ENOUGH = 90.0  # of video-mAP at 0.5, and of accuracy
SETTINGS = {
    "first_stage": 0,
    "augment": False,
    "frozen_stride": 8,
    "optimizer": "adamw",
    "learning_rate": 2e-4,
    "warmup_steps": 3,
    "batch": 1,
    "steps": 120,
    "validations": 4,
}


def few_clips(dataset: foreact.Dataset, folder: Path) -> Path:
    """The start of one clip of each class. A test part that is named is not held out of these."""
    videos = [str(dataset.box_table.filter(label=name)["video"].min()) for name in CLASSES]
    folder.mkdir(parents=True)
    for name in ("videos", "boxes.csv"):
        (folder / name).symlink_to(dataset.root.resolve() / name)
    rows = ["video,few", *(f"{video},train" for video in videos), f"{dataset.videos[-1]},test"]
    (folder / "splits.csv").write_text("\n".join(rows) + "\n")
    DatasetMetadata(every_video=VideoMetadata(labelled=[(0, FRAMES, 1)])).save(folder)
    return folder


def main(root: str, out: str) -> None:
    clips = few_clips(foreact.Dataset(root), Path(out) / "clips")
    model = foreact.train(clips, preset="tpnet", out=Path(out) / "model", settings=SETTINGS)
    scores = foreact.evaluate(clips, model, part="train")
    curve = model.manifest.parts["detector"].curve
    print("loss", *(f"{point['class'] + point['tube'] + point['future']:.2f}" for point in curve))
    for key in ("frame_map@0.5", "video_map@0.5", "video_map@0.75", "accuracy"):
        print(key, f"{scores[key]:.1f}")
    if min(scores["video_map@0.5"], scores["accuracy"]) < ENOUGH:
        sys.exit("The network did not fit the clips.")


if __name__ == "__main__":
    main(*sys.argv[1:])
