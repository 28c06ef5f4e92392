"""Runs a `Stream` once over each scored video, for its tubes or for each clip's class."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np

from foreact.core.arrays import Floats
from foreact.core.cache import Arrays, cache_folder, digest, file_stamp, load_arrays, save_arrays
from foreact.core.errors import DataError
from foreact.core.progress import QUIET, log
from foreact.core.results import Result
from foreact.core.tube import Tube
from foreact.detection.tpnet.detector import Tpnet
from foreact.detection.tpnet.flow_images import published_flow
from foreact.evaluation import Evaluation, clips, tubes
from foreact.evaluation.clips import Clip, ClipAnswer
from foreact.evaluation.tubes.average_precision import stacked
from foreact.evaluation.tubes.displayed import Shown
from foreact.evaluation.tubes.predictions import SHARES, WHOLE, Predictions, write_predictions
from foreact.evaluation.tubes.table import TubeTable
from foreact.evaluation.tubes.truth import read_truth
from foreact.jobs.evaluate.request import Request
from foreact.jobs.parallel import Note
from foreact.stream import Stream

PEOPLE = "people"  # beside the shares, among a video's tables


class _Plan(NamedTuple):
    """What to take from one video."""

    first: int
    stop: int
    cuts: dict[int, int]  # for each share, the first unseen frame
    trimmed: bool
    names: dict[str, str]  # the data set's name for each class of the model
    classes: list[str]  # the data set's


def evaluate_tubes(request: Request) -> Evaluation:
    protocol = tubes.Protocol().changed(request.settings)
    truth = read_truth(request.dataset, request.split, request.part)
    names, notes = _shared_classes(request, truth.classes)
    cuts = {share: truth.cuts(share) for share in (SHARES if truth.tubes else [WHOLE])}
    plans, trimmed = {}, truth.trimmed
    for index, video in enumerate(truth.videos):
        own = {share: int(each[index]) for share, each in cuts.items()}
        first, stop = int(truth.firsts[index]), int(truth.stops[index])
        plans[video] = _Plan(first, stop, own, trimmed, names, truth.classes)
    watched, shown = _each_video(request, _find_tubes, plans), Shown()
    for video, arrays in zip(truth.videos, watched, strict=True):
        results = map(Result.from_dict, json.loads(arrays.pop("results").tobytes()))
        by_frame = dict(enumerate(results, plans[video].first))
        shown.add(video, by_frame, request.dataset.boxes(video), names)
    by_share = {share: _joined(watched, share) for share in cuts}
    predictions = Predictions(by_share, _joined(watched, PEOPLE))
    if request.out:
        write_predictions(request.out / "predictions.csv", predictions, truth)
    found = tubes.score(predictions, truth, protocol).noting(notes if truth.actions else [])
    return replace(
        found,
        scores=found.scores | shown.scores(),
        answers=shown.answers,
        forecast_error=shown.forecast_error(),
        resampled=found.resampled | shown.resampled(),
    )


def evaluate_clips(request: Request) -> Evaluation:
    request.refuse_settings()
    truth = clips.read_truth(request.dataset, request.split, request.part)
    names, notes = _shared_classes(request, truth.classes)
    plans = {video: ([*own], names) for video, own in groupby(truth.clips, lambda c: c.video)}
    watched = _each_video(request, _classify_clips, plans)
    rows = (row for each in watched for row in json.loads(str(each["answers"])))
    return clips.score(list(map(ClipAnswer._make, rows)), truth).noting(notes)


def _new_stream(request: Request) -> Stream:
    return Stream(
        *request.models,
        detector=request.detector,
        actions=request.actions,
        max_side=request.max_side,
        device=request.device,
        keep_tubes=True,
        progress=request.progress,
    )


def local_stream(request: Request) -> Stream:
    """One to look at in this process, which need not have a cluster's GPUs."""
    return _new_stream(replace(request, device=request.parallelism.local_device))


