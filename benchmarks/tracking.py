"""Identities, forecasts and zone warnings on PETS09-S2L1, and their cost, beside four trackers.

Settings are chosen on frames 0 to 264, which `--tuning` scores. Needs the `trackers` package.
"""

import sys
import time
from collections.abc import Mapping, Sequence

import supervision as sv
import trackers

import foreact
from benchmarks import street_scores as scores
from benchmarks.timing import real_data
from foreact.core.detections import Detections
from foreact.core.frame import Frame
from foreact.tracking.detection_file import read_detections
from foreact.tracking.tracker import Tracker
from foreact.video.files import open_video

TUNING, TEST = range(265), range(265, 795)
PEERS = ("SORTTracker", "ByteTrackTracker", "OCSORTTracker", "BoTSORTTracker")


def show(title: str, values: Mapping[str, float]) -> None:
    print(f"{title:34}", ", ".join(f"{name} {value:.4g}" for name, value in values.items()))


def ours(video: Sequence[Frame], given: Sequence[Detections]) -> scores.People:
    steps = map(Tracker().step, video, given, strict=True)
    return [{track.id: track.box for track in tracks if track.id} for tracks in steps]


def theirs(tracker: trackers.SORTTracker, given: Sequence[Detections]) -> scores.People:
    steps = (tracker.update(sv.Detections(each.boxes, confidence=each.scores)) for each in given)
    return [
        {who: box for who, box in zip(step.tracker_id, step.xyxy, strict=True) if who >= 0}
        for step in steps
    ]


def main(frames: range) -> None:
    folder = real_data("mot") / "PETS09-S2L1"
    truth, video = scores.read_truth(folder / "gt.txt"), list(open_video(folder / "video.avi"))
    file = read_detections(folder / "det.txt", "video.avi")
    given = [file.on(frame.index) for frame in video]

    rivals = {
        f"{name} at {rate} a second": getattr(trackers, name)(frame_rate=rate)
        for name in PEERS
        for rate in (10, 30)
    }
    for name, rival in ({"ours": None} | rivals).items():
        started_s = time.thread_time()
        people = theirs(rival, given) if rival else ours(video, given)
        cost = {"ms a frame": 1000 * (time.thread_time() - started_s) / len(video)}
        show(name, scores.identities(people, truth, frames) | cost)

    for title, detections in {"det.txt": given, "our detector": [None] * len(video)}.items():
        stream = foreact.Stream(zones=scores.ZONES)
        results = [stream.step(f.image, f.time_s, detections[f.index]) for f in video]
        print(f"\nA stream with {title}")
        show("identities", scores.identities(scores.shown(results), truth, frames))
        show("pixels off after 1 s", scores.forecasts(results, truth, frames))
        show("warnings", scores.warnings(results, truth, frames))
        for back in scores.VELOCITY_FRAMES:
            show(f"warnings, velocity of {back}", scores.warnings(results, truth, frames, back))


if __name__ == "__main__":
    main(TUNING if "--tuning" in sys.argv else TEST)
