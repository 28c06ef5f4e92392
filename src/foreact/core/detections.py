"""What a detector, and a recogniser, say about one frame."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from foreact.core.arrays import Bools, Floats
from foreact.core.boxes import sizes
from foreact.core.errors import ForeactError

_FORMS = "Pass rows of x1, y1, x2, y2 and optionally a score, or supervision.Detections."


class ActionScores(NamedTuple):
    """Of N tracks, for A classes."""

    ranked: Floats  # (N, A) for ranking tubes
    shown: Floats  # (N, A) chances that a class is right
    ahead: Floats | None = None  # (N, A) the same for a second from now
    fallen: Floats | None = None  # (N,) chances of having just fallen


@dataclass(frozen=True, eq=False)
class Detections:
    """N people, sure or not, in source pixels. N may be 0."""

    boxes: Floats  # (N, 4)
    scores: Floats  # (N,) that it is a person
    acting: Floats | None = None  # (N,) that it is someone whose action would be labelled
    sure: float = 0.4  # the score from which this detector's boxes are worth showing

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, rows: Bools) -> Detections:
        acting = None if self.acting is None else self.acting[rows]
        return Detections(self.boxes[rows], self.scores[rows], acting, self.sure)

    @classmethod
    def of(cls, given: Any) -> Detections:
        """Someone else's boxes, checked: `Detections`, `supervision.Detections`, or (N, 4) rows of
        x1, y1, x2, y2 with an optional fifth column of scores. Without scores, all are sure.
        """
        boxes, scores = getattr(given, "xyxy", given), getattr(given, "confidence", None)
        if isinstance(given, Detections):
            boxes, scores = given.boxes, given.scores
        try:
            rows = np.array(boxes, float) if len(boxes) else np.zeros((0, 4))
            if scores is not None:
                rows = np.column_stack([rows, np.asarray(scores, float)])
        except TypeError, ValueError:
            raise ForeactError(f"The detections are not a table of numbers. {_FORMS}") from None
        if rows.ndim != 2 or rows.shape[1] not in (4, 5):
            raise ForeactError(f"The detections have the shape {rows.shape}. {_FORMS}")
        boxes, scores = rows[:, :4], rows[:, 4] if rows.shape[1] == 5 else np.ones(len(rows))
        fine = np.isfinite(boxes).all(1) & (sizes(boxes) >= 0).all(1) & (abs(scores - 0.5) <= 0.5)
        if not fine.all():
            raise ForeactError(
                f"Detection {fine.argmin()} is {rows[fine.argmin()].tolist()}. Give the top left "
                "corner, then the bottom right one, in pixels, and a score from 0 to 1."
            )
        if isinstance(given, Detections):
            return replace(given, boxes=boxes, scores=scores)
        return cls(boxes, scores)
