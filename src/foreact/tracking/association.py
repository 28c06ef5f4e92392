"""Which detection is which track, by motion, size and appearance."""

import math
from bisect import bisect
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import lap  # SciPy's import would take longer than a run's start
import numpy as np

from foreact.core.arrays import Floats
from foreact.core.boxes import iou
from foreact.core.detections import Detections
from foreact.core.frame import Frame
from foreact.core.results import Box
from foreact.tracking.appearance import appearance_of
from foreact.tracking.box_filter import Guess, centre_and_size
from foreact.tracking.track import Track

# Strengths: scores as multiples of the detector's sure score. An id takes a confidence of 1.
FOLLOW = 0.3  # weaker boxes are dropped
START = 0.5  # weaker boxes only continue tracks
STAY = 0.75  # someone with an id is shown while their confidence is above this
WEAK_BOXES = 4  # how many below STAY are followed, and one more for each four above it

# The evidence that a detection is a given person, roughly as log odds against someone new.
PRIOR = 5.0
KNOWN_BONUS = 1.5  # for someone who has been shown, over an unsure track
SENIORITY = 1.0  # reached after SENIOR_S
SENIOR_S = 3.0
VAGUENESS_WEIGHT = 0.6  # against someone who could be anywhere by now
SLACK = 0.2  # in box sizes, added to the filter's own uncertainty
REACH = 4.0  # in standard deviations; nothing further away is weighed
DISTANCE_WEIGHT = 5.0
HEIGHT_WEIGHT, WIDTH_WEIGHT = 3.0, 1.0
APPEARANCE_WEIGHT = 18.0
EVEN_LIKENESS = 0.7  # speaks neither for nor against
LEAST_LIKENESS = 0.45  # from one frame to the next, so that a change of light loses no one
CUT_LIKENESS = 0.78  # that someone needs, to be known again after a cut
# Someone whose looks were so constant, and are at once so unlike, has been swapped by a cut.
SWAP_CONSTANCY, SWAP_LIKENESS, SWAP_IOU, SWAP_S = 0.93, 0.62, 0.6, 0.25
STRENGTH_WEIGHT = 4.0  # times the confidence: the surest person gets the strongest box


class Sighting(NamedTuple):
    """One detection."""

    x: float  # first, since sightings are sorted by it
    y: float
    width: float
    height: float
    row: int
    box: Box
    strength: float
    appearance: Floats


def sightings_of(frame: Frame, detections: Detections) -> list[Sighting]:
    """The strong detections and the best few weak ones, from left to right."""
    strengths = (detections.scores / detections.sure).tolist()
    rows = [row for row, strength in enumerate(strengths) if strength >= FOLLOW]
    strong = sum(strengths[row] >= STAY for row in rows)
    rows = sorted(rows, key=lambda row: -strengths[row])[: strong + strong // 4 + WEAK_BOXES]
    boxes = detections.boxes[rows].tolist()
    return sorted(
        Sighting(*centre_and_size(box), row, box, strengths[row], appearance)
        for row, box, appearance in zip(rows, boxes, appearance_of(frame.image, boxes), strict=True)
    )


def associate(
    guesses: Mapping[Track, Guess], sightings: Sequence[Sighting]
) -> dict[Track, Sighting]:
    tracks = list(guesses)
    pairs = best_pairs({i: _evidence(t, guesses[t], sightings) for i, t in enumerate(tracks)})
    return {tracks[place]: sightings[found] for place, found in pairs.items()}


def is_swapped(track: Track, sightings: Sequence[Sighting], time_s: float) -> bool:
    """Whether one other person stands in their place, in a picture that is otherwise the same."""
    if track.upset or track.constancy < SWAP_CONSTANCY or time_s - track.seen_s > SWAP_S:
        return False
    x1, _, x2, _ = track.box.tolist()
    near = [s for s in sightings if s.box[0] < x2 and s.box[2] > x1 and s.strength >= 1]
    return (
        len(near) == 1
        and track.appearance.dot(near[0].appearance) < SWAP_LIKENESS
        and bool(iou(track.box, np.array(near[0].box)) >= SWAP_IOU)
    )


def _evidence(track: Track, guess: Guess, sightings: Sequence[Sighting]) -> dict[int, float]:
    """By place, the sorted `sightings` that are more likely this person than someone new."""
    slack = (SLACK * max(guess.width, guess.height)) ** 2
    x_variance, y_variance = guess.x_variance + slack, guess.y_variance + slack
    reach = REACH * math.sqrt(x_variance)
    prior = PRIOR - VAGUENESS_WEIGHT * math.log(x_variance * y_variance / slack**2)
    prior += KNOWN_BONUS * (track.number is not None)
    prior += SENIORITY * min(track.age_s / SENIOR_S, 1)
    least = EVEN_LIKENESS if track.upset == "light" else 0.0 if track.missed else LEAST_LIKENESS
    evidence = {}
    for place in range(*(bisect(sightings, (guess.x + d,)) for d in (-reach, reach))):
        x, y, width, height, _, _, strength, appearance = sightings[place]
        distance = (x - guess.x) ** 2 / x_variance + (y - guess.y) ** 2 / y_variance
        if distance > REACH**2:
            continue
        likeness = max(float(track.appearance.dot(appearance)), least)
        if track.upset == "cut" and likeness < CUT_LIKENESS:
            continue
        odds = prior - DISTANCE_WEIGHT * math.log1p(distance / 4)
        odds -= HEIGHT_WEIGHT * abs(math.log(height / guess.height))
        odds -= WIDTH_WEIGHT * abs(math.log(width / guess.width))
        odds += APPEARANCE_WEIGHT * (likeness - EVEN_LIKENESS)
        odds += STRENGTH_WEIGHT * min(track.confidence, 1.5) * math.log(min(strength, 2))
        if odds > 0:
            evidence[place] = odds
    return evidence


def best_pairs(worth: Mapping[int, Mapping[int, float]]) -> dict[int, int]:
    """The column of each paired row, with the greatest sum of the positive `worth[row][column]`.

    Rows and columns count from 0, and any may stay unpaired.
    """
    if not (pairs := [(row, column) for row in worth for column in worth[row]]):
        return {}
    costs = np.zeros(np.max(pairs, 0) + 1)
    costs[tuple(np.transpose(pairs))] = [-worth[row][column] for row, column in pairs]
    columns = lap.lapjv(costs, extend_cost=True, return_cost=False)[0].tolist()
    return {row: column for row, column in pairs if columns[row] == column}
