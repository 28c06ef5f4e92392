"""The action tube, as labelled or as predicted."""

from dataclasses import dataclass, field

import numpy as np

from foreact.core.arrays import Floats

PERSON = "person"  # the label of someone whose action is not labelled or not known
VELOCITY_FRAMES = 5  # a tube that goes on in a straight line keeps the velocity of these last ones


@dataclass(frozen=True, eq=False)
class Tube:
    """One class and one box on each frame of an unbroken range."""

    label: str
    start: int  # the first frame
    boxes: Floats  # (T, 4) source pixels
    score: float = 1.0
    track: int = 0
    frame_scores: Floats | None = None  # (T,) as known on each frame; NaN where it was not seen
    future: Floats = field(default_factory=lambda: np.zeros((0, 4)))  # (F, 4) from frame `stop` on

    @property
    def stop(self) -> int:
        """The frame after the last."""
        return self.start + len(self.boxes)


def inside(boxes: Floats, size: Floats) -> Floats:
    """The boxes within a picture of `size`, and at least a pixel wide and high."""
    corner = np.minimum(np.maximum(boxes[..., :2], 0), size - 1)
    return np.concatenate([corner, np.minimum(np.maximum(boxes[..., 2:], corner + 1), size)], -1)
