"""Joins each frame's detections to the tracks so far, blind to the action."""

import itertools

import numpy as np

from foreact.core.boxes import iou_matrix
from foreact.core.detections import Detections
from foreact.core.frame import Frame
from foreact.tracking.track import Track

KEEP_LOST_S = 1.0
MIN_IOU = 0.25
START_SHARE = 0.5  # of the detector's sure score: weaker boxes only continue tracks


class Tracker:
    def __init__(self) -> None:
        self._tracks: list[Track] = []
        self._keys, self._ids = itertools.count(), itertools.count(1)

    def step(self, frame: Frame, detections: Detections) -> list[Track]:
        """The tracks seen on this frame, oldest first. Those with an id are sure enough to show."""
        self._tracks = [t for t in self._tracks if frame.time_s - t.seen_s <= KEEP_LOST_S]
        earlier = detections.boxes if detections.earlier is None else detections.earlier
        overlaps = iou_matrix(np.array([t.box for t in self._tracks]).reshape(-1, 4), earlier)
        worth = overlaps * (overlaps >= MIN_IOU) * detections.scores
        worth *= np.array([1.0 if t.id else 0.5 for t in self._tracks])[:, None]
        owners: dict[int, Track] = {}
        while worth.size and worth.max() > 0:
            row, column = np.unravel_index(worth.argmax(), worth.shape)
            owners[int(column)] = self._tracks[row]
            worth[row] = worth[:, column] = 0
        for index in np.flatnonzero(detections.scores >= START_SHARE * detections.sure).tolist():
            if index not in owners:
                owners[index] = Track(next(self._keys))
                self._tracks.append(owners[index])
        for index, track in owners.items():
            track.see(frame.time_s, detections.boxes[index])
            track.detection = index
            track.score = track.acting = float(detections.scores[index])
            if detections.acting is not None:
                track.acting = float(detections.acting[index])
            if detections.others is not None:
                track.others, track.others_s = detections.others[index], detections.others_s
            if track.id is None and track.score >= detections.sure:
                track.id = next(self._ids)
        return sorted(owners.values(), key=lambda track: track.key)
