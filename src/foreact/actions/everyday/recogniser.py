"""The everyday recogniser in a stream."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from foreact.actions.everyday.config import STEP_S, STEPS
from foreact.actions.everyday.window import window_at
from foreact.core.arrays import Floats
from foreact.core.detections import ActionScores
from foreact.core.frame import Frame
from foreact.core.graph import Graph
from foreact.core.model_folder import Part
from foreact.tracking.track import Track

SMOOTHING_S = 0.15  # of the chances, against flicker
DOUBTED_FROM = 0.1  # the chance of a fall from which its box is checked
_MOMENTS_S = STEP_S * np.arange(1 - STEPS, 1)


class Reading(NamedTuple):
    """What the network says of N tracks. Its last class is "something else"."""

    now: Floats  # (N, A + 1)
    ahead: Floats  # (N, A + 1)
    fallen: Floats  # (N,)
    state: Floats  # (N, width)


def read_tracks(graph: Graph, frame: Frame, tracks: Sequence[Track]) -> Reading:
    windows = [window_at(track, frame.time_s + _MOMENTS_S) for track in tracks]
    picture = np.tile(np.array([0, 0, *frame.size], np.float32), (len(tracks), 1))
    return Reading(*graph(*map(np.stack, zip(*windows, strict=True)), picture))


class EverydayRecogniser:
    def __init__(self, part: Part, device: str | None) -> None:
        self.classes = part.record.classes
        self._graph = part.model.graph("everyday", device, small=True)
        self._of_falling = np.r_[np.tile(np.isin(self.classes, ("fall", "lie")), 2), True]
        self._answers: dict[Track, Floats] = {}  # now, ahead and fallen, end to end
        self._answered_s = -math.inf

    def step(self, frame: Frame, tracks: Sequence[Track]) -> ActionScores:
        """Everyone shown is read once a step, and newcomers at once."""
        count, waited_s = len(self.classes), frame.time_s - self._answered_s
        due = waited_s >= 0.9 * STEP_S
        answers = {track: self._answers[track] for track in tracks if track in self._answers}
        if read := [track for track in tracks if track.id and (due or track not in answers)]:
            now, ahead, fallen, _ = read_tracks(self._graph, frame, read)
            kept = math.exp(-waited_s / SMOOTHING_S)
            rows = np.column_stack([now[:, :count], ahead[:, :count], fallen])
            for track, row in zip(read, rows, strict=True):
                if row[self._of_falling].max() > DOUBTED_FROM and track.is_sliver:
                    row[self._of_falling] = 0
                answers[track] = row + kept * (answers.get(track, row) - row)
        self._answers, self._answered_s = answers, frame.time_s if due else self._answered_s
        table = np.zeros((len(tracks), 2 * count + 1))
        for row, track in zip(table, tracks, strict=True):
            row[:] = answers.get(track, 0)
        return ActionScores(table[:, :count], table[:, :count], table[:, count:-1], table[:, -1])
