"""A result as the picture that a notebook shows."""

import io

import numpy as np
from PIL import Image as Pillow

from foreact.core.arrays import Image
from foreact.core.results import Result
from foreact.report.colours import SLATE
from foreact.report.overlay import Overlay
from foreact.video.pictures import shrink_to

MAX_SIDE = 1280
PLAIN_SIZE = (480, 270)  # at least; without the frame, the ground grows to hold every box


def png(result: Result, image: Image | None) -> bytes:
    if image is None:
        corners = [PLAIN_SIZE, *(actor.box[2:] for actor in result.actors)]
        width, height = np.minimum(np.max(corners, axis=0) * 1.1, 8192).astype(int)
        image = np.full((height, width, 3), SLATE, np.uint8)
    file = io.BytesIO()
    picture = shrink_to(Overlay().draw(image, result), MAX_SIDE)
    Pillow.fromarray(picture).save(file, "PNG", compress_level=1)
    return file.getvalue()
