"""One person over time."""

from collections import deque
from dataclasses import dataclass, field

from foreact.core.arrays import Floats

HISTORY_S = 2.0


@dataclass(eq=False)
class Track:
    key: int  # unique within a stream, from the first sighting
    id: int | None = None  # given once the track is sure enough to show
    score: float = 0.0  # the newest detection's
    acting: float = 0.0  # likewise: that this is someone whose action would be labelled
    detection: int | None = None  # its row in this frame's detections; None while it is hidden
    times_s: deque[float] = field(default_factory=deque)  # the last HISTORY_S of sightings
    boxes: deque[Floats] = field(default_factory=deque)
    others: Floats | None = None  # (K, 4) the detector's past and future boxes at the last one
    others_s: Floats | None = None  # (K,)

    @property
    def box(self) -> Floats:
        return self.boxes[-1]

    @property
    def seen_s(self) -> float:
        return self.times_s[-1]

    def see(self, time_s: float, box: Floats) -> None:
        self.times_s.append(time_s)
        self.boxes.append(box)
        while self.times_s[0] < time_s - HISTORY_S:
            self.times_s.popleft()
            self.boxes.popleft()
