"""Dense optical flow between two grey pictures, by DIS."""

from typing import cast

import cv2

from foreact.core.arrays import Floats, Image


class Flow:
    """Keeps OpenCV's buffers between calls, so each stream needs its own."""

    def __init__(self, finest_scale: int = 1) -> None:
        """The flow is computed on pictures halved `finest_scale` times."""
        self._dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._dis.setFinestScale(finest_scale)

    def between(self, earlier_grey: Image, later_grey: Image) -> Floats:
        """(H, W, 2) how far each pixel of the earlier picture moved, in pixels: x, then y."""
        return cast(Floats, self._dis.calc(earlier_grey, later_grey, None))
