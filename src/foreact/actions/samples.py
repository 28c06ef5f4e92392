"""The recogniser's training samples: summaries of labelled tracks, as a stream would make them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from foreact.actions.config import RecogniserConfig
from foreact.actions.labelling import Path, Taught
from foreact.actions.watcher import Encode, Sighting, Summary, Watcher
from foreact.core.arrays import Bools, Floats, Image, Ints
from foreact.core.boxes import sizes
from foreact.core.frame import Frame

SLOW_RATE = 10  # frames a second of the slowed view
BYSTANDERS_AT_ONCE = 2
SETTLED_EVERY_S = 0.5  # once the window is full, summaries overlap, and fewer are kept


class Samples(NamedTuple):
    """N summaries. The first ones of a track teach the head to answer early."""

    summaries: Floats  # (N, D) float16
    widths: Ints  # of the parts of a summary
    actions: Bools  # (N, A)
    frames: Ints  # (N,)
    times_s: Floats  # (N,)
    heights: Floats  # (N,) of the picture's
    as_streamed: Bools  # (N,) from the detector's tracks on unchanged pictures


class _View:
    """One way of watching a video: mirrored or not, and at its own frame rate or a slow one."""

    def __init__(
        self, tracks: Sequence[Taught], watcher: Watcher, mirrored: bool, slow: bool
    ) -> None:
        self.tracks, self.mirrored, self._watcher = tracks, mirrored, watcher
        self._period_s, self._next_s = 0.95 / SLOW_RATE * slow, 0.0
        self._on_frame: dict[int, dict[int, int]] = defaultdict(dict)  # key: place in its track
        for key in sorted(range(len(tracks)), key=lambda k: not tracks[k].actions.any()):
            track = tracks[key]
            room = np.inf if track.actions.any() else BYSTANDERS_AT_ONCE + 1
            frames = track.path.frames.tolist()
            if track.known.any() and all(len(self._on_frame[frame]) < room for frame in frames):
                for place, frame in enumerate(frames):
                    self._on_frame[frame][key] = place

    def step(self, frame: Frame, mirror: Image) -> list[tuple[int, int, Summary]]:
        if frame.time_s < self._next_s:
            return []
        self._next_s, places = frame.time_s + self._period_s, self._on_frame.get(frame.index, {})
        sightings = []
        for key, place in places.items():
            x1, y1, x2, y2 = box = self.tracks[key].path.boxes[place]
            if self.mirrored:
                box = np.array([frame.size[0] - x2, y1, frame.size[0] - x1, y2])
            sightings.append(Sighting(key, box, 1.0))
        shown = Frame(frame.index, frame.time_s, mirror) if self.mirrored else frame
        return [(key, places[key], s) for key, s in self._watcher.step(shown, sightings).items()]


def collect(
    frames: Iterable[Frame],
    found: Sequence[Taught],
    true: Sequence[Taught],
    config: RecogniserConfig,
    encode: Encode,
) -> Samples | None:
    """Watch one video three ways: as it is, mirrored and slowed, and along its true tracks."""
    ways = [(found, False, False), (found, True, True), (true, True, False)]
    views = [_View(tracks, Watcher(config, encode, None), *way) for tracks, *way in ways]
    rows, widths = [], []
    last_s: dict[tuple[_View, int], float] = {}
    for frame in frames:
        mirror = np.asarray(cv2.flip(frame.image, 1), np.uint8)
        for view in views:
            for key, place, summary in view.step(frame, mirror):
                track = view.tracks[key]
                settled = summary.motion[0] >= np.log(config.window_s)
                if settled and frame.time_s - last_s.get((view, key), 0) < SETTLED_EVERY_S:
                    continue
                if track.known[place]:
                    last_s[view, key], widths = frame.time_s, [len(part) for part in summary]
                    height = sizes(track.path.boxes[place])[1] / frame.size[1]
                    vector = np.concatenate(summary).astype(np.float16)
                    rows.append(
                        (
                            vector,
                            track.actions[place],
                            frame.index,
                            frame.time_s,
                            height,
                            not view.mirrored,
                        )
                    )
    if not rows:
        return None
    summaries, *facts = map(np.array, zip(*rows, strict=True))
    return Samples(summaries, np.array(widths), *facts)


def jittered(path: Path, rng: np.random.Generator) -> Path:
    """A true track with the steady error and the tremor of a detected one."""
    noise = rng.normal(0, 0.03, 4) + rng.normal(0, 0.012, path.boxes.shape)
    return path._replace(boxes=path.boxes + noise * np.tile(sizes(path.boxes), 2))
