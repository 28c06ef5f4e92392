"""Scores a stream's results on PETS09-S2L1: identities, one-second forecasts and zone warnings."""

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from trackers.eval import evaluate_mot_sequence

from foreact import Result, Zone
from foreact.core.arrays import Floats
from foreact.core.boxes import centres, iou_matrix
from foreact.core.frame import Frame
from foreact.evaluation.forecasts import within_spread
from foreact.events.zones import ZoneMonitor
from foreact.motion.forecaster import Forecast
from foreact.tracking.track import Track

RATE = 10
VELOCITY_FRAMES = (3, 5, 10)
AHEAD_S = np.array([0.25, 0.5, 0.75, 1.0])
IN_TIME = 15  # frames: a warning is right if the entry follows within the horizon and half again
# Every other square of a chessboard over the part of the picture where people walk.
ZONES = [
    Zone(f"{x},{y}", ((x, y), (x + 60, y + 60)))
    for x in range(0, 480, 60)
    for y in range(100, 340, 60)
    if (x + y - 100) % 120 == 0
]
_BLANK = np.zeros((360, 480, 3), np.uint8)

People = Sequence[dict[int, Floats]]  # for each frame, each id's box


def read_truth(path: Path) -> People:
    rows = np.loadtxt(path, delimiter=",")
    people: People = [{} for _ in range(int(rows[:, 0].max()))]
    for frame, who, left, top, width, height in rows[:, :6]:
        people[int(frame) - 1][int(who)] = np.array([left, top, left + width, top + height]) - 1
    return people


def shown(results: Iterable[Result]) -> People:
    return [{actor.id: np.array(actor.box) for actor in result.actors} for result in results]


def identities(ours: People, truth: People, frames: range) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder, "truth.txt"), Path(folder, "ours.txt")
        for path, people in zip(paths, (truth, ours), strict=True):
            rows = [
                (number, who, *box[:2], *box[2:] - box[:2], 1, 1, 1)
                for number, frame in enumerate(frames, 1)
                for who, box in people[frame].items()
            ]
            np.savetxt(path, rows, "%g", ",")
        scores = evaluate_mot_sequence(*paths, ["CLEAR", "HOTA", "Identity"])
    right = sum(len(_matches(ours[frame], truth[frame])) for frame in frames)
    return {
        "HOTA": 100 * scores.HOTA.HOTA,
        "IDF1": 100 * scores.Identity.IDF1,
        "switches": scores.CLEAR.IDSW,
        "box F1": 200 * right / sum(len(ours[frame]) + len(truth[frame]) for frame in frames),
    }


def forecasts(results: Sequence[Result], truth: People, frames: range) -> dict[str, float]:
    """Mean pixels from the true centre one second later, and the share within the spread."""
    ours, found = shown(results), defaultdict(list)
    for frame in frames[:-RATE]:
        futures = {actor.id: actor.future[-1] for actor in results[frame].actors}
        for who, real in _matches(ours[frame], truth[frame]).items():
            if (true := truth[frame + RATE].get(real)) is None:
                continue
            box, spread = np.array(futures[who].box), np.array(futures[who].spread)
            found["within the spread (%)"].append(100 * within_spread(box, spread, true))
            guesses = {"ours": box, "hold still": ours[frame][who]} | {
                f"velocity of {k}": _carried(ours, frame, who, k)[-1] for k in VELOCITY_FRAMES
            }
            for name, guess in guesses.items():
                found[name].append(np.hypot(*centres(guess - true)))
    return {name: float(np.mean(values)) for name, values in found.items()}


def steady_warnings(results: Sequence[Result], back: int) -> list[tuple[str, int, int]]:
    """The zone, id and frame of each warning, had the same tracks kept a constant velocity."""
    ours, watchers, events = shown(results), [ZoneMonitor(ZONES, AHEAD_S)], []
    for frame, people in enumerate(ours):
        tracks = [Track(who, who, box=box) for who, box in people.items()]
        boxes = np.array([_carried(ours, frame, who, back) for who in people]).reshape(-1, 4, 4)
        forecast, idle = Forecast(boxes, np.zeros((len(boxes), 4, 2))), [()] * len(tracks)
        for watcher in watchers:
            events += watcher.step(Frame(frame, frame / RATE, _BLANK), tracks, idle, forecast)[1]
    return [(event.zone, event.id, event.frame) for event in events if event.kind == "warning"]


def warnings(
    results: Sequence[Result], truth: People, frames: range, back: int | None = None
) -> dict[str, float]:
    """Of the results' own warnings, or of those from the velocity over `back` frames."""
    own = [(e.zone, e.id, e.frame) for r in results for e in r.events or () if e.kind == "warning"]
    ours, entries, leads, right = shown(results), _entries(truth), {}, []
    for zone, who, frame in steady_warnings(results, back) if back else own:
        real = _matches(ours[frame], truth[frame], 0.3).get(who)
        soon = ((zone, real, later) for later in range(frame, frame + IN_TIME + 1))
        if entry := next((entry for entry in soon if entry in entries), None):
            leads.setdefault(entry, (entry[2] - frame) / RATE)
        if frame in frames[:-IN_TIME]:
            right.append(entry is not None)
    due = [entry for entry in entries if entry[2] in frames and entries[entry]]
    warned = [leads[entry] for entry in due if leads.get(entry)]
    return {
        "entries": len(due),
        "precision": 100 * float(np.mean(right)),
        "recall": 100 * len(warned) / len(due),
        "median lead (s)": float(np.median(warned)),
    }


def _entries(truth: People) -> dict[tuple[str, int, int], bool]:
    """Each zone, id and frame of true feet stepping in, and whether after a second outside."""
    entries = {}
    for zone in ZONES:
        (left, top), _, (right, bottom), _ = zone.corners
        outside: dict[int, int] = defaultdict(int)
        for frame, people in enumerate(truth):
            for who, (x1, _, x2, y2) in people.items():
                inside = left <= (x1 + x2) / 2 <= right and top <= y2 <= bottom
                if inside and outside[who]:
                    entries[zone.name, who, frame] = outside[who] >= RATE
                outside[who] = 0 if inside else outside[who] + 1
    return entries


def _carried(people: People, frame: int, who: int, back: int) -> Floats:
    """(4, 4) at AHEAD_S, with the velocity over as many of `back` frames as the track has."""
    first = next(f for f in range(max(frame - back, 0), frame + 1) if who in people[f])
    velocity = (people[frame][who] - people[first][who]) * RATE / max(frame - first, 1)
    return people[frame][who] + AHEAD_S[:, None] * velocity


def _matches(
    ours: dict[int, Floats], true: dict[int, Floats], least: float = 0.5
) -> dict[int, int]:
    overlaps = iou_matrix(*(np.reshape(list(each.values()), (-1, 4)) for each in (ours, true)))
    pairs = zip(*linear_sum_assignment(overlaps * (overlaps >= least), maximize=True), strict=True)
    return {list(ours)[i]: list(true)[j] for i, j in pairs if overlaps[i, j] >= least}
