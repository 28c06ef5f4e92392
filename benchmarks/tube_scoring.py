"""Video-mAP 0.5:0.95 on a J-HMDB-sized result, against a plain loop over the thresholds."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.timing import times_s
from foreact.core.boxes import iou
from foreact.core.tube import Tube
from foreact.evaluation.tubes import STRICT_IOUS
from foreact.evaluation.tubes.average_precision import TUBE_NMS_IOU, video_ap
from foreact.evaluation.tubes.table import TubeTable

VIDEOS, TUBES_A_VIDEO = 268, 10
CLASSES = [f"class{index}" for index in range(21)]

ByVideo = list[list[Tube]]


def made_up(videos: int) -> tuple[ByVideo, ByVideo]:
    """Guesses and truth. A fifth of the guesses have the true class."""
    rng = np.random.default_rng(0)
    guesses, truth = [], []
    for video in range(videos):
        frames, label = rng.integers(28, 41), CLASSES[video % len(CLASSES)]
        boxes = np.array([80, 40, 200, 220]) + rng.normal(0, 1, (frames, 4)).cumsum(0)
        truth.append([Tube(label, 0, boxes)])
        guesses.append([])
        for _ in range(TUBES_A_VIDEO):
            start, stop = rng.integers(7), frames - rng.integers(7)
            guessed = label if rng.random() < 0.2 else str(rng.choice(CLASSES))
            moved = boxes[start:stop] + rng.normal(0, 12, 4)
            guesses[-1].append(Tube(guessed, start, moved, rng.random()))
    return guesses, truth


def ours(guesses: ByVideo, truth: ByVideo) -> float:
    tables = (TubeTable.of_tubes(tubes, CLASSES) for tubes in (guesses, truth))
    return float(video_ap(*tables, len(CLASSES), STRICT_IOUS).mean())


def plain(guesses: ByVideo, truth: ByVideo) -> float:
    areas = [plain_ap(guesses, truth, label, least) for least in STRICT_IOUS for label in CLASSES]
    return float(np.mean(areas))


def plain_ap(guesses: ByVideo, truth: ByVideo, label: str, least: float) -> float:
    ranked = []
    for video, tubes in enumerate(guesses):
        kept: list[Tube] = []
        for tube in sorted((t for t in tubes if t.label == label), key=lambda t: -t.score):
            if all(overlap(tube, better) <= TUBE_NMS_IOU for better in kept):
                kept.append(tube)
        ranked += [(video, tube) for tube in kept]
    free = [[tube for tube in tubes if tube.label == label] for tubes in truth]
    wanted, found, points = sum(map(len, free)), 0, [(1.0, 0.0)]
    for video, tube in sorted(ranked, key=lambda pair: -pair[1].score):
        overlaps = [overlap(tube, true) for true in free[video]]
        if overlaps and max(overlaps) >= least:
            del free[video][int(np.argmax(overlaps))]
            found += 1
        points.append((found / len(points), found / wanted))
    return float(np.trapezoid(*np.array(points).T))


def overlap(a: Tube, b: Tube) -> float:
    start, stop = max(a.start, b.start), min(a.stop, b.stop)
    if start >= stop:
        return 0.0
    shared = iou(*(tube.boxes[start - tube.start : stop - tube.start] for tube in (a, b)))
    return float(shared.sum() / (max(a.stop, b.stop) - min(a.start, b.start)))


def timed(work: Callable[[], float]) -> tuple[float, float]:
    """The result, and the least CPU time of three runs."""
    return work(), min(times_s(work, 3, time.process_time))


def main() -> None:
    data, tubes = made_up(VIDEOS), VIDEOS * TUBES_A_VIDEO
    (fast, fast_s), (slow, slow_s) = timed(partial(ours, *data)), timed(partial(plain, *data))
    _, large_s = timed(partial(ours, *made_up(10 * VIDEOS)))
    print(f"{tubes} tubes, plain loop: {1000 * slow_s:.1f} ms, video-mAP {100 * slow:.4f}")
    print(f"{tubes} tubes, foreact: {1000 * fast_s:.1f} ms, video-mAP {100 * fast:.4f}")
    print(f"foreact is {slow_s / fast_s:.0f} times as fast")
    print(f"{10 * tubes} tubes: {1000 * large_s:.1f} ms, {large_s / fast_s:.1f} times as long")


if __name__ == "__main__":
    main()
