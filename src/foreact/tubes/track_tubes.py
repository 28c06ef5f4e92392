"""Action tubes from tracks: a tube is a run of one class along one person's track."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from foreact.core.arrays import Floats
from foreact.core.frame import Frame
from foreact.core.tube import Tube
from foreact.tracking.track import Track

MIN_CLASS_SCORE = 0.002
ACTIVE_SCORE = 0.2  # in an untrimmed video, a class runs while its score is above this

Futures = Callable[[Sequence[Track]], Floats]  # (N, F, 4) boxes on the frames to come


@dataclass
class _History:
    frames: list[int] = field(default_factory=list)
    boxes: list[Floats] = field(default_factory=list)
    acting: list[float] = field(default_factory=list)
    class_scores: list[Floats] = field(default_factory=list)


class TrackTubes:
    """Holds every track's whole history, so its memory grows with the video."""

    def __init__(self, classes: Sequence[str]) -> None:
        self._classes = classes
        self._histories: dict[Track, _History] = defaultdict(_History)
        self._frames = 0

    def add(self, frame: Frame, tracks: Sequence[Track], class_scores: Floats) -> None:
        self._frames = frame.index + 1
        for track, scores in zip(tracks, class_scores, strict=True):
            history = self._histories[track]
            history.frames.append(frame.index)
            history.boxes.append(track.box)
            history.acting.append(track.acting)
            history.class_scores.append(scores)

    def tubes(self, trimmed: bool, futures: Futures) -> list[Tube]:
        tracks = list(self._histories)
        tubes = []
        for track, future in zip(tracks, futures(tracks), strict=True):
            make = self._spanning if trimmed else self._runs
            tubes += make(track.key, self._histories[track], future)
        return tubes

    def _spanning(self, key: int, history: _History, future: Floats) -> list[Tube]:
        """One tube a class over all frames so far. Frames without the track count as score 0."""
        boxes = _on_every_frame(np.arange(self._frames), history.frames, history.boxes)
        scores = np.zeros((self._frames, len(self._classes)))
        scores[history.frames] = np.array(history.class_scores) * np.array(history.acting)[:, None]
        # The newest answer has seen the most.
        totals = history.class_scores[-1] * sum(history.acting) / self._frames
        return [
            Tube(self._classes[c], 0, boxes, float(totals[c]), key, scores[:, c], future)
            for c in np.flatnonzero(totals >= MIN_CLASS_SCORE)
        ]

    def _runs(self, key: int, history: _History, future: Floats) -> list[Tube]:
        frames = np.arange(history.frames[0], history.frames[-1] + 1)
        boxes = _on_every_frame(frames, history.frames, history.boxes)
        class_scores = _on_every_frame(frames, history.frames, history.class_scores)
        scores = class_scores * np.interp(frames, history.frames, history.acting)[:, None]
        edges = np.diff(class_scores.T >= ACTIVE_SCORE, prepend=False, append=False)
        classes, places = edges.nonzero()
        tubes = []
        for c, first, stop in zip(classes[::2], places[::2], places[1::2], strict=True):
            run = scores[first:stop, c]
            ahead = future if frames[0] + stop == self._frames else future[:0]
            start = int(frames[first])
            tubes.append(
                Tube(self._classes[c], start, boxes[first:stop], float(run.mean()), key, run, ahead)
            )
        return tubes


def _on_every_frame(frames: Floats, known: Sequence[int], values: Sequence[Floats]) -> Floats:
    """Fills gaps linearly, and holds the first and last values outwards."""
    return np.column_stack([np.interp(frames, known, column) for column in np.array(values).T])
