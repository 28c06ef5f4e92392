"""The pose network in a stream, with one budget of crops for everyone."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from foreact.core.arrays import Floats
from foreact.core.boxes import areas, intersections, sizes
from foreact.core.frame import Frame
from foreact.core.model_folder import Part
from foreact.pose.config import PoseConfig
from foreact.pose.crops import crop, window_around
from foreact.tracking.track import EVEN_OPINION, Track

UNSURE_EVERY_S = 0.4  # between looks at a box that is not shown
UNSURE_CLAIM = 0.25
UNSURE_FROM = 0.5  # the least confidence that a second opinion could lift to an id
FIRST_WAIT_S = 2.0  # counts for someone who has no joints yet
SHARED = 0.4  # of the smaller of two boxes: they may be of one person


class PoseEstimator:
    def __init__(self, part: Part, device: str | None) -> None:
        self._config, self._graph = part.config(PoseConfig), part.model.graph("pose", device)
        self._crops_left, self._last_s = 0.0, -math.inf

    def __call__(
        self, frame: Frame, tracks: Sequence[Track], urgent: Collection[Track]
    ) -> dict[Track, tuple[Floats, float]]:
        """The joints, and the chance of a person, for the `urgent` and whoever waited longest."""
        rate = self._config.crops_a_second
        earned = rate * min(frame.time_s - self._last_s, 1)
        # Little is saved up, so that no frame is much slower than the rest.
        self._crops_left, self._last_s = min(self._crops_left, 1) + earned, frame.time_s
        claims = {track: self._claim(track, frame.time_s) for track in tracks}
        found = {}
        for track in sorted(tracks, key=lambda track: (track not in urgent, -claims[track])):
            if claims[track] and (self._crops_left >= 1 or track in urgent):
                self._crops_left = max(self._crops_left - 1, -rate / 4)
                window = window_around(track.box)
                pose, person = self._graph(crop(frame.image, window))
                pose[:, :2] = pose[:, :2] * window.step + window.corner
                found[track] = pose, _opinion(track, tracks, pose, float(person[0]))
        return found

    def _claim(self, track: Track, time_s: float) -> float:
        """Grows with the wait, so that nobody starves. 0 where no joints are due."""
        side = float(sizes(track.box).max())
        waited_s = time_s - track.pose_times_s[-1] if len(track.poses) else FIRST_WAIT_S
        if side < self._config.min_side or waited_s < self._config.every_s:
            return 0.0
        if track.id:
            return waited_s * math.sqrt(side)
        due = waited_s >= UNSURE_EVERY_S and track.confidence >= UNSURE_FROM
        return due * UNSURE_CLAIM * track.confidence * waited_s * math.sqrt(side)


def _opinion(track: Track, tracks: Sequence[Track], pose: Floats, person: float) -> float:
    """A box on a part of someone else has their joints, which then say nothing for it."""
    opinion = person * float(np.sort(pose[:, 2])[-4:].mean())
    surer = np.reshape([t.box for t in tracks if t.confidence > track.confidence], (-1, 4))
    shared = intersections(surer, track.box) > SHARED * np.minimum(areas(surer), areas(track.box))
    return min(opinion, EVEN_OPINION) if shared.any() else opinion
