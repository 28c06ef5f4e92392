"""Runs a model over the scored videos, once each, and keeps what it says at every share."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import fields, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from foreact.core.arrays import Floats
from foreact.core.cache import Arrays
from foreact.core.errors import DataError
from foreact.core.progress import QUIET
from foreact.core.results import Result
from foreact.core.tube import Tube
from foreact.detection.tpnet.detector import Tpnet
from foreact.detection.tpnet.flow_images import published_flow
from foreact.jobs.evaluation import Request
from foreact.jobs.evaluation.each_video import each_video
from foreact.jobs.parallel import Note
from foreact.stream import Stream
from foreact.tubes.metrics import stacked
from foreact.tubes.predictions import SHARES, WHOLE, Predictions
from foreact.tubes.shown import Shown
from foreact.tubes.table import TubeTable
from foreact.tubes.truth import Truth

PEOPLE = "people"  # beside the shares, among a video's tables


class Streamed:
    def __init__(self, request: Request, truth: Truth) -> None:
        self._request, self._truth = request, truth
        self._classes, self.notes = shared_classes(request, truth.classes)
        self.shown = Shown()
        self._cuts = {share: truth.cuts(share) for share in (SHARES if truth.tubes else [WHOLE])}

    def predictions(self) -> Predictions:
        request, truth = self._request, self._truth
        plans, trimmed = {}, truth.trimmed
        for index, video in enumerate(truth.videos):
            cuts = {share: int(cuts[index]) for share, cuts in self._cuts.items()}
            first, stop = int(truth.firsts[index]), int(truth.stops[index])
            plans[video] = _Plan(first, stop, cuts, trimmed, self._classes, truth.classes)
        quiet = replace(request, progress=QUIET)
        watched = each_video(
            request,
            local_stream(request),
            lambda video, note: _watch(quiet, video, plans[video], note),
            plans,
        )
        for video, arrays in zip(truth.videos, watched, strict=True):
            results = map(Result.from_dict, json.loads(arrays.pop("results").tobytes()))
            by_frame = dict(enumerate(results, plans[video].first))
            self.shown.add(by_frame, request.dataset.boxes(video), self._classes)
        by_share = {share: _joined(watched, share) for share in self._cuts}
        return Predictions(by_share, _joined(watched, PEOPLE))


class _Plan(NamedTuple):
    """What to take from one video."""

    first: int
    stop: int
    cuts: dict[int, int]  # for each share, the first unseen frame
    trimmed: bool
    names: dict[str, str]  # the data set's name for each class of the model
    classes: list[str]  # the data set's


def _watch(request: Request, video: str, plan: _Plan, note: Note) -> Arrays:
    """The video's results as JSON, and the columns of a table for each share and for PEOPLE."""
    dataset, stream, first, stop = request.dataset, new_stream(request), plan.first, plan.stop
    source, due = dataset.open(video), defaultdict(list)
    for share, cut in plan.cuts.items():
        due[cut].append(share)
    if isinstance(tpnet := stream.parts.detector, Tpnet) and tpnet.config.flow == "published":
        tpnet.pairs.given_flow = islice(published_flow(dataset, video), first, None)
    tubes: dict[int, list[Tube]] = {share: [] for share in plan.cuts}
    results, boxes, scores = [], [], []
    for frame in islice(source, first, stop):
        results.append(stream.step(frame.image, frame.time_s).to_json())
        found = stream.detections
        boxes.append(found.boxes if found else np.zeros((0, 4)))
        scores.append(found.scores if found else np.zeros(0))
        if plan.names and (shares := due.get(frame.index + 1)):
            ahead_s = np.arange(1, stop - frame.index) / float(source.rate)
            so_far = [
                replace(tube, label=plan.names[tube.label], start=first + tube.start)
                for tube in stream.tubes(trimmed=plan.trimmed, ahead_s=ahead_s.tolist())
                if tube.label in plan.names
            ]
            tubes |= dict.fromkeys(shares, so_far)
        note(f"{frame.time_s:.0f} s of {video}")
    if len(results) < stop - first:
        raise DataError(
            f"{dataset.video_path(video)}: ends after {first + len(results)} frames, but the "
            f"data set gives it {stop}. Copy the video again, or import the labels again."
        )
    tables = {str(share): TubeTable.of_tubes([each], plan.classes) for share, each in tubes.items()}
    seen = stacked(boxes, scores)
    tables[PEOPLE] = TubeTable.of_boxes(seen.videos, first + seen.starts, seen.boxes, seen.scores)
    return {"results": np.frombuffer(f"[{','.join(results)}]".encode(), np.uint8)} | {
        f"{name}.{column}": values
        for name, table in tables.items()
        for column, values in vars(table).items()
    }


def _joined(watched: Sequence[Arrays], name: int | str) -> TubeTable:
    """One table from that of each video."""
    columns = {f.name: [each[f"{name}.{f.name}"] for each in watched] for f in fields(TubeTable)}
    table = TubeTable(**{column: np.concatenate(parts) for column, parts in columns.items()})
    videos = np.repeat(np.arange(len(watched)), list(map(len, columns["starts"])))
    pools = np.cumsum([0, *map(len, columns["boxes"])])
    return replace(
        table, videos=videos, origins=table.origins + pools[videos], boxes=_tidy(table.boxes)
    )


def local_stream(request: Request) -> Stream:
    """One to look at in this process, which need not have a cluster's GPUs."""
    return new_stream(replace(request, device=request.parallelism.local_device))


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
    recogniser = local_stream(request).parts.recogniser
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
