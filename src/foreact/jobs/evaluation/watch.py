"""Runs a model over the scored videos, once each, and keeps what it says at every share."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from foreact.core.arrays import Floats
from foreact.core.errors import DataError
from foreact.core.results import Result
from foreact.core.tube import Tube
from foreact.jobs.evaluation import Request
from foreact.stream import Stream
from foreact.tubes.metrics import stacked
from foreact.tubes.predictions import SHARES, WHOLE, Predictions
from foreact.tubes.shown import Shown
from foreact.tubes.table import TubeTable, ranges
from foreact.tubes.tpnet.detector import Tpnet
from foreact.tubes.tpnet.flow_images import published_flow
from foreact.tubes.truth import Truth


class Watch:
    def __init__(self, request: Request, truth: Truth) -> None:
        self._request, self._truth = request, truth
        self._classes, self.notes = shared_classes(request, truth.classes)
        self.shown = Shown()
        self._trimmed = truth.trimmed
        self._cuts = {share: truth.cuts(share) for share in (SHARES if truth.tubes else [WHOLE])}
        self._tubes: dict[int, list[list[Tube]]] = {
            share: [[] for _ in truth.videos] for share in self._cuts
        }
        self._boxes: list[Floats] = []  # of each frame in turn
        self._scores: list[Floats] = []

    def predictions(self) -> Predictions:
        request, truth = self._request, self._truth
        for video in range(len(truth.videos)):
            request.dataset.video_path(truth.videos[video])  # a missing one is refused at once
        frames = (frame for video in range(len(truth.videos)) for frame in self._watch(video))
        total = int((truth.stops - truth.firsts).sum())
        for _ in request.progress.over(frames, f"Watching {request.dataset.name}", total):
            pass
        found = stacked(self._boxes, self._scores)
        videos, numbers = (each[found.starts] for each in ranges(truth.firsts, truth.stops))
        people = TubeTable.of_boxes(videos, numbers, _tidy(found.boxes), found.scores)
        by_share = {
            share: TubeTable.of_tubes(tubes, truth.classes) for share, tubes in self._tubes.items()
        }
        return Predictions(
            {share: replace(table, boxes=_tidy(table.boxes)) for share, table in by_share.items()},
            people,
        )

    def _watch(self, video: int) -> Iterator[None]:
        """Pauses after each frame."""
        dataset, truth, stream = self._request.dataset, self._truth, new_stream(self._request)
        name, first, stop = truth.videos[video], int(truth.firsts[video]), int(truth.stops[video])
        source, due = dataset.open(name), defaultdict(list)
        for share, cuts in self._cuts.items():
            due[int(cuts[video])].append(share)
        if isinstance(tpnet := stream.parts.detector, Tpnet) and tpnet.config.flow == "published":
            tpnet.pairs.given_flow = islice(published_flow(dataset, name), first, None)
        results: dict[int, Result] = {}
        for frame in islice(source, first, stop):
            results[frame.index] = stream.step(frame.image, frame.time_s)
            found = stream.detections
            self._boxes.append(found.boxes if found else np.zeros((0, 4)))
            self._scores.append(found.scores if found else np.zeros(0))
            if self._classes and (shares := due.get(frame.index + 1)):
                ahead_s = np.arange(1, stop - frame.index) / float(source.rate)
                tubes = [
                    replace(tube, label=self._classes[tube.label], start=first + tube.start)
                    for tube in stream.tubes(trimmed=self._trimmed, ahead_s=ahead_s.tolist())
                    if tube.label in self._classes
                ]
                for share in shares:
                    self._tubes[share][video] = tubes
            yield
        if len(results) < stop - first:
            raise DataError(
                f"{dataset.video_path(name)}: ends after {first + len(results)} frames, but the "
                f"data set gives it {stop}. Copy the video again, or import the labels again."
            )
        self.shown.add(results, dataset.boxes(name), self._classes)


def new_stream(request: Request) -> Stream:
    return Stream(
        *request.models,
        detector=request.detector,
        actions=request.actions,
        max_side=request.max_side,
        device=request.device,
        keep_tubes=True,
        progress=request.progress,
    )


def shared_classes(request: Request, labelled: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """The data set's name for each class of the model that it has, and notes on the others."""
    recogniser = new_stream(request).parts.recogniser
    if recogniser is None:
        return {}, ["The model finds people but names no actions."]
    known = {_plain(name): name for name in labelled} | {name: name for name in labelled}
    found = {name: known.get(name) or known.get(_plain(name)) for name in recogniser.classes}
    shared, notes = {ours: theirs for ours, theirs in found.items() if theirs}, []
    if unknown := [name for name in labelled if name not in shared.values()]:
        notes.append(f"The model does not know these classes, which score 0: {', '.join(unknown)}.")
    if 0 < len(shared) < len(found):
        notes.append(f"Only {len(shared)} of the model's {len(found)} classes are scored here.")
    return shared, notes


def _plain(name: str) -> str:
    """So that "brush hair", "brush_hair" and "BrushHair" are one class."""
    return re.sub(r"[\s_-]", "", name.casefold())


def _tidy(boxes: Floats) -> Floats:
    """As a predictions file holds them, so that it scores the same: rounded, and never empty."""
    boxes[:, 2:] = np.maximum(boxes[:, 2:], boxes[:, :2] + 0.1)
    return boxes.round(2)
