"""Forecasts, zone warnings, line crossings and the ground, on three scenes with true tracks.

Run it as `python -m benchmarks.scenes [SCENE]...`. Everything comes from a stream at its defaults.
"""

import itertools
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.identities import SCENES, People, read_scene
from benchmarks.timing import real_data
from foreact import Event, Line, Result, Stream, Zone
from foreact.core.arrays import Floats
from foreact.core.boxes import centres, feet, iou_matrix, within_spread
from foreact.core.frame import Frame
from foreact.events import zones as zone_events
from foreact.motion.forecaster import Forecast
from foreact.tracking.track import Track

STREET, WALKING_CAMERA = SCENES[0], SCENES[2]
FILMED_RATE = 7  # of the street, whose file says 10
VELOCITY_S = (0.3, 0.5, 1.0)
AHEAD_S = np.array([0.25, 0.5, 0.75, 1.0])
IN_TIME_S = 1.5  # a warning is right if the entry follows within this
EARLY_S = 0.5
ZONE_COUNT, ZONE_SEED = 24, 2027  # the warnings' rules were chosen on other zones
LINES = [Line(f"x={x}", ((x, 360), (x, 0))) for x in range(80, 480, 80)]
LINES += [Line(f"y={y}", ((0, y), (480, y))) for y in (160, 220)]
PAST_LINE = 5  # pixels: true feet have crossed once they are this far beyond


class Run(NamedTuple):
    frames: Sequence[Frame]
    rate: int
    results: list[Result]
    ours: People
    truth: People

    def matches(self, frame: int, least: float = 0.5) -> dict[int, int]:
        """The true id of each of ours."""
        ours, true = self.ours[frame], self.truth[frame]
        overlaps = iou_matrix(*(np.reshape([*each.values()], (-1, 4)) for each in (ours, true)))
        pairs = linear_sum_assignment(overlaps * (overlaps >= least), maximize=True)
        return {[*ours][i]: [*true][j] for i, j in np.transpose(pairs) if overlaps[i, j] >= least}

    def carried(self, frame: int, who: int, back_s: float) -> Floats:
        """(4, 4) at AHEAD_S, with the velocity over as much of `back_s` as the track has."""
        earlier = range(max(frame - round(back_s * self.rate), 0), frame + 1)
        first, box = next(f for f in earlier if who in self.ours[f]), self.ours[frame][who]
        velocity = (box - self.ours[first][who]) * self.rate / max(frame - first, 1)
        return box + AHEAD_S[:, None] * velocity


def watch(frames: Sequence[Frame], truth: People, rate: int, **options: object) -> Run:
    stream = Stream(**options)
    results = [stream.step(frame.image, frame.index / rate) for frame in frames]
    ours = [{actor.id: np.array(actor.box) for actor in result.actors} for result in results]
    return Run(frames, rate, results, ours, truth)


def forecasts(run: Run) -> dict[str, float]:
    """Mean pixels from the true centre one second later."""
    found = defaultdict(list)
    for frame, result in enumerate(run.results[: -run.rate]):
        futures = {actor.id: actor.future[-1] for actor in result.actors}
        for who, real in run.matches(frame).items():
            if (true := run.truth[frame + run.rate].get(real)) is None:
                continue
            box, spread = np.array(futures[who].box), np.array(futures[who].spread)
            guesses = {"ours": box, "hold still": run.ours[frame][who]}
            guesses |= {f"velocity of {s} s": run.carried(frame, who, s)[-1] for s in VELOCITY_S}
            for name, guess in guesses.items():
                found[name].append(np.hypot(*centres(guess - true)))
            found["% within the spread"].append(100 * within_spread(box, spread, true))
    return {name: float(np.mean(values)) for name, values in found.items()}


