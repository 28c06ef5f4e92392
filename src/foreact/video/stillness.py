"""Tells when a picture is the same as the last one that was analysed."""

import cv2
import numpy as np

from foreact.core.arrays import Image
from foreact.video.pictures import shrink_to

SIDE = 320  # of the copies that are compared, which averages a sensor's noise away
CHANGE = 20  # grey levels
CHANGED_PIXELS = 8  # a third of someone 16 pixels tall in a picture 640 wide


class Stillness:
    def __init__(self) -> None:
        self._reference: Image | None = None

    def has_changed(self, image: Image, *, anyway: bool) -> bool:
        """Since the last call that said so, so that slow movement adds up."""
        grey = np.asarray(cv2.cvtColor(shrink_to(image, SIDE), cv2.COLOR_RGB2GRAY), np.uint8)
        before = self._reference
        if not anyway and before is not None and before.shape == grey.shape:
            changed = np.count_nonzero(cv2.absdiff(grey, before) > CHANGE)
            if changed < CHANGED_PIXELS:
                return False
        self._reference = grey
        return True
