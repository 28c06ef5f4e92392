"""Further passes of the detector at other scales, while a picture has very large or small people.

The network is at its best on people of 50 to 250 pixels. Sizes here are a box's longer side, in the
pixels of the usual pass.
"""

import math
from collections.abc import Callable

import numpy as np

from foreact.core.arrays import Bools, Floats, Image
from foreact.core.boxes import areas, intersections, sizes
from foreact.core.frame import Frame
from foreact.detection.compact.selection import Candidates
from foreact.video.pictures import resize

LARGE, COARSE_FROM, PART_FROM = 280, 200, 90
COARSE_ZOOM, COARSE_EVERY_S = 0.5, 0.5
PART_INSIDE = 0.8
SMALL, FINE_UP_TO = 44, 64
ZOOMS = (1.4, 4.0)  # less is not worth a pass, and more costs too much
WANTED_SIZE = 56  # that a fine pass gives the smallest person
SEARCH_S = 0.5  # between searches of the whole picture, for each usual pass that one costs
REMEMBERED_S = 5.0

Look = Callable[[Image], Candidates]


class Pyramid:
    def __init__(self, look: Look, sure: float) -> None:
        self._look, self._sure = look, sure
        self._coarse_due_s = self._search_due_s = -math.inf
        self._small = np.zeros((0, 5))  # rows of a time and a box

    def completed(self, frame: Frame, image: Image, usual: Candidates) -> Candidates:
        """`usual` is what was found in `image`, the shrunk frame."""
        return self._with_small(frame, image, self._with_large(frame.time_s, image, usual))

    def _with_large(self, time_s: float, image: Image, usual: Candidates) -> Candidates:
        height, width = image.shape[:2]
        suspected = self._likely(usual, 0.6) & (_sides(usual.boxes) >= COARSE_FROM)
        due = time_s >= self._coarse_due_s or suspected.any()
        if max(height, width) < 1.2 * LARGE or not due:
            return usual
        coarse = self._zoomed(image, COARSE_ZOOM, width)
        large = coarse.boxes[self._likely(coarse, 0.7) & (_sides(coarse.boxes) >= LARGE)]
        self._coarse_due_s = time_s + (0 if len(large) else COARSE_EVERY_S)
        if not len(large):
            return usual
        # The usual pass takes a large person's trunk and legs for people.
        kept = (_sides(usual.boxes) < LARGE) & ~_parts(usual.boxes, large)
        taken = (_sides(coarse.boxes) >= COARSE_FROM) | _parts(coarse.boxes, large)
        return usual.only(kept).joined(coarse.only(taken))

    def _with_small(self, frame: Frame, image: Image, usual: Candidates) -> Candidates:
        height, width = image.shape[:2]
        detail = frame.size[0] / width
        if (zoom := min(detail, ZOOMS[1])) < ZOOMS[0]:
            return usual
        small = self._small = self._small[self._small[:, 0] >= frame.time_s - REMEMBERED_S]
        if frame.time_s >= self._search_due_s:
            top, bottom, self._search_due_s = 0.0, height, frame.time_s + SEARCH_S * zoom**2
        elif len(small):
            # Far people share a band of rows, by perspective.
            top, bottom = max(small[:, 2].min() - SMALL / 2, 0), small[:, 4].max() + SMALL / 2
            zoom = min(max(WANTED_SIZE / _sides(small[:, 1:]).min(), ZOOMS[0]), zoom)
        else:
            return usual
        rows = slice(int(top * detail), int(bottom * detail))
        fine = self._zoomed(frame.image[rows], zoom / detail, width, rows.start / detail)
        cut_off = (fine.boxes[:, 1] < top + 1) & (top > 0)
        cut_off |= (fine.boxes[:, 3] > bottom - 1) & (bottom < height)
        fine = fine.only((_sides(fine.boxes) < FINE_UP_TO) & ~cut_off)
        others = usual.boxes[self._likely(usual, 1) & (_sides(usual.boxes) >= 1.5 * FINE_UP_TO)]
        found = fine.boxes[self._likely(fine, 1) & (_sides(fine.boxes) < SMALL)]
        found = found[~_inside(found, others)]
        if len(found):  # the highest, the lowest and the smallest say it all
            found = found[[found[:, 1].argmin(), found[:, 3].argmax(), _sides(found).argmin()]]
            self._small = np.vstack([small, np.column_stack([np.full(3, frame.time_s), found])])
        return usual.joined(fine) if len(self._small) else usual

    def _zoomed(self, image: Image, scale: float, usual_width: int, top: float = 0) -> Candidates:
        height, width = (max(1, round(scale * side)) for side in image.shape[:2])
        found = self._look(resize(image, width, height))
        return found._replace(boxes=found.boxes * (usual_width / width) + [0, top, 0, top])

    def _likely(self, candidates: Candidates, share: float) -> Bools:
        return candidates.scores[:, 0] >= share * self._sure


def _sides(boxes: Floats) -> Floats:
    return sizes(boxes).max(1)


def _inside(boxes: Floats, others: Floats) -> Bools:
    shared = intersections(boxes[:, None], others[None]).max(1, initial=0)
    return shared > PART_INSIDE * areas(boxes)


def _parts(boxes: Floats, large: Floats) -> Bools:
    return (_sides(boxes) >= PART_FROM) & _inside(boxes, large)