def random_zones(truth: People) -> list[Zone]:
    """Rectangles near where people walk, with sides of 0.8 to 2.4 of their height."""
    rng, boxes = np.random.default_rng(ZONE_SEED), np.array([b for f in truth for b in f.values()])
    height = np.median(boxes[:, 3] - boxes[:, 1])
    halves = height * rng.uniform(0.4, 1.2, (ZONE_COUNT, 2))
    middles = feet(rng.choice(boxes, ZONE_COUNT)) + halves * rng.uniform(-1, 1, halves.shape)
    return [
        Zone(str(n), (at - half, at + half))
        for n, (at, half) in enumerate(zip(middles, halves, strict=True))
    ]


def true_entries(run: Run, zones: Sequence[Zone]) -> dict[tuple[str, int], dict[int, bool]]:
    """By zone and id, each frame of stepping in, and whether that follows a second outside."""
    entries, outside = defaultdict(dict), Counter()
    for zone, (frame, people) in itertools.product(zones, enumerate(run.truth)):
        (left, top), _, (right, bottom), _ = zone.corners
        for who, (x1, _, x2, y2) in people.items():
            inside, key = left <= (x1 + x2) / 2 <= right and top <= y2 <= bottom, (zone.name, who)
            if inside and outside[key]:
                entries[key][frame] = outside[key] >= run.rate
            outside[key] = 0 if inside else outside[key] + 1
    return entries


def steady_events(run: Run, zones: Sequence[Zone], back_s: float) -> Iterator[Event]:
    """Had the same tracks been forecast at a constant velocity."""
    monitor = zone_events.ZoneMonitor(zones, AHEAD_S)
    for frame, people in zip(run.frames, run.ours, strict=True):
        tracks = [Track(who, who) for who in people]
        for track, box in zip(tracks, people.values(), strict=True):
            track.place(frame.time_s, box)
        boxes = np.reshape([run.carried(frame.index, who, back_s) for who in people], (-1, 4, 4))
        forecast = Forecast(boxes, np.zeros((len(boxes), 4, 2)))
        yield from monitor.step(frame, tracks, [()] * len(tracks), forecast)[1]


def warnings(run: Run, entries: Mapping, events: Iterator[Event]) -> dict[str, float]:
    leads_s, false, patience = {}, 0, IN_TIME_S * run.rate
    for event in (event for event in events if event.kind == "warning"):
        key = event.zone, run.matches(event.frame, 0.3).get(event.id)
        if soon := [f for f in entries.get(key, ()) if 0 <= f - event.frame <= patience]:
            leads_s.setdefault((key, soon[0]), (soon[0] - event.frame) / run.rate)
        else:
            false += event.frame + patience < len(run.results)
    due = [(key, frame) for key, own in entries.items() for frame, fresh in own.items() if fresh]
    leads = np.array([leads_s.get(entry, 0) for entry in due])
    return {
        "entries": len(due),
        "false": false,
        "% warned": 100 * np.mean(leads > 0),
        f"% by {EARLY_S} s": 100 * np.mean(leads >= EARLY_S),
        "median lead (s)": np.median(leads[leads > 0]),
    }


def calibration(run: Run, entries: Mapping) -> dict[str, float]:
    """By the chance that was given, the percentage who did enter within the second."""
    outcomes = defaultdict(list)
    for frame, result in enumerate(run.results[: -run.rate]):
        real = run.matches(frame, 0.3)
        for actor in (actor for actor in result.actors if actor.id in real):
            for zone, outlook in actor.zones.items():
                if outlook.chance and not outlook.inside:
                    own = entries.get((zone, real[actor.id]), ())
                    entered = any(0 <= later - frame <= run.rate for later in own)
                    outcomes[min(int(5 * outlook.chance), 4)].append((outlook.chance, entered))
    means = (100 * np.mean(outcomes[fifth], axis=0) for fifth in sorted(outcomes))
    return {f"at {chance:.0f}%": share for chance, share in means}


