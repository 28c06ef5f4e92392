"""From frames to rows of features, the same way in `extract` and in a stream."""

import math

import cv2
import numpy as np

from foreact.core.arrays import Floats, Image
from foreact.core.frame import Frame
from foreact.core.graph import Graph
from foreact.data.features import FLOW_CHANNELS, TIME_TOLERANCE_S, FeatureInfo
from foreact.video.flow import Flow
from foreact.video.pictures import resize

FLOW_SIDE = 112  # of the pictures that the flow is found in
HALF_MAX = float(np.finfo(np.float16).max)


class FrameEncoder:
    """Row i encodes the picture that was on screen i / rate seconds after the first frame.

    Taking the first frame after that moment instead would let a row see past its own time.
    """

    def __init__(self, graph: Graph, info: FeatureInfo) -> None:
        assert info.side is not None
        self._graph, self._rate, self._side = graph, info.rate, info.side
        self._grid, self._flow = info.grid, Flow(finest_scale=0)
        self._grey: Image | None = None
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
                rows.append((self._encode(image, count - self._made), count - self._made))
                self._made = count
        if self._shown is None or self._shown.shape != frame.image.shape:
            self._shown = np.empty_like(frame.image)
        self._shown[:] = frame.image  # the caller may reuse its array
        return rows

    def _encode(self, image: Image, repeats: int) -> Floats:
        # Squeezed, not cropped: a step can happen at the picture's edge.
        picture = resize(image, self._side, self._side)
        outputs: list[Floats] = self._graph(picture)
        if self._grid is None:
            return outputs[0]
        motion = self._motion(picture, self._grid.cells) / repeats
        grid = np.concatenate([outputs[1], motion], axis=2)
        row = np.concatenate([outputs[0], grid.ravel()])
        return row.clip(-HALF_MAX, HALF_MAX).astype(np.float16)

    def _motion(self, picture: Image, cells: int) -> Floats:
        """(cells, cells, FLOW_CHANNELS) flow since the last picture, in pixels of `FLOW_SIDE`."""
        grey = np.asarray(cv2.cvtColor(resize(picture, FLOW_SIDE, FLOW_SIDE), cv2.COLOR_RGB2GRAY))
        earlier, self._grey = grey if self._grey is None else self._grey, grey
        flow = self._flow.between(earlier, grey)
        quarters = cv2.resize(flow, (2 * cells, 2 * cells), interpolation=cv2.INTER_AREA)
        by_cell = quarters.reshape(cells, 2, cells, 2, 2).swapaxes(1, 2)
        return np.asarray(by_cell.reshape(cells, cells, FLOW_CHANNELS), np.float32)
