"""Average precision of boxes and tubes, by the ACT protocol."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from foreact.core.arrays import Bools, Floats, Ints
from foreact.evaluation.resampling import class_mean
from foreact.evaluation.tubes.table import TubeTable, meetings, tube_iou

TUBE_NMS_IOU = 0.3
SHUFFLED_GUESSES, MIN_SHUFFLES, MAX_SHUFFLES = 400_000, 2, 500  # fewer guesses need more orders
RECALL_STEPS = 200  # of a class, under weights. Up to this many hits, the area is exact


class Scene(NamedTuple):
    """One frame's guesses and labels."""

    boxes: Floats  # (N, 4)
    scores: Floats  # (N,)
    truth: Floats  # (M, 4)
    ignore: Bools  # (M,)


def box_ap(scenes: Iterable[Scene], threshold: float = 0.5) -> float:
    """Average precision of boxes of one class. A guess on an ignored box does not count."""
    scenes = list(scenes)
    guesses = stacked([scene.boxes for scene in scenes], [scene.scores for scene in scenes])
    truth = stacked([scene.truth for scene in scenes], [~scene.ignore for scene in scenes])
    wanted = truth.scores > 0
    ap = average_precision(guesses, truth[wanted], 1, [threshold], ignored=truth[~wanted])
    return float(np.nan_to_num(ap[0, 0]))


def stacked(boxes: Sequence[Floats], scores: Sequence[Floats | Bools]) -> TubeTable:
    """Each frame's boxes and scores, as a table of one video."""
    frames = np.repeat(np.arange(len(boxes)), [len(each) for each in boxes])
    all_boxes = np.concatenate([np.zeros((0, 4)), *boxes])
    all_scores: Floats = np.concatenate([np.zeros(0), *scores], dtype=np.float64)
    return TubeTable.of_boxes(np.zeros_like(frames), frames, all_boxes, all_scores)


def video_ap(
    tubes: TubeTable,
    truth: TubeTable,
    classes: int,
    thresholds: Sequence[float],
    *,
    envelope: bool = False,
    shuffled: bool = False,
) -> Floats:
    """`average_precision` of the tubes that suppression leaves."""
    kept = tubes[survivors(tubes)]
    return average_precision(kept, truth, classes, thresholds, envelope=envelope, shuffled=shuffled)


