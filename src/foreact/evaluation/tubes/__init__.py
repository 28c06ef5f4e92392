"""Scores who is there and what they do: tubes and boxes, by class and beside the baselines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from foreact.core.arrays import Floats, Ints
from foreact.core.settings import Settings
from foreact.core.tube import VELOCITY_FRAMES, inside
from foreact.evaluation import CLASS_PRIOR, Confusion, Evaluation, interval, prior_accuracy
from foreact.evaluation.resampling import Resampled, draws, resampled_mean
from foreact.evaluation.tubes.average_precision import (
    average_precision,
    survivors,
    video_ap,
    weighted_map,
)
from foreact.evaluation.tubes.cases import cases_of
from foreact.evaluation.tubes.predictions import SHARES, Predictions
from foreact.evaluation.tubes.table import TubeTable, origins, ranges
from foreact.evaluation.tubes.truth import Truth

STANDARD_IOU = 0.5
NAMED_IOUS = (0.2, STANDARD_IOU, 0.75)
STRICT_IOUS = [percent / 100 for percent in range(50, 100, 5)]
CURVES = ("accuracy", "online_map", "p_map", "c_map")


class Protocol(Settings):
    iou: float = Field(default=STANDARD_IOU, gt=0, le=1)  # of the curves, and an added threshold
    envelope: bool = False  # VOC's area under the precision envelope, in place of ACT's trapezoid

    def sentence(self) -> str:
        area = "the area under VOC's precision envelope" if self.envelope else "the trapezoid area"
        return (
            f"ACT protocol: AP is {area}, a match needs an IoU at or above the threshold, and "
            f"tubes are first suppressed at 0.3. Curves are at IoU {self.iou:g}."
        )


def score(results: Predictions, truth: Truth, protocol: Protocol | None = None) -> Evaluation:
    protocol = protocol or Protocol()
    scorer = _Scorer(truth, protocol)
    absent = sorted({*truth.classes} - {truth.classes[c] for c in np.unique(truth.actions.labels)})
    scores = scorer.scores(results) | {
        "videos": len(truth.videos),
        "classes_without_truth": absent,
        "protocol": protocol.sentence(),
        "notes": list(_notes(results, truth, absent)),
    }
    return Evaluation(
        scores,
        Confusion.of(truth.classes, *scorer.answers(results.final)) if truth.actions else None,
        cases=cases_of(results, truth, protocol.iou),
        resampled=scorer.resampled(results),
    )


class _Score(NamedTuple):
    """In percent. None stands for what has no truth to be scored on."""

    overall: float | None
    by_class: dict[str, float]


@dataclass(frozen=True)
class _Scorer:
    truth: Truth
    protocol: Protocol
    shuffled: bool = False  # for tubes whose scores rank nothing

    def scores(self, predictions: Predictions) -> dict[str, Any]:
        truth = self.truth
        people = truth.scored(predictions.people)
        person_ap = {
            f"person_ap@{iou:g}": self._box_ap(people, truth.people, iou).overall
            for iou in self._ious(STANDARD_IOU)
        }
        if not truth.actions:
            return person_ap | {"baselines": {}}
        ours = self._headline(predictions.final)
        scores: dict[str, Any] = _overall(ours) | person_ap
        baselines = {CLASS_PRIOR: self._class_prior(predictions.final)}
        scores["intervals"] = {"accuracy": interval(scores["accuracy"], len(self._acting_videos))}
        scores["per_class"] = {key: score.by_class for key, score in ours.items()}
        if truth.tubes and truth.lengths_known:
            points = [self._point(predictions.at(share), truth.tubes, share) for share in SHARES]
            model = [point.get("model", {}) for point in points]
            scores["curves"] = _curves(model, CURVES)
            scores["curves_per_class"] = {
                key: {
                    name: [point[key].by_class.get(name) if point else None for point in model]
                    for name in ours["video_map@0.5"].by_class
                }
                for key in CURVES
            }
            for name in ("hold_still", "constant_velocity"):
                theirs = [point.get(name, {}) for point in points]
                baselines[name] = {"curves": _curves(theirs, ["p_map", "c_map"])}
        return scores | {"baselines": baselines}

    def resampled(self, predictions: Predictions) -> dict[str, Resampled]:
        truth, tubes = self.truth, self.truth.scored(predictions.final)
        videos, envelope = truth.videos, self.protocol.envelope

        def maps(
            name: str,
            ours: TubeTable,
            true: TubeTable,
            ious: list[float],
            ignored: TubeTable | None,
        ) -> dict[str, Floats]:
            weights = draws(len(videos))
            each = weighted_map(ours, true, ious, weights, ignored=ignored, envelope=envelope)
            return {f"{name}@{iou:g}": 100 * values for iou, values in zip(ious, each, strict=True)}

        ious, people = self._ious(STANDARD_IOU), truth.scored(predictions.people)
        found = maps("person_ap", people, truth.people, ious, truth.ignored)
        if truth.actions:
            found |= maps("frame_map", tubes.detections(), truth.actions, ious, truth.ignored)
        if truth.actions and truth.tubes:
            named, kept = self._ious(*NAMED_IOUS), tubes[survivors(tubes)]
            every = maps("video_map", kept, truth.tubes, sorted({*named, *STRICT_IOUS}), None)
            found |= {f"video_map@{iou:g}": every[f"video_map@{iou:g}"] for iou in named}
            strict = [every[f"video_map@{iou:g}"] for iou in STRICT_IOUS]
            found["video_map@0.5:0.95"] = np.mean(strict, axis=0)
        resampled = {key: Resampled(videos, len(videos), values) for key, values in found.items()}
        if truth.actions:
            right = np.equal(*self.answers(predictions.final))
            resampled["accuracy"] = resampled_mean(self._acting_videos, 100 * right)
        return resampled

    def answers(self, tubes: TubeTable) -> tuple[Ints, Ints]:
        """For each video with actions: its class, and that of its best tube (C without any).

        A video with several classes counts as the answered one, or else as its commonest.
        """
        truth = self.truth
        videos, classes, counts = len(truth.videos), len(truth.classes), self._box_counts
        tubes = truth.scored(tubes)
        best, answered = tubes[tubes.best_of_each_video()], np.full(videos, classes)
        answered[best.videos] = best.labels
        true = np.where(counts[np.arange(videos), answered], answered, counts.argmax(1))
        return true[self._acting_videos], answered[self._acting_videos]

    @cached_property
    def _box_counts(self) -> Ints:
        """(V, C + 1) each video's true boxes of each class. The last column is empty."""
        counts = np.zeros((len(self.truth.videos), len(self.truth.classes) + 1), int)
        np.add.at(counts, (self.truth.actions.videos, self.truth.actions.labels), 1)
        return counts

    @property
    def _acting_videos(self) -> Ints:
        return np.flatnonzero(self._box_counts.any(1))

    def _class_prior(self, tubes: TubeTable) -> dict[str, Any]:
        """Each video's best tube under every class: it knows where, and not what."""
        prior, best = self.truth.prior, tubes.best_of_each_video()
        labels = np.tile(np.arange(len(prior)), len(best))
        guessed = replace(tubes[best.repeat(len(prior))], labels=labels, scores=prior[labels])
        scores = _overall(replace(self, shuffled=True)._headline(guessed.with_own_boxes()))
        found = self._box_counts[np.unique(self.truth.scored(guessed).videos), :-1] > 0
        accuracies = 100 * found.sum(0) / len(self._acting_videos)
        return scores | {"accuracy": prior_accuracy(prior, accuracies)}

    def _headline(self, tubes: TubeTable) -> dict[str, _Score]:
        truth = self.truth
        boxes = truth.scored(tubes).detections()
        scores = {
            f"frame_map@{iou:g}": self._box_ap(boxes, truth.actions, iou)
            for iou in self._ious(STANDARD_IOU)
        }
        if truth.tubes:
            named = self._ious(*NAMED_IOUS)
            ious = sorted({*named, *STRICT_IOUS})
            areas = dict(zip(ious, self._video_ap(tubes, truth.tubes, ious), strict=True))
            scores |= {f"video_map@{iou:g}": self._score(areas[iou]) for iou in named}
            strict = np.mean([areas[iou] for iou in STRICT_IOUS], axis=0)
            scores["video_map@0.5:0.95"] = self._score(strict)
        return scores | {"accuracy": self._accuracy(tubes)}

    def _point(
        self, tubes: TubeTable | None, true: TubeTable, share: int
    ) -> dict[str, dict[str, _Score]]:
        """The curves at one share, for the model and for each baseline on the model's tubes."""
        if tubes is None:
            return {}
        truth, cuts = self.truth, self.truth.cuts(share)

        def ap(ours: TubeTable, theirs: TubeTable) -> _Score:
            return self._score(self._video_ap(ours, theirs, [self.protocol.iou])[0])

        def foreseen(whole: TubeTable) -> dict[str, _Score]:
            return {"p_map": ap(whole.since(cuts), true.since(cuts)), "c_map": ap(whole, true)}

        seen = tubes.before(cuts)
        online = {"accuracy": self._accuracy(seen), "online_map": ap(seen, true.before(cuts))}
        return {
            "model": online | foreseen(tubes),
            "hold_still": foreseen(_extrapolated(seen, cuts, truth.stops, None)),
            "constant_velocity": foreseen(_extrapolated(seen, cuts, truth.stops, truth.sizes)),
        }

    def _accuracy(self, tubes: TubeTable) -> _Score:
        true, answered = self.answers(tubes)
        right = 100.0 * (true == answered)
        by_class = {self.truth.classes[c]: float(right[true == c].mean()) for c in np.unique(true)}
        return _Score(float(right.mean()), by_class)

    def _box_ap(self, boxes: TubeTable, true: TubeTable, iou: float) -> _Score:
        areas = average_precision(
            boxes,
            true,
            max(1, len(self.truth.classes)),
            [iou],
            ignored=self.truth.ignored,
            envelope=self.protocol.envelope,
            shuffled=self.shuffled,
        )
        return self._score(areas[0])

    def _video_ap(self, tubes: TubeTable, true: TubeTable, ious: Sequence[float]) -> Floats:
        classes, envelope = len(self.truth.classes), self.protocol.envelope
        scored = self.truth.scored(tubes)
        return video_ap(scored, true, classes, ious, envelope=envelope, shuffled=self.shuffled)

    def _score(self, areas: Floats) -> _Score:
        known = ~np.isnan(areas)
        named = zip(self.truth.classes, (100 * areas).round(6).tolist(), known, strict=False)
        overall = round(float(100 * areas[known].mean()), 6) if known.any() else None
        return _Score(overall, {name: value for name, value, has_truth in named if has_truth})

    def _ious(self, *standard: float) -> list[float]:
        return sorted({*standard, self.protocol.iou})


