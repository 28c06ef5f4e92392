"""One person over time."""

from dataclasses import dataclass, field

import numpy as np

from foreact.core.arrays import Floats

HISTORY_S = 2.0


@dataclass(eq=False)
class Track:
    key: int  # unique within a stream, from the first sighting
    id: int | None = None  # set while the track is sure enough to show, always to the same number
    score: float = 0.0  # the newest detection's
    acting: float = 0.0  # likewise: that this is someone whose action would be labelled
    box: Floats = field(default_factory=lambda: np.zeros(4))  # the best estimate on this frame
    # (T, 5) the time and the detected box of the last HISTORY_S of sightings
    sightings: Floats = field(default_factory=lambda: np.zeros((0, 5)))

    @property
    def times_s(self) -> Floats:
        return self.sightings[:, 0]

    @property
    def boxes(self) -> Floats:
        return self.sightings[:, 1:]

    @property
    def seen_s(self) -> float:
        return float(self.sightings[-1, 0])

    def see(self, time_s: float, box: Floats) -> None:
        first = self.times_s.searchsorted(time_s - HISTORY_S)
        self.sightings = np.concatenate([self.sightings[first:], [[time_s, *box.tolist()]]])
        self.box = box
