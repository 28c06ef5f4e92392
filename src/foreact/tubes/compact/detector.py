"""The compact detector in a stream."""

import numpy as np

from foreact.core.arrays import Floats
from foreact.core.boxes import clip, sizes
from foreact.core.detections import Detections
from foreact.core.frame import Frame
from foreact.core.model_folder import Part
from foreact.tubes.compact.config import GAP_RANGE_S, DetectorConfig
from foreact.tubes.compact.selection import padded, select_people
from foreact.video.pictures import shrink_to


class CompactDetector:
    """Encodes each frame once, and keeps its features to pair with the next."""

    def __init__(self, part: Part, max_side: int | None, device: str | None) -> None:
        config = part.config(DetectorConfig)
        self._max_side = max_side or config.max_side
        self._sure = config.sure
        self._others_s = np.array(config.offsets_s)
        self._find = part.model.graph("finder", device)
        self._move = part.model.graph("mover", device, small=True)
        self._kept: Floats | None = None
        self._kept_s = 0.0

    def step(self, frame: Frame) -> Detections:
        image = shrink_to(frame.image, self._max_side)
        height, width = image.shape[:2]
        scores, cell_boxes, kept = self._find(padded(image))
        cells, boxes = select_people(scores[:, 0], cell_boxes)
        boxes = clip(boxes, width, height)
        in_picture = (sizes(boxes) >= 1).all(1)
        cells, boxes = cells[in_picture], boxes[in_picture]

        shifts = np.zeros((len(boxes), 1 + len(self._others_s), 4), np.float32)
        likely = scores[cells, 0] >= self._sure / 2  # the rest are many, and start no track
        if likely.any() and self._kept is not None and self._kept.shape == kept.shape:
            gap_s = min(max(frame.time_s - self._kept_s, GAP_RANGE_S[0]), GAP_RANGE_S[1])
            gaps_s = np.array([gap_s], np.float32)
            shifts[likely] = self._move(kept, self._kept, boxes[None, likely], gaps_s)[0][0]
        self._kept, self._kept_s = kept, frame.time_s

        to_source = np.array([frame.size[0] / width, frame.size[1] / height] * 2)
        moved = (boxes[:, None] + shifts) * to_source
        return Detections(
            boxes=boxes * to_source,
            scores=scores[cells, 0],
            acting=scores[cells, 1],
            earlier=moved[:, 0],
            others=moved[:, 1:],
            others_s=self._others_s,
            sure=self._sure,
        )
