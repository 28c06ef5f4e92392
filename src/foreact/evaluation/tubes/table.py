"""Many videos' tubes as parallel arrays, and their overlaps. A lone box is a tube of one frame."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from foreact.core.arrays import Bools, Floats, Ints
from foreact.core.boxes import iou
from foreact.core.tube import Tube

CHUNK_BOXES = 16_384  # pairs of boxes that are compared at once: this many stay in the cache


@dataclass(frozen=True, eq=False)
class TubeTable:
    """N tubes over a pool of B boxes, which selections and cuts share."""

    videos: Ints  # (N,) index
    labels: Ints  # (N,) index
    starts: Ints  # (N,) the first frame
    stops: Ints  # (N,) the frame after the last
    scores: Floats  # (N,)
    origins: Ints  # (N,) a tube's box on frame f is boxes[origin + f]
    boxes: Floats  # (B, 4)
    box_scores: Floats  # (B,) NaN for a box that was not seen on its own frame

    @classmethod
    def of_tubes(cls, by_video: Iterable[Iterable[Tube]], classes: Sequence[str]) -> Self:
        """Each tube with its future."""
        index = {name: label for label, name in enumerate(classes)}
        rows, scores = [], []
        boxes: list[Floats] = [np.zeros((0, 4))]
        box_scores: list[Floats] = [np.zeros(0)]
        for video, tubes in enumerate(by_video):
            for tube in tubes:
                rows.append((video, index[tube.label], tube.start, tube.stop + len(tube.future)))
                scores.append(tube.score)
                boxes += [tube.boxes, tube.future]
                seen = tube.frame_scores
                seen = np.full(len(tube.boxes), tube.score) if seen is None else seen
                box_scores += [seen, np.full(len(tube.future), np.nan)]
        videos, labels, starts, stops = np.array(rows, np.int64).reshape(-1, 4).T
        pool = np.concatenate(boxes), np.concatenate(box_scores)
        return cls(videos, labels, starts, stops, np.array(scores), origins(starts, stops), *pool)

    @classmethod
    def of_boxes(
        cls, videos: Ints, frames: Ints, boxes: Floats, scores: Floats, labels: Ints | None = None
    ) -> Self:
        labels = np.zeros_like(videos) if labels is None else labels
        places = np.arange(len(frames)) - frames
        return cls(videos, labels, frames, frames + 1, scores, places, boxes, scores)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: Ints | Bools) -> Self:
        fields = ("videos", "labels", "starts", "stops", "scores", "origins")
        return replace(self, **{name: getattr(self, name)[rows] for name in fields})

    def box_on(self, frames: Ints) -> Floats:
        """(N, 4) each tube's box on its own frame of `frames`."""
        return self.boxes.take(self.origins + frames, axis=0)

    def before(self, frames: Ints) -> Self:
        """The parts before each video's frame of `frames`. Emptied tubes are dropped."""
        stops = np.minimum(self.stops, frames[self.videos])
        return replace(self, stops=stops)[stops > self.starts]

    def since(self, frames: Ints) -> Self:
        """The parts that `before` leaves."""
        starts = np.maximum(self.starts, frames[self.videos])
        return replace(self, starts=starts)[self.stops > starts]

    def detections(self) -> Self:
        """Every seen box as a tube of its own, with its own score."""
        rows, frames = ranges(self.starts, self.stops)
        whole = self[rows]
        scores = self.box_scores[whole.origins + frames]
        return replace(whole, starts=frames, stops=frames + 1, scores=scores)[~np.isnan(scores)]

    def with_own_boxes(self) -> Self:
        """The tubes over a pool of their own, where every box has its tube's score."""
        rows, frames = ranges(self.starts, self.stops)
        boxes, places = self[rows].box_on(frames), origins(self.starts, self.stops)
        return replace(self, origins=places, boxes=boxes, box_scores=self.scores[rows])

    def unlabelled(self) -> Self:
        return replace(self, labels=np.zeros_like(self.labels))

    def distinct(self) -> Self:
        """Of single boxes that are the same on one frame, the one with the highest score."""
        keys = np.column_stack([self.videos, self.starts, self.box_on(self.starts)])
        order = np.lexsort((-self.scores, *keys.T))
        new = np.diff(keys[order], axis=0, prepend=np.nan).any(1)
        return self[np.sort(order[new])]

    def best_of_each_video(self) -> Ints:
        """The row of the highest score, for each video that has tubes."""
        order = np.argsort(-self.scores, kind="stable")
        return order[np.unique(self.videos[order], return_index=True)[1]]


def origins(starts: Ints, stops: Ints) -> Ints:
    """For tubes whose boxes lie one after the other in the pool."""
    return np.asarray(np.cumsum(stops - starts) - stops)


def ranges(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """All of the ranges end to end: which one each value comes from, and the values."""
    rows = np.repeat(np.arange(len(starts)), stops - starts)
    return rows, np.arange(len(rows)) - origins(starts, stops)[rows]


def meetings(a: TubeTable, b: TubeTable | None = None) -> tuple[Ints, Ints]:
    """The pairs of rows of one video and class that share a frame: across two tables, or in one."""
    tables = [a] if b is None else [a, b]
    classes = 1 + max(int(table.labels.max(initial=0)) for table in tables)
    frames = 1 + max(int(table.stops.max(initial=0)) for table in tables)
    # With all videos and classes laid along one axis, tubes meet where their intervals do.
    spans = []
    for table in tables:
        shift = (table.videos * classes + table.labels) * frames
        order = np.argsort(shift + table.starts, kind="stable")
        spans.append((order, (shift + table.starts)[order], (shift + table.stops)[order]))
    (order_a, starts_a, stops_a), (order_b, starts_b, stops_b) = spans[0], spans[-1]
    if b is None:
        first, second = ranges(np.arange(1, len(a) + 1), starts_a.searchsorted(stops_a))
        return order_a[first], order_a[second]
    a_first = ranges(starts_b.searchsorted(starts_a), starts_b.searchsorted(stops_a))
    b_first = ranges(starts_a.searchsorted(starts_b, "right"), starts_a.searchsorted(stops_b))
    return order_a[np.r_[a_first[0], b_first[1]]], order_b[np.r_[a_first[1], b_first[0]]]


def tube_iou(a: TubeTable, b: TubeTable) -> Floats:
    """Row by row: the mean box IoU over the shared frames, times their share of the whole span."""
    starts = np.maximum(a.starts, b.starts)
    stops = np.maximum(np.minimum(a.stops, b.stops), starts)
    totals = np.zeros(len(a))
    chunks = np.cumsum(stops - starts) // CHUNK_BOXES
    for rows in np.split(np.arange(len(a)), np.flatnonzero(np.diff(chunks)) + 1):
        pairs, frames = ranges(starts[rows], stops[rows])
        # In column order, NumPy's inner loops run along the boxes and not along their corners.
        ours, theirs = (
            np.asfortranarray(table.boxes.take(table.origins[rows][pairs] + frames, axis=0))
            for table in (a, b)
        )
        totals[rows] = np.bincount(pairs, iou(ours, theirs), len(rows))
    return np.asarray(totals / (np.maximum(a.stops, b.stops) - np.minimum(a.starts, b.starts)))