def _overall(scores: dict[str, _Score]) -> dict[str, Any]:
    return {key: score.overall for key, score in scores.items()}


def _curves(points: Sequence[dict[str, _Score]], keys: Sequence[str]) -> dict[str, Any]:
    curves = {key: [point[key].overall if point else None for point in points] for key in keys}
    return {"observed": list(SHARES), **curves}


def _extrapolated(seen: TubeTable, cuts: Ints, stops: Ints, sizes: Floats | None) -> TubeTable:
    """Tubes that reach their video's cut go on to its stop.

    They move at the velocity of their last frames within `sizes` (V, 2), or hold still without.
    """
    ends = np.where(seen.stops == cuts[seen.videos], stops[seen.videos], seen.stops)
    rows, frames = ranges(seen.starts, ends)
    last = seen.stops - 1
    boxes = seen.boxes.take(seen.origins[rows] + np.minimum(frames, last[rows]), axis=0)
    if sizes is not None:
        back = np.minimum(VELOCITY_FRAMES - 1, last - seen.starts)
        velocity = (seen.box_on(last) - seen.box_on(last - back)) / np.maximum(back, 1)[:, None]
        later = np.flatnonzero(frames > last[rows])
        rows = rows[later]
        moved = boxes[later] + velocity[rows] * (frames[later] - last[rows])[:, None]
        boxes[later] = inside(moved, sizes[seen.videos[rows]])
    places = origins(seen.starts, ends)
    return replace(seen, stops=ends, origins=places, boxes=boxes, box_scores=np.zeros(len(boxes)))


def _notes(predictions: Predictions, truth: Truth, absent: list[str]) -> Iterator[str]:
    if not predictions.people:
        yield "There are no detections in the scored videos, so every score is 0."
    elif truth.actions and not predictions.final:
        yield "There are no action tubes in the scored videos, so the action scores are 0."
    if not truth.actions:
        return
    if absent:
        yield f"Left out of the means, for they have no truth here: {', '.join(absent)}."
    if truth.tubes is None:
        yield "Video-mAP and the curves are left out: boxes.csv needs a track for each actor."
    elif not truth.lengths_known:
        yield "The curves are left out: they need the videos, or their lengths in dataset.json."
    if not truth.has_bystanders:
        yield "Only actors are labelled, so person_ap counts any bystander as a false detection."
