"""The forecaster in a stream."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from foreact.core.arrays import Floats
from foreact.core.frame import Frame
from foreact.core.model_folder import Part
from foreact.tracking.history import Histories, histories_of
from foreact.tracking.track import Track


class Forecast(NamedTuple):
    boxes: Floats  # (N, H, 4)
    spreads: Floats  # (N, H, 2) as in `FutureBox`


class Forecaster:
    def __init__(self, part: Part, device: str | None) -> None:
        self._graph = part.model.graph("forecaster", device, small=True)

    def forecast(self, frame: Frame, tracks: Sequence[Track], ahead_s: Floats) -> Forecast:
        """Each track's boxes at H times after the frame, also if it was last seen before it."""
        if not tracks or not len(ahead_s):
            return Forecast(*(np.zeros((len(tracks), len(ahead_s), n)) for n in (4, 2)))
        unseen_s = np.array([[frame.time_s - track.seen_s] for track in tracks])
        return self.of_histories(histories_of(tracks, frame.size), unseen_s + ahead_s)

    def of_histories(self, histories: Histories, ahead_s: Floats) -> Forecast:
        """`ahead_s` is (N, H), from each history's last box."""
        boxes, spreads = self._graph(*histories, ahead_s.astype(np.float32))
        return Forecast(boxes.astype(float), spreads.astype(float))
