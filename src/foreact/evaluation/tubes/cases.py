"""Each true action with the answer that it got."""

from collections.abc import Iterator

import numpy as np

from foreact.core.arrays import Bools, Ints
from foreact.core.tube import PERSON
from foreact.evaluation.cases import Boxes, Case, Verdict, verdict_of
from foreact.evaluation.tubes.average_precision import judge
from foreact.evaluation.tubes.predictions import Predictions
from foreact.evaluation.tubes.table import TubeTable, meetings, ranges, tube_iou
from foreact.evaluation.tubes.truth import ENDLESS, Truth

SURE = 0.5  # where there is nothing to find, a lower score is no answer
COVERED = 0.2  # of a true tube: the least overlap of one that is about the same person and time
GOOD_F1 = 0.8  # of a video's boxes, where only people are labelled


def cases_of(predictions: Predictions, truth: Truth, iou: float) -> list[Case]:
    """One for each true tube. Without tubes, and for a video that has none, one for the video."""
    videos = len(truth.videos)
    if not truth.actions:
        pairs = _by_video(truth.people, videos), _by_video(truth.scored(predictions.people), videos)
        return [_of_people(truth, v, *pair, iou) for v, pair in enumerate(zip(*pairs, strict=True))]
    trues = _by_video(truth.tubes or truth.actions, videos)
    guesses = _by_video(truth.scored(predictions.final), videos)
    cases: list[Case] = []
    for video, (true, ours) in enumerate(zip(trues, guesses, strict=True)):
        if truth.tubes and true:
            cases += _of_tubes(truth, true, ours, iou)
        elif truth.stops[video] > truth.firsts[video]:
            cases.append(_of_video(truth, video, true, ours))
    return cases


def _of_tubes(truth: Truth, true: TubeTable, ours: TubeTable, iou: float) -> Iterator[Case]:
    """The answer is the best tube on that person. With one true tube it is the video's best, as
    accuracy has it.
    """
    rows, guesses = _covering(true, ours)
    mine, also = _covering(true, true)  # a person may do two things at once
    for row in range(len(true)):
        tube, own = true[np.array([row])], guesses[rows == row]
        others = np.setdiff1d(true.labels[also[mine == row]], tube.labels)
        answers = ours[own[~np.isin(ours.labels[own], others)]] if len(true) > 1 else ours
        best, name = _best(answers), truth.classes[tube.labels[0]]
        answer, score = _said(truth, best)
        verdict = verdict_of(name, answer)
        if verdict == "right" and tube_iou(best, tube)[0] < iou:
            verdict = "loose"
        span, video = range(tube.starts[0], tube.stops[0]), truth.videos[tube.videos[0]]
        yield Case(video, span, name, answer, score, verdict, _boxes(tube), _boxes(best, span))


def _of_video(truth: Truth, video: int, true: TubeTable, ours: TubeTable) -> Case:
    best, name = _best(ours if true else ours[ours.scores >= SURE]), None
    answer, score = _said(truth, best)
    if true:
        is_true = np.isin(best.labels, true.labels).any()
        name = answer if is_true else truth.classes[np.bincount(true.labels).argmax()]
    span, verdict = _span(truth, video, true, best), verdict_of(name, answer)
    return Case(truth.videos[video], span, name, answer, score, verdict, _boxes(true), _boxes(best))


def _of_people(truth: Truth, video: int, true: TubeTable, ours: TubeTable, iou: float) -> Case:
    sure = ours[ours.scores >= SURE]
    hits, counted = judge(sure, true, [iou], truth.ignored[truth.ignored.videos == video])
    found, false = int(hits.sum()), int((counted & ~hits).sum())
    missed = len(true) - found
    verdict: Verdict = "missed" if missed >= false else "invented"
    if 2 * found >= GOOD_F1 * (2 * found + missed + false):
        verdict = "right"
    answer = f"{found} of {len(true)} boxes, {false} false"
    score = float(sure.scores.max(initial=0))
    span, boxes = _span(truth, video, true, sure), (_boxes(true), _boxes(sure))
    return Case(truth.videos[video], span, PERSON if true else None, answer, score, verdict, *boxes)


def _covering(true: TubeTable, ours: TubeTable) -> tuple[Ints, Ints]:
    """The pairs of rows, of any class, in which ours covers enough of the true one."""
    rows, guesses = meetings(true.unlabelled(), ours.unlabelled())
    a, b = true[rows], ours[guesses]
    spanned = np.maximum(a.stops, b.stops) - np.minimum(a.starts, b.starts)
    enough: Bools = tube_iou(a, b) * spanned >= COVERED * (a.stops - a.starts)
    return rows[enough], guesses[enough]


def _by_video(table: TubeTable, videos: int) -> list[TubeTable]:
    ends = np.bincount(table.videos, minlength=videos).cumsum()
    return [table[rows] for rows in np.split(np.argsort(table.videos, kind="stable"), ends[:-1])]


def _best(tubes: TubeTable) -> TubeTable:
    return tubes[tubes.best_of_each_video()]


def _said(truth: Truth, best: TubeTable) -> tuple[str | None, float]:
    return (truth.classes[best.labels[0]], float(best.scores[0])) if best else (None, 0.0)


def _span(truth: Truth, video: int, true: TubeTable, ours: TubeTable) -> range:
    """That of the labels; without any, of the answer."""
    if shown := true or ours:
        return range(shown.starts.min(), shown.stops.max())
    first, stop = int(truth.firsts[video]), int(truth.stops[video])
    return range(first, stop if stop < ENDLESS else first + 1)


def _boxes(tubes: TubeTable, span: range = range(ENDLESS)) -> Boxes:
    rows, frames = ranges(
        *(edge.clip(span.start, span.stop) for edge in (tubes.starts, tubes.stops))
    )
    return Boxes(frames, tubes[rows].box_on(frames))
