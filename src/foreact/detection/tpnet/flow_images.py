"""Optical flow as pictures: x, y and magnitude, coded as the published Brox images are."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, cast

import cv2
import numpy as np

from foreact.core.arrays import Image
from foreact.core.errors import DataError
from foreact.detection.tpnet.config import FLOWS
from foreact.video.files import open_video
from foreact.video.flow import Flow
from foreact.video.pictures import resize

if TYPE_CHECKING:
    from foreact.data.dataset import Dataset

STILL = 128  # the level of no motion
LEVELS_A_SIDE = 16 * 320  # 16 levels a pixel, in a picture 320 wide
MIN_SIDE = 32  # DIS needs room for its patches


class FlowImages:
    def __init__(self) -> None:
        self._flow = Flow()

    def between(self, earlier: Image, later: Image) -> Image:
        height, width = (max(MIN_SIDE, side) for side in later.shape[:2])
        first, second = (
            resize(cast(Image, cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)), width, height)
            for image in (earlier, later)
        )
        x, y = cv2.split(self._flow.between(first, second))
        flow, gain = cv2.merge([x, y, cv2.magnitude(x, y)]), LEVELS_A_SIDE / max(height, width)
        return cast(Image, cv2.addWeighted(flow, gain, flow, 0, STILL, dtype=cv2.CV_8U))


def stacked(flows: list[Image], side: int) -> Image:
    """(side, side, 15) the newest flows of that size. While they are few, the first repeats."""
    if not flows:
        return np.full((side, side, 3 * FLOWS), STILL, np.uint8)
    return cast(Image, cv2.merge([flows[0]] * (FLOWS - len(flows)) + flows[-FLOWS:]))


def published_flow(dataset: Dataset, video: str) -> Iterator[Image]:
    """The flow that ends on each frame from the second on. A published image starts on its own."""
    folder = dataset.root / "flow" / video
    if not folder.is_dir():
        raise DataError(f"{folder}: no flow images. Put them there, or train with --set flow=dis.")
    count = 0
    for count, frame in enumerate(open_video(folder), 1):  # noqa: B007 (for the message)
        yield frame.image
    raise DataError(f"{folder}: only {count} flow images. Give one for each frame of the video.")
