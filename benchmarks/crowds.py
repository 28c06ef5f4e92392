"""A whole `Stream.step` and its overlay with 1 to 200 people, beside the same with nobody."""

import statistics
import time

import numpy as np

import foreact
from foreact.core.arrays import Floats

WIDTH, HEIGHT, RATE = 1280, 720, 30
WARM_UP, FRAMES = 30, 60
CROWDS = (0, 1, 10, 50, 200)


def walkers(count: int, time_s: float) -> Floats:
    """(count, 5) boxes with scores, on a grid, each swaying at its own pace."""
    row, column = np.divmod(np.arange(count), 25)
    left = 20 + 50 * column + 10 * np.sin(time_s * (1 + row % 3) + column)
    return np.column_stack([left, 10 + 88 * row, left + 30, 90 + 88 * row, np.full(count, 0.9)])


def frame_ms(count: int) -> tuple[float, float]:
    """The boxes are given, so the detector's fixed cost is left out."""
    image = np.random.default_rng(0).integers(256, size=(HEIGHT, WIDTH, 3), dtype=np.uint8)
    stream, overlay = foreact.Stream(), foreact.Overlay()
    steps_s, overlays_s = [], []
    for frame in range(WARM_UP + FRAMES):
        boxes, started_at = walkers(count, frame / RATE), time.perf_counter()
        result = stream.step(image, frame / RATE, boxes)
        stepped_at = time.perf_counter()
        overlay.draw(image, result)
        steps_s.append(stepped_at - started_at)
        overlays_s.append(time.perf_counter() - stepped_at)
    if len(result.actors) != count:
        raise RuntimeError(f"{len(result.actors)} of {count} people are shown")
    return 1000 * statistics.mean(steps_s[WARM_UP:]), 1000 * statistics.mean(overlays_s[WARM_UP:])


def main() -> None:
    for count in CROWDS:
        step_ms, overlay_ms = frame_ms(count)
        print(f"{count:4} people: step {step_ms:6.2f} ms, overlay {overlay_ms:6.2f} ms")


if __name__ == "__main__":
    main()
