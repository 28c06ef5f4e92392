"""Gives the labels of a video to the tracks that a detector found in it, and to the true ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foreact.core.arrays import Bools, Floats, Ints
from foreact.core.boxes import areas, iou_matrix
from foreact.data.boxes import NO_TRACK, VideoBoxes

SAME_IOU, OTHER_IOU = 0.4, 0.15  # a box between these is neither the labelled person nor another
LABEL_REACH_S = 0.55  # a label holds this far from its frame, so that one a second is enough
MAX_FILLED_GAP_S = 1.5


class Trajectory(NamedTuple):
    """One person's boxes."""

    frames: Ints  # (T,) rising
    boxes: Floats  # (T, 4) filtered
    detected: Floats  # (T, 4) as last seen
    acting: Floats  # (T,) the detector's belief that this is the one who acts


class LabelledTrajectory(NamedTuple):
    trajectory: Trajectory
    actions: Bools  # (T, A); none of them for a bystander
    known: Bools  # (T,)


class Bout(NamedTuple):
    """An action that is labelled in time but has no box."""

    start_s: float
    end_s: float
    action: str


@dataclass(frozen=True)
class Labels:
    """One video's labels, for the classes being trained."""

    boxes: VideoBoxes
    bouts: Sequence[Bout]
    labelled: Bools  # for each frame
    times_s: Floats  # likewise
    classes: Sequence[str]

    def assign(self, paths: Sequence[Trajectory]) -> list[LabelledTrajectory]:
        return self._by_bouts(paths) if self.bouts else [self._by_boxes(path) for path in paths]

    def true_trajectories(self) -> list[Trajectory]:
        """The labelled tracks, with the short gaps between sparse labels filled."""
        rows, paths = self.boxes, []
        for track in np.unique(rows.tracks[rows.tracks != NO_TRACK]):
            own = np.flatnonzero((rows.tracks == track) & ~rows.ignore)
            frames, first = np.unique(rows.frames[own], return_index=True)
            gaps = np.flatnonzero(np.diff(self.times_s[frames]) > MAX_FILLED_GAP_S) + 1
            for run, boxes in zip(
                np.split(frames, gaps), np.split(rows.boxes[own[first]], gaps), strict=True
            ):
                if len(run) > 1:
                    every = np.arange(run[0], run[-1] + 1)
                    filled = np.column_stack([np.interp(every, run, side) for side in boxes.T])
                    paths.append(Trajectory(every, filled, filled, np.ones(len(every))))
        return paths

    def _by_boxes(self, path: Trajectory) -> LabelledTrajectory:
        rows = self.boxes
        is_class = np.array(rows.names, object)[:, None] == np.array(self.classes, object)
        actions = np.zeros((len(path.frames), len(self.classes)), bool)
        known = np.zeros(len(path.frames), bool)
        judged = np.flatnonzero(self.labelled[path.frames])
        for index in judged:
            here = rows.rows_on(int(path.frames[index]))
            overlaps = iou_matrix(path.boxes[index, None], rows.boxes[here])[0]
            best = overlaps.max(initial=0)
            same = overlaps >= max(best - 1e-6, SAME_IOU)  # several rows for several actions
            actions[index] = is_class[rows.labels[here][same]].any(0)
            known[index] = best < OTHER_IOU or (same & ~rows.ignore[here]).any()
        if not len(judged):
            return LabelledTrajectory(path, actions, known)
        times_s = self.times_s[path.frames]
        nearest = judged[
            np.interp(times_s, times_s[judged], range(len(judged))).round().astype(int)
        ]
        # Only a lone frame's label reaches. A labelled stretch ends where its labeller ended it.
        padded, frames = np.pad(self.labelled, 1), path.frames[nearest]
        is_lone = ~padded[frames] & ~padded[frames + 2]
        near = abs(times_s[nearest] - times_s) <= LABEL_REACH_S * is_lone
        return LabelledTrajectory(path, actions[nearest], known[nearest] & near)

    def _by_bouts(self, paths: Sequence[Trajectory]) -> list[LabelledTrajectory]:
        """Each bout goes to the most prominent track during it. The others stay unknown."""
        actions = [np.zeros((len(path.frames), len(self.classes)), bool) for path in paths]
        busy = np.zeros(len(self.times_s), bool)
        for bout in self.bouts if paths else ():
            during = (self.times_s >= bout.start_s) & (self.times_s < bout.end_s)
            busy |= during
            prominence = [
                during[path.frames] @ (path.acting * areas(path.boxes) ** 0.25) for path in paths
            ]
            main = int(np.argmax(prominence))
            actions[main][during[paths[main].frames], self.classes.index(bout.action)] = True
        return [
            LabelledTrajectory(
                path, own, (own.any(1) | ~busy[path.frames]) & self.labelled[path.frames]
            )
            for path, own in zip(paths, actions, strict=True)
        ]
