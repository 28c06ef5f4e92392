"""Follows someone whom the detector has lost, by the pixels that differ from the empty room.

No detector finds everyone who lies on the floor from one picture.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from foreact.core.arrays import Bools, Floats
from foreact.core.boxes import areas, sizes
from foreact.core.frame import Frame
from foreact.tracking.appearance import colour_likeness
from foreact.tracking.background import Background
from foreact.tracking.track import Track

STEADY_S = 0.25  # for which the camera must have been still
MIN_AGE_S = 0.4  # of a track that is worth following
MIN_SIDE = 10  # pixels of the background's picture
REACH = 2.5  # box sizes a second, by which a silhouette may outgrow its last box
MIN_FILL = 0.05  # of the last detected box's area, that a silhouette must have
MAX_GROWTH = 1.7  # of that box's longer side
UNCHANGED = 0.75  # of a box before an unknown background: they have not moved
COLOURS_S = 1.5  # for this long after the last detection, the colours must be the person's
MIN_LIKENESS = 0.45
ELBOW_ROOM = 0.3  # in box sizes
SHRED = np.array([1.1, 0.7])  # of their width and height. Whoever goes down gets no narrower
LOWERED = 0.25  # of their height, by which someone who went down is lower than before
# The pose network finds anyone upright, and is often unsure of those who lie.
UPRIGHT_OPINION, LOW_OPINION = 0.35, 0.02
HELD_OPINION = 0.15  # for someone low who has no silhouette
UNMOVED = 2.2  # times as much is asked for something that has never moved
TRIAL_S = 0.5  # before an opinion on someone upright counts, as a fall takes that long to show
_SPECK, _GAP = np.ones((2, 2), np.uint8), np.ones((5, 5), np.uint8)


@dataclass
class _Loss:
    """How a track stood when the detector was last sure of it."""

    time_s: float
    box: Floats
    top: float  # the highest that its box had been of late
    width: float  # of that box
    height: float


class Silhouettes:
    def __init__(self) -> None:
        self.background = Background()
        self._losses: dict[Track, _Loss] = {}

    def follow(
        self, frame: Frame, lost: Sequence[Track], others: Sequence[Floats]
    ) -> dict[Track, Floats]:
        """The boxes of those of `lost` that are still there. `others` are the detected people."""
        self._losses = {
            track: self._losses.get(track) or _loss_of(track)
            for track in lost
            if track.age_s >= MIN_AGE_S
        }
        if not self._losses:
            return {}
        changed, background = self.background.changed(frame), self.background
        if frame.time_s - background.steady_since_s < STEADY_S:
            return {}
        clear, found = np.ones_like(changed), {}
        for box in others:
            clear[background.cells(box, 0.03)] = False
        for track, loss in self._losses.items():
            if (box := self._find(frame, track, loss, changed, clear)) is not None:
                found[track], clear[background.cells(box)] = box, False
        return found

    def _find(
        self, frame: Frame, track: Track, loss: _Loss, changed: Bools, clear: Bools
    ) -> Floats | None:
        background, last = self.background, track.boxes[-1]
        cells, lost_s = background.cells(last), frame.time_s - loss.time_s
        if max(clear[cells].shape) < MIN_SIDE or not clear[cells].size:
            return None
        at_side = min(last[0], frame.size[0] - last[2]) < 2 / background.scale
        if at_side and track.is_sliver:
            return None  # the last leg of someone who walks out
        low = _is_low(last, loss)
        if not low and not clear[background.cells(last, ELBOW_ROOM)].all():
            return (
                None  # the silhouettes of people on their feet merge, and the detector does better
            )
        needed_upright = UPRIGHT_OPINION * (1 if track.moved else UNMOVED)
        needed = LOW_OPINION if low or lost_s < TRIAL_S else needed_upright
        if track.opinion is None or track.opinion < needed:
            return None
        if low and lost_s > COLOURS_S and clear[cells].mean() < 0.6:
            return last  # a helper stands in front of them
        unknown = ~background.known[cells] & clear[cells]
        if unknown.mean() > 0.5 and (~changed[cells][unknown]).mean() >= UNCHANGED:
            return last if (low and track.moved) or track.opinion >= needed_upright else None

        reach = min(REACH * (frame.time_s - track.seen_s), 0.6) + 0.1
        area, mask = background.cells(last, reach), np.zeros_like(changed)
        mask[area] = (changed & background.known & clear)[area]
        mask = _touching(mask, cells)
        if mask.sum() < MIN_FILL * areas(loss.box) * background.scale**2:
            # Dark clothes on a dark floor, or a floor that was never seen without them.
            unclear = unknown.mean() > 0.2 or changed[cells].mean() > MIN_FILL
            return last if low and unclear and track.opinion >= HELD_OPINION else None
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        box = np.array([x, y, x + width, y + height]) / background.scale
        if sizes(box).max() > MAX_GROWTH * max(sizes(loss.box).max(), loss.height):
            return None
        if (sizes(box) < SHRED * [loss.width, loss.height]).all() and not (
            _is_low(loss.box, loss) or box[3] >= frame.size[1] - 2 / background.scale
        ):
            return None  # a part of someone who walks behind something
        colours = background.image[mask & changed]
        if lost_s < COLOURS_S and colour_likeness(track.appearance, colours) < MIN_LIKENESS:
            return None
        return box


def _loss_of(track: Track) -> _Loss:
    recent = track.path[track.path[:, 0] >= track.seen_s - 3, 1:]
    tallest = recent[sizes(recent)[:, 1].argmax()]
    return _Loss(track.seen_s, track.boxes[-1], tallest[1], *sizes(tallest))


def _is_low(box: Floats, loss: _Loss) -> bool:
    width, height = sizes(box)
    return bool(width > height or box[1] - loss.top > LOWERED * loss.height)


def _touching(mask: Bools, cells: tuple[slice, slice]) -> Bools:
    """The regions of `mask` that reach well into `cells`, without specks and with gaps closed."""
    tidy = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, _SPECK)
    count, labels = cv2.connectedComponents(cv2.morphologyEx(tidy, cv2.MORPH_CLOSE, _GAP))
    inside = np.bincount(labels[cells].ravel(), minlength=count)
    inside[0] = 0
    return (inside > 0.15 * inside.max())[labels]
