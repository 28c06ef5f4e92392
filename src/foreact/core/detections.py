"""What a detector says about one frame."""

from dataclasses import dataclass, field

import numpy as np

from foreact.core.arrays import Floats


@dataclass(frozen=True, eq=False)
class Detections:
    """N people, sure or not, in source pixels. N may be 0."""

    boxes: Floats  # (N, 4)
    scores: Floats  # (N,) that it is a person
    acting: Floats | None = None  # (N,) that it is someone whose action would be labelled
    earlier: Floats | None = None  # (N, 4) on the frame before: with `boxes`, the micro-tube
    others: Floats | None = None  # (N, K, 4) the past and future boxes
    others_s: Floats = field(default_factory=lambda: np.zeros(0))  # (K,) rising, from this frame
    sure: float = 0.4  # the score from which this detector's boxes are worth showing

    def __len__(self) -> int:
        return len(self.boxes)
