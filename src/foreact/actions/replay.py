"""Replays a video's labelled trajectories as a stream would see them, to get training samples."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from foreact.actions.features import FeatureExtractor, Summary
from foreact.actions.labelling import LabelledTrajectory, Trajectory
from foreact.core.arrays import Bools, Floats, Image, Ints
from foreact.core.boxes import sizes
from foreact.core.frame import Frame
from foreact.tracking.track import Track
from foreact.tracking.tracker import EstimatePoses

SLOW_RATE = 10  # frames a second of the slowed replay
BYSTANDERS_AT_ONCE = 2
SETTLED_EVERY_S = 0.5  # once the window is full, summaries overlap, and fewer are kept

NewParts = Callable[[], tuple[FeatureExtractor, EstimatePoses | None]]  # each replay has its own


class Samples(NamedTuple):
    """N summaries. The first ones of a track teach the head to answer early."""

    summaries: Floats  # (N, D) float16
    widths: Ints  # of the parts of a summary
    actions: Bools  # (N, A)
    frames: Ints  # (N,)
    times_s: Floats  # (N,)
    heights: Floats  # (N,) of the picture's
    as_streamed: Bools  # (N,) from the detector's tracks on unchanged pictures


class _Replay:
    """One augmentation of a video: mirrored or not, and at its own frame rate or a slow one."""

    def __init__(
        self, people: Sequence[LabelledTrajectory], new_parts: NewParts, mirrored: bool, slow: bool
    ) -> None:
        self.people, self.mirrored = people, mirrored
        self._extractor, self._estimate_poses = new_parts()
        self._tracks = [Track(key, key + 1, score=1, acting=1) for key in range(len(people))]
        self._period_s, self._next_s = 0.95 / SLOW_RATE * slow, -math.inf
        self._on_frame: dict[int, dict[int, int]] = defaultdict(dict)  # key: row of its trajectory
        for key in sorted(range(len(people)), key=lambda k: not people[k].actions.any()):
            person = people[key]
            room = np.inf if person.actions.any() else BYSTANDERS_AT_ONCE + 1
            frames = person.trajectory.frames.tolist()
            if person.known.any() and all(len(self._on_frame[frame]) < room for frame in frames):
                for row, frame in enumerate(frames):
                    self._on_frame[frame][key] = row

    def step(self, frame: Frame, mirror: Image) -> list[tuple[int, int, Summary]]:
        """Each new summary, with its person's key and the row of their trajectory."""
        if frame.time_s < self._next_s:
            return []
        self._next_s, rows = frame.time_s + self._period_s, self._on_frame.get(frame.index, {})
        frame = Frame(frame.index, frame.time_s, mirror) if self.mirrored else frame
        tracks = [self._advance(key, row, frame) for key, row in rows.items()]
        if self._estimate_poses:
            newcomers = [track for track in tracks if not len(track.poses)]
            for track, (pose, _) in self._estimate_poses(frame, tracks, newcomers).items():
                track.add_pose(frame.time_s, pose)
        summaries = self._extractor.step(frame, tracks)
        return [(track.key, rows[track.key], summary) for track, summary in summaries.items()]

    def _advance(self, key: int, row: int, frame: Frame) -> Track:
        trajectory, track = self.people[key].trajectory, self._tracks[key]
        boxes = np.array([trajectory.detected[row], trajectory.boxes[row]])
        if self.mirrored:
            boxes[:, ::2] = frame.size[0] - boxes[:, [2, 0]]
        track.see(frame.time_s, boxes[0])
        track.place(frame.time_s, boxes[1])
        return track


def replay(
    frames: Iterable[Frame],
    found: Sequence[LabelledTrajectory],
    true: Sequence[LabelledTrajectory],
    new_parts: NewParts,
    window_s: float,
) -> Samples | None:
    """One video three ways: as it is, mirrored and slowed, and along its true tracks."""
    ways = [(found, False, False), (found, True, True), (true, True, False)]
    replays = [_Replay(people, new_parts, *way) for people, *way in ways]
    samples, widths = [], []
    last_s: dict[tuple[_Replay, int], float] = {}
    for frame in frames:
        mirror = np.asarray(cv2.flip(frame.image, 1), np.uint8)
        for each in replays:
            for key, row, summary in each.step(frame, mirror):
                person = each.people[key]
                settled = summary.motion[0] >= np.log(window_s)
                if settled and frame.time_s - last_s.get((each, key), 0) < SETTLED_EVERY_S:
                    continue
                if person.known[row]:
                    last_s[each, key], widths = frame.time_s, [len(part) for part in summary]
                    height = sizes(person.trajectory.boxes[row])[1] / frame.size[1]
                    vector = np.concatenate(summary).astype(np.float16)
                    facts = frame.index, frame.time_s, height, not each.mirrored
                    samples.append((vector, person.actions[row], *facts))
    if not samples:
        return None
    summaries, *columns = map(np.array, zip(*samples, strict=True))
    return Samples(summaries, np.array(widths), *columns)


def jittered(trajectory: Trajectory, rng: np.random.Generator) -> Trajectory:
    """A true track with the steady error and the tremor of a detected one."""
    noise = rng.normal(0, 0.03, 4) + rng.normal(0, 0.012, trajectory.boxes.shape)
    boxes = trajectory.boxes + noise * np.tile(sizes(trajectory.boxes), 2)
    return trajectory._replace(boxes=boxes, detected=boxes)
