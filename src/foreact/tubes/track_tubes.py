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

MIN_TUBE_SCORE = 0.001
RIVALRY = 3  # the power of a track's share of the best claim
WARM_S = 1.4  # until a track is this old, its newest answer has seen all that the others have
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

    def on_frames(self, values: Floats, first: int, stop: int) -> Floats:
        """(T, C) from one row a sighting, with NaN where the track was not seen."""
        rows = np.full((stop - first, values.shape[1]), np.nan)
        rows[np.array(self.frames) - first] = values
        return rows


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
        claims = self._claims() if trimmed else {}
        tubes = []
        for track, history in self._histories.items():
            held = np.broadcast_to(history.boxes[-1], foreseen.shape[1:])
            future = future_of.get(track, held)
            if trimmed:
                tubes += self._spanning(track.key, history, future, claims[track])
            else:
                tubes += self._runs(track.key, history, future)
        return [tube for tube in tubes if tube.score >= MIN_TUBE_SCORE]

    def _claims(self) -> dict[Track, Floats]:
        """(T,) each track's claim to be the actor of a trimmed video, as known on each frame.

        It is their mean `acting` so far, with 0 where unseen. Bystanders share the actor's scene
        and often their class scores, so a claim falls steeply with its distance from the best.
        """
        acting = np.zeros((len(self._histories), len(self._times_s)))
        for row, history in zip(acting, self._histories.values(), strict=True):
            row[history.frames] = history.acting
        means = acting.cumsum(1) / np.arange(1, len(self._times_s) + 1)
        claims = means * (means / means.max(0, initial=1e-9)) ** RIVALRY
        return dict(zip(self._histories, claims, strict=True))

    def _spanning(self, key: int, history: _History, future: Floats, claims: Floats) -> list[Tube]:
        """One tube a class over all frames so far."""
        if claims[-1] < MIN_TUBE_SCORE:
            return []
        frames, answers = len(claims), np.array(history.class_scores)
        times_s = np.array(self._times_s)[history.frames]
        informed = times_s >= min(times_s[0] + WARM_S, times_s[-1])
        totals = answers[informed].mean(0) * claims[-1]
        boxes = filled(np.arange(frames), history.frames, history.boxes)
        scores = history.on_frames(answers, 0, frames) * claims[:, None]
        return [
            Tube(self._classes[c], 0, boxes, float(totals[c]), key, scores[:, c], future)
            for c in np.flatnonzero(totals >= MIN_TUBE_SCORE).tolist()
        ]

    def _runs(self, key: int, history: _History, future: Floats) -> list[Tube]:
        first, stop = history.frames[0], history.frames[-1] + 1
        frames = np.arange(first, stop)
        boxes, answers = (
            filled(frames, history.frames, history.boxes),
            np.array(history.class_scores),
        )
        scores = history.on_frames(answers * np.array(history.acting)[:, None], first, stop)
        period_s = (self._times_s[-1] - self._times_s[0]) / max(len(self._times_s) - 1, 1) or 1.0
        gains = filled(frames, history.frames, answers) - ACTIVE_SCORE
        tubes = []
        for c, start, end in active_runs(gains, SWITCH_COST_S / period_s):
            run = scores[start:end, c]
            ahead = future if first + end == len(self._times_s) else future[:0]
            score = float(np.nansum(run) / (len(run) + BRIEF_S / period_s))
            tubes.append(
                Tube(self._classes[c], first + start, boxes[start:end], score, key, run, ahead)
            )
        return tubes
