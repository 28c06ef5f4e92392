"""Draws a result on its frame."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from foreact.core.arrays import Image
from foreact.core.results import Actor, Result
from foreact.report.colours import INK, person_colour
from foreact.report.lettering import chip, paste


class Overlay:
    def __init__(self, zones: Sequence[Any] = ()) -> None:
        self._zones = zones

    def draw(self, image: Image, result: Result) -> Image:
        """A copy of `image` with `result` on it."""
        canvas = image.copy()
        size = max(10, round(min(image.shape[:2]) / 48))
        for actor in result.actors:
            _draw_actor(canvas, actor, size)
        return canvas


def _draw_actor(canvas: Image, actor: Actor, size: int) -> None:
    colour, line = person_colour(actor.id), max(1, round(size / 10))
    x1, y1, x2, y2 = map(round, actor.box)
    cv2.rectangle(canvas, (x1, y1), (x2, y2), colour, line)
    boxes = [actor.box, *(future.box for future in actor.future)]
    path = np.array([((box[0] + box[2]) / 2, box[3]) for box in boxes], np.int32)
    cv2.polylines(canvas, [path], False, colour, line + 1, cv2.LINE_AA)
    label = chip(f"{actor.action or 'person'} {actor.id}", size, INK, colour)
    paste(canvas, label, max(x1, 0), max(y1 - len(label), 0))
