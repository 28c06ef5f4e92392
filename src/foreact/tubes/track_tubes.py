"""Action tubes from tracks: a tube is a run of one class along one person's track."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from foreact.core.arrays import Floats
from foreact.core.frame import Frame
from foreact.core.tube import Tube
from foreact.tracking.track import Track
from foreact.tubes.runs import active_runs, filled

MIN_TUBE_SCORE = 0.002
ACTIVE_SCORE = 0.2  # in an untrimmed video, a class runs where its score is mostly above this
SWITCH_COST_S = 0.02  # score times seconds: a weaker dip or rise is flicker
BRIEF_S = 0.5  # a run this short gets half of its score

Futures = Callable[[Sequence[Track]], Floats]  # (N, F, 4) boxes on the frames to come; N may be 0


@dataclass
class _History:
    frames: list[int] = field(default_factory=list)
    boxes: list[Floats] = field(default_factory=list)
    acting: list[float] = field(default_factory=list)
    class_scores: list[Floats] = field(default_factory=list)

    def frame_scores(self, first: int, stop: int) -> Floats:
        """(T, C) with NaN where the track was not seen."""
        scores = np.full((stop - first, len(self.class_scores[0])), np.nan)
        seen = np.array(self.class_scores) * np.array(self.acting)[:, None]
        scores[np.array(self.frames) - first] = seen
        return scores


class TrackTubes:
    """Holds every track's whole history, so its memory grows with the video."""

    def __init__(self, classes: Sequence[str]) -> None:
        self._classes = classes
        self._histories: dict[Track, _History] = defaultdict(_History)
        self._newest: Sequence[Track] = ()
        self._times_s: list[float] = []

    def add(self, frame: Frame, tracks: Sequence[Track], class_scores: Floats) -> None:
        self._newest = tracks
        self._times_s.append(frame.time_s)
        for track, scores in zip(tracks, class_scores, strict=True):
            history = self._histories[track]
            history.frames.append(frame.index)
            history.boxes.append(track.box.copy())
            history.acting.append(track.acting)
            history.class_scores.append(scores.copy())

    def tubes(self, trimmed: bool, futures: Futures) -> list[Tube]:
        foreseen = futures(self._newest)
        future_of = dict(zip(self._newest, foreseen, strict=True))
        tubes = []
        for track, history in self._histories.items():
            held = np.broadcast_to(history.boxes[-1], foreseen.shape[1:])
            make = self._spanning if trimmed else self._runs
            tubes += make(track.key, history, future_of.get(track, held))
        return [tube for tube in tubes if tube.score >= MIN_TUBE_SCORE]

    def _spanning(self, key: int, history: _History, future: Floats) -> list[Tube]:
        """One tube a class over all frames so far. Frames without the track count as score 0."""
        frames = len(self._times_s)
        # The newest answer has seen the most.
        totals = history.class_scores[-1] * sum(history.acting) / frames
        if not len(likely := np.flatnonzero(totals >= MIN_TUBE_SCORE)):
            return []
        boxes = filled(np.arange(frames), history.frames, history.boxes)
        scores = history.frame_scores(0, frames)
        return [
            Tube(self._classes[c], 0, boxes, float(totals[c]), key, scores[:, c], future)
            for c in likely
        ]

    def _runs(self, key: int, history: _History, future: Floats) -> list[Tube]:
        first, stop = history.frames[0], history.frames[-1] + 1
        frames = np.arange(first, stop)
        boxes, scores = (
            filled(frames, history.frames, history.boxes),
            history.frame_scores(first, stop),
        )
        period_s = (self._times_s[-1] - self._times_s[0]) / max(len(self._times_s) - 1, 1) or 1.0
        gains = filled(frames, history.frames, history.class_scores) - ACTIVE_SCORE
        tubes = []
        for c, start, end in active_runs(gains, SWITCH_COST_S / period_s):
            run = scores[start:end, c]
            ahead = future if first + end == len(self._times_s) else future[:0]
            score = float(np.nansum(run) / (len(run) + BRIEF_S / period_s))
            tubes.append(
                Tube(self._classes[c], first + start, boxes[start:end], score, key, run, ahead)
            )
        return tubes
