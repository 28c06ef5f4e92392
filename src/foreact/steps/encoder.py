"""From frames to rows of features, the same way in `extract` and in a stream."""

import math

import numpy as np

from foreact.core.arrays import Floats, Image
from foreact.core.frame import Frame
from foreact.core.graph import Graph
from foreact.data.features import TIME_TOLERANCE_S, FeatureInfo
from foreact.video.pictures import resize


class FrameEncoder:
    """Row i encodes the picture that was on screen i / rate seconds after the first frame.

    Taking the first frame after that moment instead would let a row see past its own time.
    """

    def __init__(self, graph: Graph, info: FeatureInfo) -> None:
        assert info.side is not None
        self._graph, self._rate, self._side = graph, info.rate, info.side
        self._start_s: float | None = None
        self._shown: Image | None = None
        self._made = 0

    def step(self, frame: Frame) -> list[tuple[Floats, int]]:
        """The rows that this frame completes, each with how many times it is repeated."""
        if self._start_s is None:
            self._start_s = frame.time_s
        time_s = frame.time_s - self._start_s
        before = math.ceil((time_s - TIME_TOLERANCE_S) * self._rate)
        by_now = math.floor((time_s + TIME_TOLERANCE_S) * self._rate) + 1
        rows = []
        for image, count in ((self._shown, before), (frame.image, by_now)):
            if image is not None and count > self._made:
                # Squeezed, not cropped: a step can happen at the picture's edge.
                row = self._graph(resize(image, self._side, self._side))[0]
                rows.append((row, count - self._made))
                self._made = count
        if self._shown is None or self._shown.shape != frame.image.shape:
            self._shown = np.empty_like(frame.image)
        self._shown[:] = frame.image  # the caller may reuse its array
        return rows
