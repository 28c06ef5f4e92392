"""Scores a tubes model where actions are labelled without boxes: one answer for each segment."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from foreact.core.cache import Arrays
from foreact.core.errors import DataError
from foreact.core.evaluation import Confusion, Evaluation, Mistake
from foreact.core.progress import QUIET
from foreact.core.settings import Settings
from foreact.data.splits import Split
from foreact.jobs.evaluation import Request
from foreact.jobs.evaluation.each_video import each_video
from foreact.jobs.evaluation.streaming import local_stream, new_stream, shared_classes
from foreact.jobs.parallel import Note
from foreact.stream import Stream
from foreact.tubes.mistakes import MOST

PROTOCOL = "Each labelled segment is watched on its own, and answered by its best tube's class."


class _Segment(NamedTuple):
    start_s: float
    end_s: float
    action: str


def score(request: Request) -> Evaluation:
    Settings().changed(request.settings)  # there are none, and a given one must not pass unnoticed
    dataset, split, videos = request.dataset, request.chosen_split, request.videos()
    classes = sorted(dataset.segment_table["action"].unique())
    shared, notes = shared_classes(request, classes)
    segments = {video: _segments(request, split, request.part, video) for video in videos}
    quiet = replace(request, progress=QUIET)

    def watch(video: str, note: Note) -> Arrays:
        answers = _answers(quiet, video, list(segments[video]), shared)
        return {"answers": np.array(json.dumps(list(answers)))}

    facts = {video: (video, segments[video], shared) for video in videos}
    watched = each_video(request, local_stream(request), watch, facts)
    rows = (row for each in watched for row in json.loads(str(each["answers"])))
    answers = [Mistake._make([*row[:-1], row[-1] and tuple(row[-1])]) for row in rows]
    if not answers:
        raise DataError(
            f"{dataset.root / 'segments.csv'}: no segment lies in the {request.part} videos. "
            "Label some, or choose another --split."
        )
    counts = np.zeros((len(classes), len(classes) + 1), int)
    for answer in answers:
        counts[classes.index(answer.truth), [*classes, None].index(answer.predicted)] += 1
    totals = dict(zip(classes, counts.sum(1).tolist(), strict=True))
    taught = Counter(s.action for v in split.train for s in _segments(request, split, "train", v))
    commonest = (taught or Counter(totals)).most_common(1)[0][0]
    by_class = zip(classes, counts.diagonal().tolist(), strict=True)
    scores = {
        "accuracy": 100 * int(counts.trace()) / len(answers),
        "per_class": {
            "accuracy": {c: 100 * right / totals[c] for c, right in by_class if totals[c]}
        },
        "baselines": {"class_prior": {"accuracy": 100 * totals[commonest] / len(answers)}},
        "segments": len(answers),
        "protocol": PROTOCOL,
        "notes": notes,
    }
    wrong = sorted((a for a in answers if a.predicted != a.truth), key=lambda a: -a.score)
    return Evaluation(scores, Confusion(classes, counts.tolist()), mistakes=wrong[:MOST])


def _segments(request: Request, split: Split, part: str, video: str) -> list[_Segment]:
    rows = request.dataset.segment_table.filter(video=video).select("start", "end", "action")
    own = split.span(part, video).holds_times(rows["start"].to_numpy())
    return sorted(_Segment(*row) for row in rows.filter(own).rows())


def _answers(
    request: Request, video: str, waiting: list[_Segment], classes: Mapping[str, str]
) -> Iterator[Mistake]:
    """Right ones too. Segments may overlap, so each has its own stream."""

    def answer(segment: _Segment, first: int, stream: Stream) -> Mistake:
        tubes = stream.tubes(trimmed=True) if classes else []
        best = next((tube for tube in tubes if tube.label in classes), None)
        if best is None:
            return Mistake(video, first, segment.action, None, 0.0)
        middle = len(best.boxes) // 2
        label, box = classes[best.label], tuple(best.boxes[middle].tolist())
        return Mistake(video, first + middle, segment.action, label, best.score, None, box)

    running: list[tuple[_Segment, int, Stream]] = []
    for frame in request.dataset.open(video):
        yield from (answer(*each) for each in running if each[0].end_s <= frame.time_s)
        running = [each for each in running if each[0].end_s > frame.time_s]
        while waiting and waiting[0].start_s <= frame.time_s:
            running.append((waiting.pop(0), frame.index, new_stream(request)))
        if not running and not waiting:
            break
        for _, _, stream in running:
            stream.step(frame.image, frame.time_s)
    yield from (answer(*each) for each in running)
    yield from (Mistake(video, 0, segment.action, None, 0.0) for segment in waiting)
