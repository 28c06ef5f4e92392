"""Every tube metric of one set of predictions, by class and beside the baselines."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from foreact.core.arrays import Floats, Ints
from foreact.core.settings import Settings
from foreact.tubes.extrapolation import continued
from foreact.tubes.metrics import average_precision, video_ap
from foreact.tubes.predictions import SHARES, Predictions
from foreact.tubes.table import TubeTable
from foreact.tubes.truth import Truth

STANDARD_IOU = 0.5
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


class _Score(NamedTuple):
    """In percent. None stands for what has no truth to be scored on."""

    overall: float | None
    by_class: dict[str, float]


@dataclass(frozen=True)
class Scorer:
    truth: Truth
    protocol: Protocol

    def scores(self, predictions: Predictions, prior: Floats) -> dict[str, Any]:
        """`prior` (C,) is how common each class is, for the baseline that knows only where."""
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
        baselines = {"class_prior": _overall(self._headline(_guessed(predictions.final, prior)))}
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

    def answers(self, tubes: TubeTable) -> tuple[Ints, Ints]:
        """For each video with actions: its class, and that of its best tube (C without any).

        A video with several classes counts as the answered one, or else as its commonest.
        """
        truth = self.truth
        videos, classes = len(truth.videos), len(truth.classes)
        counts = np.zeros((videos, classes + 1), int)
        np.add.at(counts, (truth.actions.videos, truth.actions.labels), 1)
        tubes = truth.scored(tubes)
        best, answered = tubes[tubes.best_of_each_video()], np.full(videos, classes)
        answered[best.videos] = best.labels
        true = np.where(counts[np.arange(videos), answered], answered, counts.argmax(1))
        return true[counts.any(1)], answered[counts.any(1)]

    def _headline(self, tubes: TubeTable) -> dict[str, _Score]:
        truth = self.truth
        boxes = truth.scored(tubes).detections()
        scores = {
            f"frame_map@{iou:g}": self._box_ap(boxes, truth.actions, iou)
            for iou in self._ious(STANDARD_IOU)
        }
        if truth.tubes:
            named = self._ious(0.2, STANDARD_IOU, 0.75)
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
            "hold_still": foreseen(continued(seen, cuts, truth.stops, None)),
            "constant_velocity": foreseen(continued(seen, cuts, truth.stops, truth.sizes)),
        }

    def _accuracy(self, tubes: TubeTable) -> _Score:
        true, answered = self.answers(tubes)
        right = 100.0 * (true == answered)
        by_class = {self.truth.classes[c]: float(right[true == c].mean()) for c in np.unique(true)}
        return _Score(float(right.mean()), by_class)

    def _box_ap(self, boxes: TubeTable, true: TubeTable, iou: float) -> _Score:
        classes, envelope = max(1, len(self.truth.classes)), self.protocol.envelope
        ignored = self.truth.ignored
        areas = average_precision(boxes, true, classes, [iou], ignored=ignored, envelope=envelope)
        return self._score(areas[0])

    def _video_ap(self, tubes: TubeTable, true: TubeTable, ious: Sequence[float]) -> Floats:
        classes, envelope = len(self.truth.classes), self.protocol.envelope
        return video_ap(self.truth.scored(tubes), true, classes, ious, envelope=envelope)

    def _score(self, areas: Floats) -> _Score:
        known = ~np.isnan(areas)
        named = zip(self.truth.classes, (100 * areas).round(6).tolist(), known, strict=False)
        overall = round(float(100 * areas[known].mean()), 6) if known.any() else None
        return _Score(overall, {name: value for name, value, has_truth in named if has_truth})

    def _ious(self, *standard: float) -> list[float]:
        return sorted({*standard, self.protocol.iou})


def _guessed(tubes: TubeTable, prior: Floats) -> TubeTable:
    """Each video's best tube under every class, ranked by how common that class is."""
    best = tubes.best_of_each_video()
    copies, labels = tubes[best.repeat(len(prior))], np.tile(np.arange(len(prior)), len(best))
    # The order of videos within a class must say nothing, and input order often does.
    scores = prior[labels] * (1 + 1e-6 * np.random.default_rng(0).random(len(labels)))
    return replace(copies, labels=labels, scores=scores).with_own_boxes()


def _overall(scores: dict[str, _Score]) -> dict[str, Any]:
    return {key: score.overall for key, score in scores.items()}


def _curves(points: Sequence[dict[str, _Score]], keys: Sequence[str]) -> dict[str, Any]:
    curves = {key: [point[key].overall if point else None for point in points] for key in keys}
    return {"observed": list(SHARES), **curves}
