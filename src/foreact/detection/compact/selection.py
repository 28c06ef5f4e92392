"""From one guess for each cell to one box for each person."""

from typing import NamedTuple

import cv2
import numpy as np

from foreact.core.arrays import Bools, Floats, Image, Ints
from foreact.core.boxes import iou_matrix, sizes
from foreact.detection.compact.config import PADDING

MIN_SCORE = 0.1
VOTING_SCORE = 0.2
MAX_PEOPLE = 200
SAME_PERSON_IOU, VOTING_IOU = 0.5, 0.65
GREY = 114


class Candidates(NamedTuple):
    """The guesses of cells."""

    scores: Floats  # (N, 2) of a person, and of someone acting
    boxes: Floats  # (N, 4)

    def only(self, chosen: Bools) -> Candidates:
        return Candidates(self.scores[chosen], self.boxes[chosen])

    def joined(self, other: Candidates) -> Candidates:
        return Candidates(*map(np.concatenate, zip(self, other, strict=True)))


def candidates_of(scores: Floats, boxes: Floats) -> Candidates:
    return Candidates(scores, boxes).only(scores[:, 0] >= MIN_SCORE)


def padded(image: Image) -> Image:
    """The picture, extended right and down to sides that the trunk can halve."""
    height, width = image.shape[:2]
    canvas = np.empty((height + -height % PADDING, width + -width % PADDING, 3), np.uint8)
    canvas[:height, :width] = image
    canvas[height:] = canvas[:, width:] = GREY
    return canvas


def select_people(scores: Floats, boxes: Floats) -> tuple[Ints, Floats]:
    """The winning cells, best first, and their boxes, each averaged with its close rivals."""
    cells = np.flatnonzero(scores >= MIN_SCORE)
    scores, boxes = scores[cells], boxes[cells]
    rectangles = np.hstack([boxes[:, :2], sizes(boxes)])
    best = cv2.dnn.NMSBoxes(rectangles, scores, 0, SAME_PERSON_IOU)
    kept = np.asarray(best, np.int64)[:MAX_PEOPLE]
    voting, chosen = scores >= VOTING_SCORE, boxes[kept]
    voters, strong = boxes[voting], voting[kept]
    votes = (iou_matrix(chosen[strong], voters) > VOTING_IOU) * scores[voting] ** 2
    chosen[strong] = votes @ voters / np.maximum(votes.sum(1, keepdims=True), 1e-9)
    return cells[kept], chosen
