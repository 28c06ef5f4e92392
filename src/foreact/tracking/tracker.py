"""Joins each frame's detections to the people so far, blind to what they do."""

import copy
import itertools
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

import numpy as np

from foreact.core.arrays import Floats
from foreact.core.boxes import iou, iou_matrix, sizes
from foreact.core.detections import Detections
from foreact.core.frame import Frame
from foreact.core.results import Box
from foreact.tracking.association import START, STAY, Sighting, associate, is_swapped, sightings_of
from foreact.tracking.camera import Camera
from foreact.tracking.silhouettes import Silhouettes
from foreact.tracking.track import EVEN_OPINION, Track

NEWCOMER = 0.8  # of one sighting's strength is believed, where earlier frames showed no one
CONFIDENCE_S = 0.5  # the memory of a track's confidence
APPEARANCE_S = 1.0  # and of its appearance
OPINION_RATE = 0.25  # of each new opinion
DOUBT_WEIGHT, SUPPORT_WEIGHT = 0.5, 0.3  # of a lower and a higher one, on a score's log odds
CROWDED = 0.3  # a box that others cover this much says little about the appearance
CROWD_DOUBT = 6.0  # and a wholly covered one is this many times as noisy

KEEP_LOST_S = 4.0  # how long someone who was shown is waited for
KEEP_UNSURE_S = 0.5
LONGEST_PERIOD_S = 30.0  # between the snapshots of a slow camera, where those waits are in frames
KEEP_LOST_FRAMES = 2
CONSTANCY_RATE = 0.2
SHOW_HIDDEN_S = 1.0  # how long someone is shown who is hidden behind other people
HIDDEN_COVER = 0.3  # the share of their box that those must cover
DOUBLE_COVER = 0.25  # a new box this far inside others' may be a double of them,
PROBATION_S = 1.0  # and must last this long to be shown
SAME_PLACE_IOU = 0.3  # a box that nobody claims here is of whoever was here a moment ago
MOMENT_S = 0.6
# Among so many, an upright person who is lost is mostly hidden, and the box there is another's.
CROWD, LOW_SHAPE = 4, 0.7  # the last is a width in heights
MOVED_IOU = 0.35
# Furniture creeps over the threshold. Until so much of its box changes, it needs this strength.
STIRRED, STILL_STRENGTH = 0.015, 1.4

# Given the tracks on a frame, and those of them that cannot wait: for some, the joints and the
# chance that the box holds a person.
EstimatePoses = Callable[
    [Frame, Sequence[Track], Collection[Track]], Mapping[Track, tuple[Floats, float]]
]


