"""TPnet in a stream: it finds the actors, names their actions and links its own tubes."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from foreact.core.arrays import Floats
from foreact.core.boxes import iou_matrix
from foreact.core.detections import ActionScores, Detections
from foreact.core.frame import Frame
from foreact.core.model_folder import Part
from foreact.core.tube import Tube, inside
from foreact.detection.tpnet.config import TpnetConfig
from foreact.detection.tpnet.inference import BEFORE_NMS, Candidates, PairInference, select
from foreact.tracking.track import Track
from foreact.tubes.linked_tubes import LinkedTubes
from foreact.tubes.linker import Linker, Step
from foreact.tubes.track_tubes import Futures

MIN_PERSON_SCORE = 0.1
SAME_PERSON_IOU = 0.3
CLASS_MEMORY = 0.8  # of a track's class scores, from one frame to the next


class Tpnet:
    """The network runs on every Δth frame. Between them, people move on along their micro-tubes."""

    def __init__(self, part: Part, device: str | None, keep_tubes: bool) -> None:
        self.config, self.classes = part.config(TpnetConfig), part.record.classes
        self.pairs, self._timing = PairInference(part, device), self.config.timing
        self.recogniser = _Recogniser(self)
        self.tube_maker = _TubeMaker(self) if keep_tubes else None
        self._frame: Frame | None = None

    def step(self, frame: Frame) -> Detections:
        """Calling it again on the same frame costs nothing."""
        if frame is self._frame:
            return self._detections
        self._frame = frame
        self.pairs.add(frame)
        timing, since = self._timing, frame.index % max(self._timing.gap, 1)
        if not since:
            probs = self.pairs.newest().probs
            self._people = self.select(1 - probs[:1], frame, MIN_PERSON_SCORE, BEFORE_NMS)
            self.class_scores: Floats = probs[1:, self._people.priors].T
        boxes, last = self._people.boxes, timing.frames - 1
        velocity = (boxes[:, last] - boxes[:, 0]) / max(timing.gap, 1)
        now = inside(boxes[:, last] + since * velocity, np.array(frame.size))
        self._detections: Detections = Detections(now, self._people.scores)
        return self._detections

    def select(self, scores: Floats, frame: Frame, min_score: float, most: int) -> Candidates:
        """Of the newest pair, in source pixels."""
        output, size = self.pairs.newest(), np.array(frame.size)
        found = select(scores, output.codes, output.priors, len(output.frames), min_score, most)
        return found._replace(boxes=inside(found.boxes * np.tile(size, 2), size))


class _Recogniser:
    """A track does what the micro-tubes on it have lately done."""

    def __init__(self, tpnet: Tpnet) -> None:
        self._tpnet, self.classes = tpnet, tpnet.classes
        self._remembered: WeakKeyDictionary[Track, Floats] = WeakKeyDictionary()

    def step(self, frame: Frame, tracks: Sequence[Track]) -> ActionScores:
        found = self._tpnet.step(frame)  # the tracks may come from someone else's boxes
        overlaps = iou_matrix(np.array([track.box for track in tracks]).reshape(-1, 4), found.boxes)
        scores = np.zeros((len(tracks), len(self.classes)))
        for own, track, fits in zip(scores, tracks, overlaps, strict=True):
            if fits.max(initial=0) >= SAME_PERSON_IOU:
                own[:] = self._tpnet.class_scores[fits.argmax()]
            own += CLASS_MEMORY * (self._remembered.get(track, own) - own)
            self._remembered[track] = own
        return ActionScores(scores, scores)


class _TubeMaker:
    """The paper's tubes, which owe nothing to the tracker."""

    def __init__(self, tpnet: Tpnet) -> None:
        self._tpnet, self._timing = tpnet, tpnet.config.timing
        self._steps: list[Step] = []
        self._linkers = {trimmed: Linker(trimmed) for trimmed in (False, True)}

    def add(self, frame: Frame, tracks: Sequence[Track], class_scores: Floats) -> None:
        self._frame, gap = frame, self._timing.gap
        self._on_step = not gap or (frame.index > 0 and frame.index % gap == 0)
        if self._on_step:
            self._steps.append(self._step())

    def tubes(self, trimmed: bool, futures: Futures) -> list[Tube]:
        linker, frame = self._linkers[trimmed], self._frame
        for step in self._steps[linker.steps :]:
            linker.add(step)
        if not self._on_step:  # the video so far ends with a pair of its own
            linker = linker.fork()
            linker.add(self._step())
        ahead, cost = futures([]).shape[1], self._tpnet.config.linking.switch_cost
        classes = self._tpnet.classes
        return LinkedTubes(linker, classes, frame.index + 1, ahead, frame.size, cost).tubes()

    def _step(self) -> Step:
        tpnet, timing, output = self._tpnet, self._timing, self._tpnet.pairs.newest()
        limits = tpnet.config.linking
        found = tpnet.select(output.probs[1:], self._frame, limits.min_score, limits.per_class)
        first_future = len(timing.offsets) - timing.futures
        return Step(
            output.frames,
            tuple(output.frames[0] + offset for offset in timing.offsets[first_future:]),
            found.labels,
            found.scores,
            found.boxes[:, : timing.frames],
            found.boxes[:, first_future:],
        )
