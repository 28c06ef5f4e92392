"""Forecasts that learn from the stream's own past: who walks together, and where people go.

The network reads one track. Here its answer is corrected by a weighted sum of cues. The weights are
fitted online, since a moment later each track shows what the right forecast would have been.
"""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from foreact.core.arrays import Floats
from foreact.core.boxes import centres, sizes, within_spread
from foreact.core.frame import Frame
from foreact.core.ground import Ground
from foreact.motion.forecaster import Forecast, Forecaster
from foreact.tracking.ground import Perspective
from foreact.tracking.history import histories_of, interpolate
from foreact.tracking.track import Track

# Lengths are in sizes of the person's box, and velocities in those a second.
LONGEST_LEAD_S = 3.0
STEADY_S = np.array([0.5, 1.0, 2.0])  # the velocities over these times are cues
LESSON_EVERY_S = 0.2
# Of those three, the forecast itself, the two cues of the usual paths, and the companions.
FIRST_WEIGHTS = np.array([0.05, 0.15, 0.15, 0, 0.15, 0.1, 0])
RIDGE = 0.15  # holds the weights near those
USUAL_ERROR = 0.1  # a larger one counts for less: it may be the tracker's
REMEMBERED_LESSONS = 3000
PATH_SAMPLES = 2048
PATH_REACH, PATH_LIKENESS, PATH_DOUBT = 0.5, 0.25, 2.0  # the last counts samples
GROUP_REACH, GROUP_LIKENESS, GROUP_DEPTH = 1.0, 0.2, 0.2  # the last is in log size
STILL = 0.1
COVERAGE, WIDENING_RATE, WIDEST = 0.8, 0.02, 4.0  # spreads widen until so many forecasts hold


class _Lesson(NamedTuple):
    """What was known of N people when their forecast was made."""

    time_s: float
    keys: list[int]
    places: Floats  # (N, 2) in the first picture's pixels
    velocities: Floats  # (N, 2) up to the lead, as the network has them
    cues: Floats  # (N, 2, K)
    corrections: Floats  # (N, 2)
    said: Forecast


class SceneForecaster:
    def __init__(self, forecaster: Forecaster, ahead_s: Floats, ground: Ground | None) -> None:
        self._forecaster, self._ahead_s, self._ground = forecaster, ahead_s, ground
        self._lead = int(ahead_s.searchsorted(LONGEST_LEAD_S + 1e-6)) - 1  # where it learns
        self._lead_s = float(ahead_s[self._lead])
        self._paths, self._weights = _UsualPaths(), _Weights()
        self._lessons: deque[_Lesson] = deque()
        self._noted_s, self._widening = -math.inf, 1.0

    def step(self, frame: Frame, tracks: Sequence[Track], scale: Floats) -> Forecast:
        """Of the shown `tracks`. `scale` takes their pixels to those of the first picture."""
        while self._lessons and self._lessons[0].time_s + self._lead_s <= frame.time_s + 1e-6:
            self._learn(self._lessons.popleft(), tracks)
        if not tracks:
            return self._forecaster.forecast(frame, tracks, self._ahead_s)
        boxes = np.array([track.box for track in tracks])
        view, sides = Perspective.at(boxes, self._ground, scale), _sides(boxes)
        forecast = self._of_network(frame, tracks, view)

        def velocity_to(later: Floats) -> Floats:
            return (centres(later) - centres(boxes)[:, None]) / sides[:, None] / self._lead_s

        own = velocity_to(forecast.boxes[:, self._lead, None])[:, 0]
        steady = velocity_to(_carried_on(tracks, view, self._lead_s))
        keys, places = [track.key for track in tracks], centres(boxes) * scale
        cues = np.dstack(
            [
                ((steady - own[:, None]) * _agreement(own[:, None], steady)).swapaxes(1, 2),
                own,
                *self._paths.cues(keys, places, sides * scale[1], own),
                _companions(centres(boxes), sides, steady[:, -1], own),
            ]
        )
        corrections = (cues * self._weights.values).sum(2)
        shifts = (corrections * sides)[:, None] * np.minimum(self._ahead_s, self._lead_s)[:, None]
        said = Forecast(forecast.boxes + np.tile(shifts, 2), forecast.spreads * self._widening)
        if frame.time_s - self._noted_s >= LESSON_EVERY_S - 1e-6:
            self._noted_s = frame.time_s
            self._lessons.append(_Lesson(frame.time_s, keys, places, own, cues, corrections, said))
        return said

    def _of_network(self, frame: Frame, tracks: Sequence[Track], view: Perspective) -> Forecast:
        past = histories_of(tracks, frame.size)
        past = past._replace(boxes=view.flattened(past.boxes).astype(np.float32))
        unseen_s = np.array([[frame.time_s - track.seen_s] for track in tracks])
        flat = self._forecaster.of_histories(past, unseen_s + self._ahead_s)
        boxes = view.restored(flat.boxes)
        return Forecast(boxes, flat.spreads * sizes(boxes) / sizes(flat.boxes))

    def _learn(self, lesson: _Lesson, tracks: Sequence[Track]) -> None:
        span_s = np.array([lesson.time_s, lesson.time_s + self._lead_s])
        paths = {t.key: t.path for t in tracks if not t.missed and t.path[0, 0] <= lesson.time_s}
        if not (rows := [row for row, key in enumerate(lesson.keys) if key in paths]):
            return
        keys = [lesson.keys[row] for row in rows]
        ends = np.array([interpolate(paths[key][:, 0], paths[key][:, 1:], span_s) for key in keys])
        real = centres(ends[:, 1] - ends[:, 0]) / _sides(ends[:, 0]) / self._lead_s
        now = np.array([paths[key][-1, 1:] for key in keys])
        boxes, spreads = (part[rows, self._lead] for part in lesson.said)
        held = within_spread(boxes, spreads, now)
        widening = self._widening * math.exp(WIDENING_RATE * (COVERAGE - held).sum())
        self._widening = min(max(widening, 1), WIDEST)
        misses = real - lesson.velocities[rows]
        self._paths.add(keys, lesson.places[rows], lesson.velocities[rows], real)
        self._weights.learn(lesson.cues[rows], misses, misses - lesson.corrections[rows])


