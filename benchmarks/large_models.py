"""A whole `Stream.step` with the large models, beside the shipped one and the 30 a second limit.

Run it as `python -m benchmarks.large_models`, with the `train` extra. The first run downloads
X-CLIP and DETR. The `actions` model is trained here on three clips: its speed is the encoder's.
"""

import os
import statistics
import tempfile
from pathlib import Path

import foreact
from benchmarks.step import THREADS, steps_ms
from benchmarks.timing import real_data

DETR = "facebook/detr-resnet-50"
FRAME_MS = 1000 / 30


def tiny_model(dataset: foreact.Dataset, folder: Path) -> Path:
    videos = dataset.split().train[::250]
    (folder / "videos").symlink_to(dataset.root.resolve() / "videos")
    boxes = dataset.box_table.filter(dataset.box_table["video"].is_in(videos))
    boxes.select("video", "frame", "x1", "y1", "x2", "y2", "label").write_csv(folder / "boxes.csv")
    rows = ["video,few", *(f"{video},train" for video in videos), f"{dataset.videos[-1]},test"]
    (folder / "splits.csv").write_text("\n".join(rows) + "\n")
    return foreact.train(folder, preset="actions", out=folder / "model").folder


def main() -> None:
    os.environ["OMP_NUM_THREADS"] = str(THREADS)
    dataset = foreact.Dataset(real_data("jhmdb"))
    clips = [list(dataset.open(video)) for video in dataset.split().test[::27]]
    with tempfile.TemporaryDirectory() as folder:
        model = foreact.load_model(tiny_model(dataset, Path(folder)))
        runs = {
            "default": steps_ms(clips),
            "the actions preset": steps_ms(clips, model),
            "--actions": steps_ms(clips, actions=dataset.actions),
            "--detector DETR": steps_ms(clips, detector=DETR),
            "the preset with DETR": steps_ms(clips, model, detector=DETR),
        }
    for name, times_ms in runs.items():
        mean_ms, slow_ms = statistics.mean(times_ms), statistics.quantiles(times_ms, n=100)[-1]
        print(
            f"{name:22}{mean_ms:6.1f} ms, 99th percentile {slow_ms:5.1f} ms, "
            f"{mean_ms / statistics.mean(runs['default']):4.1f}× default's time, "
            f"{FRAME_MS / mean_ms:4.1f}× real time"
        )


if __name__ == "__main__":
    main()
