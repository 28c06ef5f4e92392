"""What the tracker remembers about one track, and how well a detection fits that."""

import math
from bisect import bisect
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from foreact.core.arrays import Floats
from foreact.core.results import Box
from foreact.tracking.box_filter import BoxFilter, Guess
from foreact.tracking.track import Track

CONFIDENCE_S = 0.5  # confidence is the running mean of the strength over this time
LOOKS_S = 1.0  # likewise the looks
CROWDED = 0.3  # a box that others cover this much says little about the looks
CROWD_DOUBT = 6.0  # and a wholly covered one is this many times as noisy

# The evidence that a detection is a given person, roughly as log odds against someone new.
PRIOR = 5.0
KNOWN_BONUS = 1.5  # for someone who has been shown, over an unsure track
SENIORITY = 1.0  # reached after SENIOR_S
SENIOR_S = 3.0
VAGUENESS_WEIGHT = 0.2  # against someone who could be anywhere by now
SLACK = 0.2  # in box sizes, added to the filter's own uncertainty
REACH = 4.0  # in standard deviations; nothing further away is weighed
DISTANCE_WEIGHT = 3.0
HEIGHT_WEIGHT, WIDTH_WEIGHT = 3.0, 1.0
LOOKS_WEIGHT = 18.0
LOOKS_EVEN = 0.7  # the likeness that speaks neither for nor against
LEAST_LIKENESS = 0.45  # from one frame to the next, so that a change of light loses no one
STRENGTH_WEIGHT = 4.0  # times the confidence: the surest person gets the strongest box


class Sighting(NamedTuple):
    """One detection."""

    x: float  # first, since sightings are sorted by it
    y: float
    width: float
    height: float
    row: int
    box: Box
    strength: float  # the score, as a multiple of the detector's sure score
    looks: Floats


class Person:
    def __init__(self, key: int, time_s: float, sighting: Sighting, confidence: float) -> None:
        self.track = Track(key)
        self.number: int | None = None  # the id, kept while the track is not shown
        self.first_s = self.seen_s = time_s
        self.box, self.confidence = sighting.box, confidence
        self.missed = False  # on the newest frame
        self._filter, self._looks, self._sightings = BoxFilter(sighting.box), sighting.looks, 1

    @property
    def age_s(self) -> float:
        """From the first sighting to the last."""
        return self.seen_s - self.first_s

    def guess(self, time_s: float) -> Guess:
        return self._filter.after(time_s - self.seen_s)

    def evidence(self, guess: Guess, sightings: Sequence[Sighting]) -> dict[int, float]:
        """By place, the sorted `sightings` that are more likely this person than someone new."""
        slack = (SLACK * max(guess.width, guess.height)) ** 2
        x_variance, y_variance = guess.x_variance + slack, guess.y_variance + slack
        reach = REACH * math.sqrt(x_variance)
        prior = PRIOR - VAGUENESS_WEIGHT * math.log(x_variance * y_variance / slack**2)
        prior += KNOWN_BONUS * (self.number is not None)
        prior += SENIORITY * min(self.age_s / SENIOR_S, 1)
        least, evidence = 0.0 if self.missed else LEAST_LIKENESS, {}
        for place in range(*(bisect(sightings, (guess.x + d,)) for d in (-reach, reach))):
            x, y, width, height, _, _, strength, looks = sightings[place]
            distance = (x - guess.x) ** 2 / x_variance + (y - guess.y) ** 2 / y_variance
            if distance > REACH**2:
                continue
            odds = prior - DISTANCE_WEIGHT * math.log1p(distance / 4)
            odds -= HEIGHT_WEIGHT * abs(math.log(height / guess.height))
            odds -= WIDTH_WEIGHT * abs(math.log(width / guess.width))
            odds += LOOKS_WEIGHT * (max(float(self._looks.dot(looks)), least) - LOOKS_EVEN)
            odds += STRENGTH_WEIGHT * min(self.confidence, 1.5) * math.log(min(strength, 2))
            if odds > 0:
                evidence[place] = odds
        return evidence

    def see(self, time_s: float, period_s: float, sighting: Sighting, cover: float) -> None:
        """`cover` is the share of the sighting's box where other people should be."""
        self.box = self._filter.see(sighting.box, time_s - self.seen_s, CROWD_DOUBT * cover)
        self.seen_s, self.missed = time_s, False
        self._sightings += 1
        self.confidence += _rate(period_s, CONFIDENCE_S) * (sighting.strength - self.confidence)
        rate = max(1 / self._sightings, _rate(period_s, LOOKS_S)) * max(0.05, 1 - cover / CROWDED)
        blend = self._looks + rate * (sighting.looks - self._looks)
        self._looks = blend / math.sqrt(blend.dot(blend))

    def rescale(self, across: float, down: float) -> None:
        self._filter.rescale(across, down)
        self.track.sightings = self.track.sightings * np.array([1, across, down, across, down])


def _rate(period_s: float, memory_s: float) -> float:
    return -math.expm1(-period_s / memory_s)