def _each_video[Plan](
    request: Request, watch: Callable[[Request, str, Plan, Note], Arrays], plans: Mapping[str, Plan]
) -> list[Arrays]:
    """What `watch` gives for each video, in order, on however many workers.

    Results stay in the cache until the last video is done, so that a killed command can go on.
    One is taken from there only for the same file, models and plan.
    """
    dataset, folder = request.dataset, cache_folder("evaluating")
    models = [part.model.manifest for part in local_stream(request).parts.chosen.values()]
    job = digest(models, list(request.actions), request.max_side, request.device)
    paths = {video: dataset.video_path(video) for video in plans}
    kept, results = {}, {}
    for video, path in paths.items():
        name = digest(job, file_stamp(path), dataset.facts(video), plans[video])
        kept[video] = folder / f"{name}.npz"
        with suppress(FileNotFoundError):
            results[video] = load_arrays(kept[video])
    if results:
        log.info(f"Skipping the {len(results)} videos that an earlier command finished.")
    left = {video: path for video, path in paths.items() if video not in results}
    title, quiet = f"Watching {dataset.name}", replace(request, progress=QUIET)

    def work(video: str, note: Note) -> Arrays:
        return watch(quiet, video, plans[video], note)

    for video, arrays in request.parallelism.map(work, left, request.progress, title):
        results[video] = arrays
        save_arrays(kept[video], arrays)
    for path in kept.values():
        path.unlink(missing_ok=True)
    return [results[video] for video in plans]


def _find_tubes(request: Request, video: str, plan: _Plan, note: Note) -> Arrays:
    """The video's results as JSON, and the columns of a table for each share and for PEOPLE."""
    dataset, stream, first, stop = request.dataset, _new_stream(request), plan.first, plan.stop
    source, due = dataset.open(video), defaultdict(list)
    for share, cut in plan.cuts.items():
        due[cut].append(share)
    if isinstance(tpnet := stream.parts.detector, Tpnet) and tpnet.config.flow == "published":
        tpnet.pairs.given_flow = islice(published_flow(dataset, video), first, None)
    by_share: dict[int, list[Tube]] = {share: [] for share in plan.cuts}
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
            by_share |= dict.fromkeys(shares, so_far)
        note(f"{frame.time_s:.0f} s of {video}")
    if len(results) < stop - first:
        raise DataError(
            f"{dataset.video_path(video)}: ends after {first + len(results)} frames, but the "
            f"data set gives it {stop}. Copy the video again, or import the labels again."
        )
    tables = {
        str(share): TubeTable.of_tubes([each], plan.classes) for share, each in by_share.items()
    }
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


def _classify_clips(
    request: Request, video: str, plan: tuple[list[Clip], dict[str, str]], note: Note
) -> Arrays:
    """Each clip's answer, as JSON. Clips may overlap, so each has its own stream."""
    own, names = plan
    waiting, answers = list(enumerate(own)), [ClipAnswer()] * len(own)
    running: dict[int, tuple[int, Stream]] = {}  # by the clip's place: its first frame and stream
    for frame in request.dataset.open(video):
        for place in [place for place in running if own[place].end_s <= frame.time_s]:
            answers[place] = _best_class(*running.pop(place), names)
        while waiting and waiting[0][1].start_s <= frame.time_s:
            running[waiting.pop(0)[0]] = frame.index, _new_stream(request)
        if not running and not waiting:
            break
        for _, stream in running.values():
            stream.step(frame.image, frame.time_s)
        note(f"{frame.time_s:.0f} s of {video}")
    for place, (first, stream) in running.items():
        answers[place] = _best_class(first, stream, names)
    return {"answers": np.array(json.dumps(answers))}


def _best_class(first: int, stream: Stream, names: Mapping[str, str]) -> ClipAnswer:
    for tube in stream.tubes(trimmed=True) if names else ():
        if tube.label in names:
            boxes = tube.boxes.round(1).tolist()
            return ClipAnswer(names[tube.label], tube.score, first + tube.start, boxes)
    return ClipAnswer()


def _shared_classes(request: Request, labelled: Sequence[str]) -> tuple[dict[str, str], list[str]]:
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
