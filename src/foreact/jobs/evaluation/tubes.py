"""Scores who is there and what they do: a model's tubes, or those of a predictions file."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from foreact.core.arrays import Floats
from foreact.core.errors import DataError
from foreact.core.evaluation import Confusion, Evaluation
from foreact.core.tube import PERSON
from foreact.data.dataset import Dataset
from foreact.data.footage import check_length
from foreact.data.tables import read_table
from foreact.jobs.evaluation import Request
from foreact.tubes.mistakes import worst_mistakes
from foreact.tubes.predictions import Predictions, read_predictions, write_predictions
from foreact.tubes.scores import Protocol, Scorer
from foreact.tubes.truth import ENDLESS, Extent, Truth, read_truth
from foreact.video.files import survey


def score(request: Request) -> Evaluation:
    protocol, dataset = Protocol().changed(request.settings), request.dataset
    extents = [_extent(dataset, video) for video in request.videos()]
    truth = read_truth(dataset, request.chosen_split, request.part, extents)
    if not truth.people:
        raise DataError(
            f"{dataset.root / 'boxes.csv'}: the {request.part} videos have no boxes to score "
            "against. Label some, or choose another --split."
        )
    streamed = None
    if request.predictions:
        predictions = read_predictions(request.predictions, truth, _known_videos(dataset))
        notes = list(_file_notes(truth, predictions))
    else:
        from foreact.jobs.evaluation.streaming import Streamed

        streamed = Streamed(request, truth)
        predictions = streamed.predictions()
        notes = streamed.notes if truth.actions else []
        if request.out:
            write_predictions(request.out / "predictions.csv", predictions, truth)

    scorer = Scorer(truth, protocol)
    scores = scorer.scores(predictions, _prior(request)) | (
        streamed.shown.scores() if streamed else {}
    )
    absent = sorted(
        set(truth.classes) - {truth.classes[c] for c in np.unique(truth.actions.labels)}
    )
    scores |= {
        "videos": len(truth.videos),
        "classes_without_truth": absent,
        "protocol": protocol.sentence(),
        "notes": [*notes, *_notes(dataset, truth, predictions, absent)],
    }
    return Evaluation(
        scores,
        _confusion(scorer, predictions) if truth.actions else None,
        streamed.shown.answers if streamed else [],
        streamed.shown.forecast_error() if streamed else None,
        worst_mistakes(truth, predictions, protocol.iou),
    )


def _extent(dataset: Dataset, video: str) -> Extent:
    """As the data set states it, or else from the video itself."""
    frames, size = dataset.facts(video).frames, dataset.facts(video).size
    if not (frames and size) and dataset.has_video(video):
        times_s, size = survey(dataset.video_path(video))
        frames = frames or len(times_s)
    check_length(dataset, video, frames or ENDLESS)
    return Extent(frames or ENDLESS, size or Extent().size)


def _known_videos(dataset: Dataset) -> set[str]:
    """A video with nobody in it may be named in splits.csv alone."""
    path = dataset.root / "splits.csv"
    listed = read_table(path, {"video": pl.String})["video"] if path.is_file() else ()
    return {*dataset.videos, *listed}


def _prior(request: Request) -> Floats:
    """(C,) the number of training videos with each class; of scored ones when none trains."""
    dataset, split = request.dataset, request.chosen_split
    counts = dict.fromkeys([*dataset.actions, PERSON], 0.0)
    for rows in map(dataset.boxes, {*split.train, *split.val} or request.videos()):
        for label in np.unique(rows.labels):
            counts[rows.names[label]] += 1
    return np.array([1 + counts[name] for name in dataset.actions])


def _confusion(scorer: Scorer, predictions: Predictions) -> Confusion:
    classes = scorer.truth.classes
    counts = np.zeros((len(classes), len(classes) + 1), int)
    np.add.at(counts, scorer.answers(predictions.final), 1)
    return Confusion(classes, counts.tolist())


def _file_notes(truth: Truth, predictions: Predictions) -> Iterator[str]:
    if truth.tubes and truth.lengths_known and len(predictions.by_share) == 1 and predictions.final:
        yield (
            "The predictions have no shares in a column observed, so the curves cut the finished "
            "tubes. Those may have seen the whole video, and then p_map and c_map are no forecast."
        )


def _notes(
    dataset: Dataset, truth: Truth, predictions: Predictions, absent: list[str]
) -> Iterator[str]:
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
    if PERSON not in dataset.box_table["label"]:
        yield "Only actors are labelled, so person_ap counts any bystander as a false detection."