def crossings(run: Run) -> dict[str, str]:
    """Ours of the true count, forward and then backward."""
    events = (event for result in run.results for event in result.events)
    ours, true = Counter((e.line, e.direction) for e in events if e.kind == "cross"), Counter()
    for line in LINES:
        (start, end), sides = (complex(*end) for end in line.ends), {}
        for who, box in (person for people in run.truth for person in people.items()):
            right = ((complex(*feet(box)) - start) / (end - start)).imag * abs(end - start)
            if abs(right) >= PAST_LINE or who not in sides:
                crossed = sides.get(who, right > 0) != (right > 0)
                true[line.name, "forward" if right > 0 else "backward"] += crossed
                sides[who] = right > 0
    groups = {"all": LINES} | {line.name: [line] for line in LINES}
    return {
        name: " ".join(
            "/".join(str(sum(counts[line.name, way] for line in lines)) for counts in (ours, true))
            for way in ("forward", "backward")
        )
        for name, lines in groups.items()
    }


def on_the_ground(run: Run, table: Floats) -> dict[str, float]:
    """Speeds are compared for those who walk, with the true one of the second around the frame."""
    places = {(int(row[0]), int(row[1])): row[4:6] for row in table}
    half, misses_m, speeds = run.rate // 2, [], defaultdict(list)
    for frame, result in enumerate(run.results):
        real = run.matches(frame)
        for actor in (a for a in result.actors if (frame, real.get(a.id)) in places):
            who = real[actor.id]
            misses_m.append(np.hypot(*places[frame, who] - actor.ground))
            ends = [places.get((frame + step, who)) for step in (-half, half)]
            if actor.speed is not None and all(end is not None for end in ends):
                true = np.hypot(*ends[1] - ends[0]) * run.rate / (2 * half)
                speeds[who] += [(actor.speed, true)] * bool(true > 0.5)
    each = [np.array(own) for own in speeds.values() if own]
    errors = 100 * abs(np.divide(*np.concatenate(each).T) - 1)
    by_person = [100 * abs(np.divide(*own.mean(0)) - 1) for own in each]
    return {
        "mean metres off": np.mean(misses_m),
        "median": np.median(misses_m),
        "90th percentile": np.percentile(misses_m, 90),
        "mean % off in speed": errors.mean(),
        "median %": np.median(errors),
        "worst person's mean speed, %": max(by_person),
    }


def show(title: str, values: Mapping[str, object]) -> None:
    texts = (f"{k} {v:.4g}" if isinstance(v, float) else f"{k} {v}" for k, v in values.items())
    print(f"  {title:30}", ", ".join(texts), flush=True)


def main(name: str) -> None:
    frames, rows = read_scene(name)
    truth = [{} for _ in frames]
    for frame, who, left, top, width, height in rows[rows[:, 7] == 1, :6]:
        truth[int(frame) - 1][int(who)] = np.array([left, top, left + width, top + height]) - 1
    zones = [] if name == WALKING_CAMERA else random_zones(truth)
    run = watch(frames, truth, round(1 / frames[1].time_s), zones=zones)
    print(name)
    show("pixels off after 1 s", forecasts(run))
    if zones:
        entries = true_entries(run, zones)
        show("warnings", warnings(run, entries, (e for r in run.results for e in r.events)))
        for rising_s, back_s in itertools.product((0, zone_events.RISING_S), VELOCITY_S[1:]):
            with patch.object(zone_events, "RISING_S", rising_s):
                scores = warnings(run, entries, steady_events(run, zones, back_s))
            show(f"velocity of {back_s} s, wait {rising_s} s", scores)
        show("% who entered", calibration(run, entries))
    if name == STREET:
        table = np.loadtxt(real_data("mot") / name / "ground.csv", delimiter=",", skiprows=1)
        diagonals = table[:, 2:4] @ [[1, 1, -1, -1], [2, -2, 2, -2]]
        ground = table[diagonals.argmax(0), 2:].reshape(4, 2, 2)  # the four outermost feet
        run = watch(frames, truth, FILMED_RATE, lines=LINES, ground=ground)
        show("crossings", crossings(run))
        show("ground", on_the_ground(run, table))


if __name__ == "__main__":
    for scene in sys.argv[1:] or SCENES:
        main(scene)