class Tracker:
    """With `estimate_poses`, tracks get joints, a second opinion weighs on the detector's scores,
    and whoever the detector loses is followed by their silhouette.
    """

    def __init__(self, estimate_poses: EstimatePoses | None = None) -> None:
        self.detections: Detections | None = None  # the newest, with their scores as weighed
        self._estimate_poses, self._silhouettes = estimate_poses, Silhouettes()
        self._camera = Camera()
        self._tracks: list[Track] = []
        self._keys, self._ids = itertools.count(), itertools.count(1)
        self._last_s, self._size = -np.inf, (0, 0)

    def step(self, frame: Frame, detections: Detections, *, trusted: bool = False) -> list[Track]:
        """The tracks on this frame, oldest first. Those with an id are sure enough to show.

        `trusted` detections are the caller's own, and are neither doubted nor added to.
        """
        time_s, period_s = frame.time_s, frame.time_s - self._last_s
        doubts = self._estimate_poses is not None and not trusted
        tracks, sightings = self._awaited(frame), sightings_of(frame, detections)
        self._follow_camera(frame, tracks, sightings)
        guesses = {track: track.filter.after(time_s - track.seen_s) for track in tracks}
        expected = {track: guess.box for track, guess in guesses.items() if track.id}
        seen, followed = associate(guesses, sightings), {}
        if doubts:
            followed = self._recover(frame, tracks, sightings, seen, detections.sure)

        for track, sighting in seen.items():
            cover = _cover(sighting.box, (b for other, b in expected.items() if other is not track))
            _recognise(track, sighting, period_s, cover)
            if track not in followed:
                _move(track, frame, np.array(sighting.box), CROWD_DOUBT * cover)
        for track, box in followed.items():
            track.confidence *= 1 if track in seen else 1 - _rate(period_s, CONFIDENCE_S)
            _move(track, frame, box, 0)
        settled = [tuple(track.box.tolist()) for track in seen | followed if track.id]
        for track in tracks:
            if track not in seen and track not in followed:
                _miss(track, expected.get(track), time_s, settled)

        taken = {sighting.row for sighting in seen.values()}
        for sighting in sorted(sightings, key=lambda sighting: sighting.row):
            if sighting.row not in taken and sighting.strength >= START:
                tracks.append(self._start(frame, sighting, period_s <= KEEP_UNSURE_S))
                seen[tracks[-1]] = sighting
        self._add_poses(frame, list(seen | followed), detections.sure if doubts else None)
        self._score(seen, detections, doubts)
        for track in seen | followed:
            strength = _strength(track, detections.sure if doubts else None)
            if (
                track.number is None
                and strength >= 1
                and not (doubts and strength < STILL_STRENGTH and self._is_still(frame, track))
            ):
                self._number_or_not(frame, track, settled, doubts)
            track.id = track.number if strength >= STAY or track in followed else None
        if doubts:
            detected = (t.box for t in seen if t.id and t not in followed)
            unseen = (t.box for t in tracks if t in followed or _just_lost(t, time_s))
            self._silhouettes.background.learn(frame, detected, unseen)
        self._tracks, self._last_s, self._size = tracks, time_s, frame.size
        return [track for track in tracks if track in seen or track.id]

    def _awaited(self, frame: Frame) -> list[Track]:
        tracks, period_s = [], frame.time_s - self._last_s
        slow_s = (KEEP_LOST_FRAMES + 0.5) * period_s if period_s <= LONGEST_PERIOD_S else 0
        for track in self._tracks:
            doubtful = track.number is None and track.missed
            kept_s = KEEP_UNSURE_S if doubtful else max(KEEP_LOST_S, slow_s)
            if frame.time_s - track.seen_s <= kept_s:
                tracks.append(track)
                if frame.size != self._size:
                    track.rescale(frame.size[0] / self._size[0], frame.size[1] / self._size[1])
        return tracks

    def _follow_camera(
        self, frame: Frame, tracks: Sequence[Track], sightings: Sequence[Sighting]
    ) -> None:
        change = self._camera.step(frame, [track.box for track in tracks if not track.missed])
        if change.motion or change.upset == "cut":
            self._silhouettes.background.moved_s = frame.time_s
        for track in tracks:
            track.follow_camera(change)
            if is_swapped(track, sightings, frame.time_s):
                track.upset = "cut"
            if track.upset == "cut":
                track.id = None

    def _recover(
        self,
        frame: Frame,
        tracks: Sequence[Track],
        sightings: Sequence[Sighting],
        seen: dict[Track, Sighting],
        sure: float,
    ) -> dict[Track, Floats]:
        """Adds to `seen` those whose shape changed too fast, and finds the rest by their pixels."""
        recent = [t for t in tracks if t.id or _just_lost(t, frame.time_s)]
        if sum(track.number is not None for track in tracks) >= CROWD:
            recent = [track for track in recent if np.greater(*sizes(track.box) * [1, LOW_SHAPE])]
        for track in (track for track in recent if track not in seen):
            claimed = {sighting.row for other, sighting in seen.items() if other.number}
            free = [s for s in sightings if s.row not in claimed and s.strength >= START]
            overlaps = iou_matrix(track.box[None], np.reshape([s.box for s in free], (-1, 4)))[0]
            if overlaps.max(initial=0) >= SAME_PLACE_IOU:
                best = free[overlaps.argmax()]
                for rival in [other for other, sighting in seen.items() if sighting is best]:
                    del seen[rival]
                seen[track] = best
        sure_of = {
            track: np.array(sighting.box)
            for track, sighting in seen.items()
            if track.number and min(sighting.strength, _strength(track, sure)) >= STAY
        }
        lost = [track for track in recent if track not in sure_of]
        return self._silhouettes.follow(frame, lost, list(sure_of.values()))

    def _start(self, frame: Frame, sighting: Sighting, watched_before: bool) -> Track:
        track = Track(next(self._keys), first_s=frame.time_s, detections=1)
        track.confidence = sighting.strength * (NEWCOMER if watched_before else 1)
        track.appearance = sighting.appearance
        track.start_at(frame.time_s, sighting.box)
        return track

    def _add_poses(self, frame: Frame, tracks: Sequence[Track], sure: float | None) -> None:
        if self._estimate_poses is None:
            return
        # Whoever is about to appear has joints from their first frame.
        due = {t for t in tracks if not len(t.poses) and (t.id or _strength(t, sure) >= 1)}
        for track, (pose, opinion) in self._estimate_poses(frame, tracks, due).items():
            track.add_pose(frame.time_s, pose)
            rate = max(OPINION_RATE, 1 / len(track.poses))
            track.opinion = (1 - rate) * (track.opinion or opinion) + rate * opinion

    def _score(self, seen: Mapping[Track, Sighting], detections: Detections, doubts: bool) -> None:
        scores = detections.scores.astype(float)
        acting = detections.scores if detections.acting is None else detections.acting
        for track, sighting in seen.items():
            row = sighting.row
            score = float(scores[row])
            scores[row] = track.score = _weighed(score, track) if doubts else score
            track.acting = float(acting[row])
        self.detections = copy.replace(detections, scores=scores)

    def _is_still(self, frame: Frame, track: Track) -> bool:
        background = self._silhouettes.background
        watched = track.age_s > 0 and background.moved_s < track.first_s
        return watched and not track.moved and background.changed_share(frame, track.box) < STIRRED

    def _number_or_not(self, frame: Frame, track: Track, settled: list[Box], doubts: bool) -> None:
        if track.age_s >= PROBATION_S or _cover(track.box.tolist(), settled) < DOUBLE_COVER:
            track.number = next(self._ids)
            if doubts:
                self._silhouettes.background.forget(frame, track.box)


