"""HOTA and IDF1 on three scenes, beside four trackers that get the same detections.

Run it as `python -m benchmarks.identities [RATE]`, to take about RATE frames a second. It needs the
`trackers` package, which also does the scoring.
"""

import sys
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import supervision as sv
import trackers
from trackers.eval import evaluate_mot_sequence

import foreact
from benchmarks.timing import real_data
from foreact.core.arrays import Floats
from foreact.core.detections import Detections
from foreact.core.frame import Frame
from foreact.stream.parts import Parts
from foreact.tracking.camera import Camera
from foreact.tracking.tracker import Tracker
from foreact.video.files import open_video

SCENES = ("PETS09-S2L1", "TUD-Stadtmitte", "MOT16-11")
PEERS = ("SORTTracker", "ByteTrackTracker", "OCSORTTracker", "BoTSORTTracker")
PEER_THRESHOLDS = (0.3, 0.4, 0.5)  # of the scores that they get; each peer is given its best

People = Sequence[Mapping[int, Floats]]  # for each frame, each id's box


class Scene(NamedTuple):
    frames: list[Frame]
    truth: Floats  # MOTChallenge's rows, numbered by those frames


def read_scene(name: str, rate: float | None = None) -> Scene:
    folder = real_data("mot") / name
    frames = list(open_video(next(folder.glob("video.*"))))
    truth = np.loadtxt(folder / "gt.txt", delimiter=",")[:, :9]
    if name != "MOT16-11":  # the others have no classes
        truth[:, 6:] = 1
    every = max(round(1 / frames[1].time_s / rate), 1) if rate else 1
    truth = truth[(truth[:, 0] - 1) % every == 0]
    truth[:, 0] = (truth[:, 0] - 1) // every + 1
    return Scene(frames[::every], truth)


def scores(people: People, truth: Floats) -> tuple[float, float]:
    rows = [
        (number, who, *box[:2] + 1, *box[2:] - box[:2], 1, 1, 1)
        for number, boxes in enumerate(people, 1)
        for who, box in boxes.items()
    ]
    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder, "truth.txt"), Path(folder, "ours.txt")
        for path, table in zip(paths, (truth, rows), strict=True):
            np.savetxt(path, table, "%g", ",")
        found = evaluate_mot_sequence(*paths, ["HOTA", "Identity"])
    return 100 * found.HOTA.HOTA, 100 * found.Identity.IDF1


def ours(frames: Sequence[Frame], given: Iterable[Detections], parts: Parts | None) -> People:
    steps = map(Tracker(parts and parts.poses).step, frames, given, strict=True)
    return [{track.id: track.box for track in tracks if track.id} for tracks in steps]


def theirs(name: str, frames: Sequence[Frame], given: Iterable[Detections], sure: float) -> People:
    """Their defaults expect sure boxes to score 0.7, so `sure` is stretched to that."""
    tracker, people = getattr(trackers, name)(frame_rate=1 / frames[1].time_s), []
    for frame, each in zip(frames, given, strict=True):
        stretched = np.interp(each.scores, [0, sure, 1], [0, 0.7, 1])
        boxes = sv.Detections(each.boxes, confidence=stretched)[stretched > 0.3]
        step = tracker.update(boxes, *[frame.image] * (name == "BoTSORTTracker"))
        people.append({i: box for i, box in zip(step.tracker_id, step.xyxy, strict=True) if i >= 0})
    return people


def camera_ms(frames: Sequence[Frame], people: People) -> float:
    camera, started_s = Camera(), time.thread_time()
    for frame, boxes in zip(frames, people, strict=True):
        camera.step(frame, [*boxes.values()])
    return 1000 * (time.thread_time() - started_s) / len(frames)


def main(rate: float | None) -> None:
    for name in SCENES:
        frames, truth = read_scene(name, rate)
        parts = foreact.Stream().parts
        given = [parts.detector.step(frame) for frame in frames]
        people = ours(frames, given, parts)
        rows = {"ours": scores(people, truth)}
        rows["ours, without joints"] = scores(ours(frames, given, None), truth)
        for peer in PEERS:
            tries = (theirs(peer, frames, given, sure) for sure in PEER_THRESHOLDS)
            rows[peer] = max(scores(each, truth) for each in tries)
        print(f"{name}: camera motion takes {camera_ms(frames, people):.2f} ms a frame")
        for title, (hota, idf1) in rows.items():
            print(f"  {title:22} HOTA {hota:.1f}, IDF1 {idf1:.1f}")


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else None)