def average_precision(
    guesses: TubeTable,
    truth: TubeTable,
    classes: int,
    thresholds: Sequence[float],
    *,
    ignored: TubeTable | None = None,
    envelope: bool = False,
    shuffled: bool = False,
) -> Floats:
    """(thresholds, classes) from 0 to 1; NaN for a class without truth.

    `ignored` holds boxes of any class that are neither found nor missed. The area under the
    precision-recall points is ACT's trapezoid, or with `envelope` that of VOC. `shuffled` is
    for guesses whose scores rank nothing: it gives the mean over many orders of the videos.
    """
    hits, counted = judge(guesses, truth, thresholds, ignored)
    order = np.lexsort((-guesses.scores, guesses.labels))
    ends = np.cumsum(np.bincount(guesses.labels, minlength=classes))
    wanted = np.bincount(truth.labels, minlength=classes)
    areas = np.full((len(thresholds), classes), np.nan)
    shuffles = min(max(SHUFFLED_GUESSES // max(hits.size, 1), MIN_SHUFFLES), MAX_SHUFFLES)
    for label, ranked in enumerate(np.split(order, ends[:-1])):
        if wanted[label]:
            orders = _shuffled(ranked, guesses.videos, shuffles) if shuffled else ranked[None]
            each = _area(hits[:, orders], counted[:, orders], envelope)
            areas[:, label] = each.mean(1) / wanted[label]
    return areas


def weighted_map(
    guesses: TubeTable,
    truth: TubeTable,
    thresholds: Sequence[float],
    weights: Floats,
    *,
    ignored: TubeTable | None = None,
    envelope: bool = False,
) -> Floats:
    """(thresholds, W) the classes' mean AP, with each video counted as often as (W, V) says."""
    hits, counted = judge(guesses, truth, thresholds, ignored)
    order, videos = np.argsort(-guesses.scores, kind="stable"), weights.shape[1]
    labels = np.unique(truth.labels)
    areas = np.zeros((len(thresholds), len(weights), len(labels)))
    wanted = np.zeros(areas.shape[1:])
    for place, label in enumerate(labels):
        own = np.bincount(truth.videos[truth.labels == label], minlength=videos)
        wanted[:, place] = weights @ own.astype(weights.dtype)
        ranked = order[guesses.labels[order] == label]
        for area, right, counts in zip(areas, hits[:, ranked], counted[:, ranked], strict=True):
            if not (total := int(right.sum())):
                continue
            # Each guess joins the next hit, so that a table of videos by steps holds them all.
            steps = min(total, RECALL_STEPS)
            cells = guesses.videos[ranked] * (steps + 1) + (right.cumsum() - right) * steps // total
            gained, tried = (
                weights @ np.bincount(cells, each, videos * (steps + 1)).reshape(videos, -1)
                for each in (right, counts)
            )
            found, made = gained.cumsum(1), tried.cumsum(1)
            after = found / np.maximum(made, 1)
            before = np.where(made > gained, (found - gained) / np.maximum(made - gained, 1), 1)
            peaks = np.maximum.accumulate(after[:, ::-1], axis=1)[:, ::-1]
            area[:, place] = (gained * (peaks if envelope else (before + after) / 2)).sum(1)
    return class_mean(areas, wanted)


def _shuffled(rows: Ints, videos: Ints, count: int) -> Ints:
    """(count, rows) orders of `rows` in which each video's stay together."""
    lots = np.random.default_rng(0).random((count, 1 + videos.max(initial=0)))
    return rows[np.argsort(lots[:, videos[rows]], kind="stable")]


def judge(
    guesses: TubeTable, truth: TubeTable, thresholds: Sequence[float], ignored: TubeTable | None
) -> tuple[Bools, Bools]:
    """(thresholds, guesses) twice: which guesses are right, and which count at all."""
    ours, theirs = meetings(guesses, truth)
    overlaps = tube_iou(guesses[ours], truth[theirs])
    # By falling score, each guess takes the free truth that it overlaps most.
    order = np.lexsort((theirs, -overlaps, ours, -guesses.scores[ours]))
    hits = np.zeros((len(thresholds), len(guesses)), bool)
    for row, threshold in zip(hits, thresholds, strict=True):
        close = order[overlaps[order] >= threshold]
        right: set[int] = set()
        taken: set[int] = set()
        for guess, true in zip(ours[close].tolist(), theirs[close].tolist(), strict=True):
            if guess not in right and true not in taken:
                right.add(guess)
                taken.add(true)
        row[list(right)] = True
    excuses = np.zeros(len(guesses))
    if ignored:
        ours, theirs = meetings(guesses.unlabelled(), ignored.unlabelled())
        np.maximum.at(excuses, ours, tube_iou(guesses[ours], ignored[theirs]))
    return hits, hits | (excuses < np.array(thresholds)[:, None])


def survivors(tubes: TubeTable, threshold: float = TUBE_NMS_IOU) -> Bools:
    """Greedy non-maximum suppression within each video and class."""
    order = np.argsort(-tubes.scores, kind="stable")
    ranked = tubes[order]
    pairs = np.sort(meetings(ranked), axis=0)
    better, worse = pairs[:, tube_iou(ranked[pairs[0]], ranked[pairs[1]]) > threshold]
    by_rank = np.argsort(better)
    dropped: set[int] = set()
    for winner, loser in zip(better[by_rank].tolist(), worse[by_rank].tolist(), strict=True):
        if winner not in dropped:
            dropped.add(loser)
    kept = np.ones(len(tubes), bool)
    kept[order[list(dropped)]] = False
    return kept


def _area(hits: Bools, counted: Bools, envelope: bool) -> Floats:
    """For each row of ranked guesses, the sum of the precisions at which recall rises."""
    found, made = hits.cumsum(-1), counted.cumsum(-1)
    precision = np.where(made, found / np.maximum(made, 1), 1)
    if envelope:
        heights = np.maximum.accumulate(precision[..., ::-1], axis=-1)[..., ::-1]
    else:
        heights = (precision + np.insert(precision, 0, 1, axis=-1)[..., :-1]) / 2
    return np.asarray((heights * hits).sum(-1))