def _recognise(track: Track, sighting: Sighting, period_s: float, cover: float) -> None:
    """`cover` is the share of the sighting's box where other people should be."""
    track.detections += 1
    track.confidence += _rate(period_s, CONFIDENCE_S) * (sighting.strength - track.confidence)
    likeness = float(track.appearance.dot(sighting.appearance)) * (1 - cover)
    track.constancy += CONSTANCY_RATE * (likeness - track.constancy)
    rate = max(1 / track.detections, _rate(period_s, APPEARANCE_S)) * max(0.05, 1 - cover / CROWDED)
    if track.upset == "cut":  # where they were before says nothing of what they do
        track.start_at(track.seen_s, sighting.box)
    elif track.upset == "light":
        rate = max(rate, 1 - cover)
    track.upset = None
    blend = track.appearance + rate * (sighting.appearance - track.appearance)
    track.appearance = blend / math.sqrt(blend.dot(blend))


def _move(track: Track, frame: Frame, box: Floats, doubt: float) -> None:
    """The filter overshoots at the picture's edge, so it goes no further out than `box`."""
    seen = box.tolist()
    x1, y1, x2, y2 = track.filter.see(seen, frame.time_s - track.seen_s, doubt)
    x1, y1 = max(x1, min(seen[0], 0)), max(y1, min(seen[1], 0))
    x2, y2 = min(x2, max(seen[2], frame.size[0])), min(y2, max(seen[3], frame.size[1]))
    track.missed = False
    track.moved = track.moved or bool(iou(track.boxes[0], box) < MOVED_IOU)
    track.see(frame.time_s, box)
    track.place(frame.time_s, np.array([x1, y1, x2, y2]) if x1 < x2 and y1 < y2 else box)


def _miss(track: Track, expected: Box | None, time_s: float, settled: list[Box]) -> None:
    """Someone who was not detected stays shown for a moment, if other people explain why."""
    recent = time_s - track.seen_s <= min(SHOW_HIDDEN_S, track.age_s / 2)
    track.missed = True
    if expected and recent and _cover(expected, settled) >= HIDDEN_COVER:
        track.place(time_s, np.array(expected))
    else:
        track.id = None


def _just_lost(track: Track, time_s: float) -> bool:
    lost = track.number is not None and track.missed and track.upset != "cut"
    return lost and time_s - track.seen_s <= MOMENT_S


def _strength(track: Track, sure: float | None) -> float:
    """The confidence, weighed by the second opinion if the detector's `sure` score is given."""
    if sure is None:
        return track.confidence
    return _weighed(track.confidence * sure, track) / sure


def _weighed(score: float, track: Track) -> float:
    """The pose network doubts many who lie, so it counts little against someone who has moved."""
    if track.opinion is None:
        return score
    opinion = min(max(track.opinion, 0.4 if track.moved else 0.02), 0.95)
    odds = opinion / (1 - opinion) * (1 - EVEN_OPINION) / EVEN_OPINION
    factor = odds ** (DOUBT_WEIGHT if odds < 1 else SUPPORT_WEIGHT)
    return float(score * factor / (1 - score + score * factor))


def _rate(period_s: float, memory_s: float) -> float:
    return -math.expm1(-period_s / memory_s)


def _cover(box: Box, others: Iterable[Box]) -> float:
    """Roughly the share of `box` that `others` cover."""
    x1, y1, x2, y2 = box
    shared = sum(
        (min(x2, right) - max(x1, left)) * (min(y2, bottom) - max(y1, top))
        for left, top, right, bottom in others
        if left < x2 and right > x1 and top < y2 and bottom > y1
    )
    return min(shared / max((x2 - x1) * (y2 - y1), 1), 1.0)