class _Weights:
    """Robust ridge regression, for each axis apart: a box's jitter differs across and down."""

    def __init__(self) -> None:
        self.values = np.tile(FIRST_WEIGHTS, (2, 1))
        self._gram = np.zeros((2, len(FIRST_WEIGHTS), len(FIRST_WEIGHTS)))
        self._moments = np.zeros_like(self.values)

    def learn(self, cues: Floats, misses: Floats, errors: Floats) -> None:
        """`misses` are the network's, and `errors` are what the correction left of them."""
        trust = LESSON_EVERY_S * USUAL_ERROR / np.maximum(np.hypot(*errors.T), USUAL_ERROR)
        kept = math.exp(-len(cues) / REMEMBERED_LESSONS)
        self._gram = kept * self._gram + np.einsum("n,nak,nal->akl", trust, cues, cues)
        self._moments = kept * self._moments + np.einsum("n,nak,na->ak", trust, cues, misses)
        gram = self._gram + RIDGE * np.eye(len(FIRST_WEIGHTS))
        self.values = np.linalg.solve(gram, (self._moments + RIDGE * FIRST_WEIGHTS)[..., None])[
            ..., 0
        ]


class _UsualPaths:
    """Where other people really went, from about this place and with about this forecast."""

    def __init__(self) -> None:
        self._keys = np.zeros(0, int)
        self._rows = np.zeros((0, 6), np.float32)  # a place, a forecast velocity and the real one

    def add(self, keys: Sequence[int], places: Floats, forecast: Floats, real: Floats) -> None:
        # Someone who waits for an hour must not push out every path.
        moving = np.maximum(np.hypot(*forecast.T), np.hypot(*real.T)) > STILL
        rows = np.hstack([places, forecast, real], dtype=np.float32)[moving]
        self._keys = np.append(self._keys, np.array(keys)[moving])[-PATH_SAMPLES:]
        self._rows = np.vstack([self._rows, rows])[-PATH_SAMPLES:]

    def cues(
        self, keys: Sequence[int], places: Floats, sides: Floats, own: Floats
    ) -> tuple[Floats, Floats]:
        """How their forecasts missed, and how their real velocities differ from one's `own`."""
        where, forecast, real = np.hsplit(self._rows, 3)
        apart = _squared_distances(places, where) / (PATH_REACH * sides) ** 2
        people, samples = np.nonzero((apart < 9) & (np.array(keys)[:, None] != self._keys))
        unlike = np.square(own[people] - forecast[samples]).sum(1) / PATH_LIKENESS**2
        shares = np.zeros_like(apart)
        shares[people, samples] = np.exp(-(apart[people, samples] + unlike) / 2)
        shares /= shares.sum(1, keepdims=True) + PATH_DOUBT
        return shares @ (real - forecast), shares @ real - shares.sum(1, keepdims=True) * own


def _companions(places: Floats, sides: Floats, steady: Floats, own: Floats) -> Floats:
    """How the forecasts of those who have kept close alongside differ from one's `own`."""
    apart = _squared_distances(places, places) / (GROUP_REACH * sides) ** 2
    apart += _squared_distances(steady, steady) / GROUP_LIKENESS**2
    shares = np.exp(-(apart + (np.log(sides / sides.T) / GROUP_DEPTH) ** 2) / 2)
    return shares @ own / shares.sum(1, keepdims=True) - own


def _carried_on(tracks: Sequence[Track], view: Perspective, lead_s: float) -> Floats:
    """(N, S, 4) the boxes after `lead_s`, at the velocity of each of STEADY_S."""
    known_s = np.array([[track.path[-1, 0] - track.path[0, 0]] for track in tracks])
    lags_s = np.minimum([0, *STEADY_S], known_s)
    past = [
        interpolate(track.path[:, 0], track.path[:, 1:], track.path[-1, 0] - own)
        for track, own in zip(tracks, lags_s, strict=True)
    ]
    flat = centres(view.flattened(np.array(past)))
    shifts = (flat[:, :1] - flat[:, 1:]) * lead_s / np.maximum(lags_s[:, 1:, None], STEADY_S[0] / 2)
    return view.restored(np.array(past)[:, :1] + np.tile(shifts, 2))


def _agreement(own: Floats, steady: Floats) -> Floats:
    """0 to 1. The network tells a stop or a gesture from a walk, which a velocity cannot."""
    along = (own * steady).sum(-1) / (np.square(steady).sum(-1) + 1e-3)
    return (1.5 * along).clip(0, 1)[..., None]


def _squared_distances(a: Floats, b: Floats) -> Floats:
    return np.square(a[:, :1] - b[:, 0]) + np.square(a[:, 1:] - b[:, 1])


def _sides(boxes: Floats) -> Floats:
    return np.maximum(sizes(boxes).max(1, keepdims=True), 1)
