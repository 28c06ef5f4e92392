"""A whole `Stream.step` at 320×240, beside one eager SSD300-VGG16 pass and the bare detector graph.

Run it as `python -m benchmarks.step`, with the `train` extra.
"""

import os
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torchvision.models.detection import ssd300_vgg16

import foreact
from benchmarks.timing import times_s
from foreact.core.frame import Frame
from foreact.core.model_folder import BUILTIN
from foreact.detection.compact.selection import padded
from foreact.video.files import open_video
from foreact.video.pictures import resize

THREADS, ROUNDS = 2, 5
OLD_FRAMES, NEW_FRAMES = 6000, 600

Clips = Sequence[Sequence[Frame]]


def inputs() -> dict[str, Clips]:
    sample = open_video(BUILTIN / "sample.mp4")
    clips = {"street": [[Frame(f.index, f.time_s, resize(f.image, 320, 240)) for f in sample]]}
    if shared := os.environ.get("FOREACT_SHARED"):
        for name, every in (("jhmdb", 27), ("ucf24", 6)):
            dataset = foreact.Dataset(Path(shared, "data", name))
            clips[name] = [list(dataset.open(video)) for video in dataset.split().test[::every]]
        clips["jhmdb at 10 a second"] = [clip[::3] for clip in clips["jhmdb"]]
    return clips


def mean_ms(work: Callable[[], object], times: int) -> float:
    return 1000 * statistics.mean(times_s(work, times))


def steps_ms(clips: Clips, *models: Any, **options: Any) -> list[float]:
    times_ms = []
    foreact.Stream(*models, **options).step(clips[0][0].image, 0)  # the first call is slow
    for clip in clips:
        stream = foreact.Stream(*models, **options)
        for frame in clip:
            started = time.perf_counter()
            stream.step(frame.image, frame.time_s)
            times_ms.append(1000 * (time.perf_counter() - started))
    return times_ms


def ageing(clip: Sequence[Frame]) -> float:
    """An old stream's time over a new one's. They take turns, so that noise hits both alike."""
    old, new = foreact.Stream(), foreact.Stream()

    def step(stream: foreact.Stream, index: int) -> float:
        return times_s(lambda: stream.step(clip[index % len(clip)].image, index / 30), 1)[0]

    for index in range(OLD_FRAMES):
        step(old, index)
    spent_s = {old: 0.0, new: 0.0}
    for index in range(OLD_FRAMES, OLD_FRAMES + NEW_FRAMES):
        # Every second frame is encoded, so the order changes every two.
        for stream in (new, old) if index // 2 % 2 else (old, new):
            spent_s[stream] += step(stream, index)
    return spent_s[old] / spent_s[new]


def main() -> None:
    os.environ["OMP_NUM_THREADS"] = str(THREADS)
    torch.set_num_threads(THREADS)
    torch.set_grad_enabled(False)
    ssd = ssd300_vgg16(weights=None, weights_backbone=None, num_classes=22).eval()
    picture, clips = torch.randn(1, 3, 300, 300), inputs()
    finder = foreact.Stream().parts.chosen["detector"].model.graph("finder", None)
    image = padded(clips["street"][0][0].image)

    rounds = [
        {
            "SSD300-VGG16": mean_ms(lambda: ssd.head(list(ssd.backbone(picture).values())), 3),
            "the detector's graph alone": mean_ms(lambda: finder(image), 100),
        }
        # The mean, not the median: the recogniser works on some frames only.
        | {f"Stream.step, {name}": statistics.mean(steps_ms(each)) for name, each in clips.items()}
        for _ in range(ROUNDS)
    ]
    for name in rounds[0]:
        ms = statistics.median(each[name] for each in rounds)
        ratios = sorted(each["SSD300-VGG16"] / each[name] for each in rounds)
        spread = f"{ratios[0]:.0f} to {ratios[-1]:.0f}"
        print(f"{name:36}{ms:8.2f} ms {statistics.median(ratios):5.0f}× ({spread})")
    print(f"After {OLD_FRAMES} frames, a step takes {ageing(clips['street'][0]):.2f}× as long")


if __name__ == "__main__":
    main()
