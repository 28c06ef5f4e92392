"""The surest wrong answers, for the report to show."""

import numpy as np

from foreact.core.boxes import iou
from foreact.core.evaluation import Mistake
from foreact.core.tube import PERSON
from foreact.tubes.metrics import judge
from foreact.tubes.predictions import Predictions
from foreact.tubes.truth import Truth

MOST = 12
NOBODY = "nobody"


def worst_mistakes(truth: Truth, predictions: Predictions, threshold: float) -> list[Mistake]:
    """At most one for each video: of tubes where actions are labelled, and else of boxes.

    The videos whose best guess is wrong come first.
    """
    guesses, true, names = predictions.people, truth.people, [PERSON]
    if truth.tubes:
        guesses, true, names = predictions.final, truth.tubes, truth.classes
    guesses = truth.scored(guesses)
    hits, counted = judge(guesses, true, [threshold], truth.ignored)
    wrong = guesses[counted[0] & ~hits[0]]
    wrong = wrong[wrong.best_of_each_video()]
    best = np.full(len(truth.videos), -np.inf)
    np.maximum.at(best, guesses.videos, guesses.scores)
    wrong = wrong[np.lexsort((-wrong.scores, wrong.scores < best[wrong.videos]))[:MOST]]
    frames = (wrong.starts + wrong.stops - 1) // 2
    mistakes = []
    for video, frame, box, label, score in zip(
        wrong.videos, frames.tolist(), wrong.box_on(frames), wrong.labels, wrong.scores, strict=True
    ):
        mistake = Mistake(
            truth.videos[video],
            frame,
            NOBODY,
            names[label],
            float(score),
            None,
            tuple(box.tolist()),
        )
        if there := true[(true.videos == video) & (true.starts <= frame) & (frame < true.stops)]:
            boxes = there.box_on(np.full(len(there), frame))
            nearest = iou(boxes, box).argmax()
            name, true_box = names[there.labels[nearest]], tuple(boxes[nearest].tolist())
            mistake = mistake._replace(truth=name, true_box=true_box)
        mistakes.append(mistake)
    return mistakes
