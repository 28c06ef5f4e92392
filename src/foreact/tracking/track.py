"""The one record of a person. The tracker writes it, and every part reads it."""

from dataclasses import dataclass, field

import numpy as np

from foreact.core.arrays import Floats
from foreact.core.boxes import centres
from foreact.core.results import Box
from foreact.core.skeleton import JOINTS
from foreact.tracking.box_filter import BoxFilter
from foreact.tracking.camera import Change, Upset

HISTORY_S = 10.0
SLIVER, SLIVER_S = 0.3, 3.0  # a width, in the greatest height of so many seconds
EVEN_OPINION = 0.6  # speaks neither for a detection nor against it


@dataclass(eq=False)
class Track:
    key: int  # unique within a stream, from the first sighting
    id: int | None = None  # set while the track is sure enough to show, always to `number`
    score: float = 0.0  # the newest detection's
    acting: float = 0.0  # likewise: that this is someone whose action would be labelled
    box: Floats = field(default_factory=lambda: np.zeros(4))  # the best estimate on this frame

    # The last HISTORY_S. Each row of the first two is a time and a box. They move with the
    # camera's jolts, so that those are not taken for the person's own motion.
    sightings: Floats = field(default_factory=lambda: np.zeros((0, 5)))  # as detected
    path: Floats = field(default_factory=lambda: np.zeros((0, 5)))  # as estimated, hidden or not
    pose_times_s: Floats = field(default_factory=lambda: np.zeros(0))
    poses: Floats = field(default_factory=lambda: np.zeros((0, len(JOINTS), 3)))

    # What the tracker knows them by.
    number: int | None = None
    first_s: float = 0.0
    detections: int = 0  # so far
    confidence: float = 0.0  # the running mean of their strength
    opinion: float | None = None  # likewise of the pose network's chance that this is a person
    moved: bool = False  # from where they were first seen, as furniture does not
    missed: bool = False  # on the newest frame
    upset: Upset | None = None  # of the picture, since they were last detected
    constancy: float = 0.0  # the running likeness of their detections to their appearance
    appearance: Floats = field(default_factory=lambda: np.zeros(0))
    filter: BoxFilter = field(init=False)

    @property
    def times_s(self) -> Floats:
        return self.sightings[:, 0]

    @property
    def boxes(self) -> Floats:
        return self.sightings[:, 1:]

    @property
    def seen_s(self) -> float:
        return float(self.sightings[-1, 0])

    @property
    def age_s(self) -> float:
        """From the first sighting to the last."""
        return self.seen_s - self.first_s

    @property
    def is_sliver(self) -> bool:
        """Too narrow for someone who goes down, though the top of their box may drop."""
        recent = self.path[self.path[:, 0].searchsorted(self.seen_s - SLIVER_S) :]
        return bool(self.box[2] - self.box[0] < SLIVER * (recent[:, 4] - recent[:, 2]).max())

    @property
    def pose(self) -> Floats | None:
        """(17, 3) the newest joints, carried along with the box."""
        if not len(self.poses):
            return None
        then = self.path[self.path[:, 0].searchsorted(self.pose_times_s[-1]), 1:]
        return self.poses[-1] + [*centres(self.box - then), 0]

    def see(self, time_s: float, box: Floats) -> None:
        self.sightings = _extended(self.sightings, time_s, box)

    def place(self, time_s: float, box: Floats) -> None:
        self.box, self.path = box, _extended(self.path, time_s, box)
        if len(self.poses) and (old := self.pose_times_s.searchsorted(time_s - HISTORY_S)):
            self.pose_times_s, self.poses = self.pose_times_s[old:], self.poses[old:]

    def add_pose(self, time_s: float, pose: Floats) -> None:
        self.pose_times_s = np.append(self.pose_times_s, time_s)
        self.poses = np.concatenate([self.poses, pose[None]])

    def rescale(self, across: float, down: float) -> None:
        self.filter.rescale(across, down)
        factors = np.array([1, across, down, across, down])
        self.sightings, self.path = self.sightings * factors, self.path * factors
        self.box, self.poses = self.box * factors[1:], self.poses * [across, down, 1]

    def follow_camera(self, change: Change) -> None:
        self.upset = "cut" if self.upset == "cut" else change.upset or self.upset
        if change.motion:
            self.filter.warp(change.motion)
            self.box = change.motion.boxes(self.box)
        if change.jolt:
            for rows in (self.sightings, self.path):
                rows[:, 1:] = change.jolt.boxes(rows[:, 1:])
            self.poses[..., :2] = change.jolt.points(self.poses)

    def start_at(self, time_s: float, box: Box) -> None:
        """With no past."""
        self.box, self.filter = np.array(box), BoxFilter(box)
        self.sightings, self.path = np.array([[time_s, *box]]), np.array([[time_s, *box]])
        self.pose_times_s, self.poses = self.pose_times_s[:0], self.poses[:0]


def _extended(rows: Floats, time_s: float, box: Floats) -> Floats:
    first = rows[:, 0].searchsorted(time_s - HISTORY_S)
    return np.concatenate([rows[first:], [[time_s, *box.tolist()]]])
