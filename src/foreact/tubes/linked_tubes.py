"""The linker's chains as tubes: a box on every frame, a score, trimming and a future."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from foreact.core.arrays import Floats
from foreact.core.tube import VELOCITY_FRAMES, Tube, inside
from foreact.tubes.linker import Chain, Linker
from foreact.tubes.runs import active_runs, filled

SCORED_STEPS = 40  # a tube's score is the mean of this many of its best
MIN_MATCHES, MIN_FRAMES = 4, 10  # of a tube that is over


@dataclass(frozen=True)
class LinkedTubes:
    """What a linker holds after `frames` frames, with `ahead` more to come."""

    linker: Linker
    classes: Sequence[str]
    frames: int
    ahead: int
    size: tuple[int, int]
    switch_cost: float

    def tubes(self) -> list[Tube]:
        make = self._spanning if self.linker.trimmed else self._runs
        ended = (tube for chain in self.linker.ended for tube in make(list(chain.links()), True))
        over = not self.ahead
        return [*ended, *(t for chain in self.linker.live for t in make(list(chain.links()), over))]

    def _spanning(self, links: list[Chain], over: bool) -> Iterator[Tube]:
        """The whole video so far. Steps without a match count as score 0."""
        first, stop = links[-1].step.frames[0], links[0].step.frames[-1] + 1
        if over and self._too_short(len(links), stop - first):
            return
        values = _estimates(links, 0, self.frames)
        values[:first, 4] = values[stop:, 4] = np.nan
        best = sorted(float(link.step.scores[link.row]) for link in links)[-SCORED_STEPS:]
        yield self._tube(links, 0, values, sum(best) / min(self.linker.steps, SCORED_STEPS))

    def _runs(self, links: list[Chain], over: bool) -> Iterator[Tube]:
        """The runs in which the action is likelier than not, by Viterbi."""
        if links[0].best_scores[-1] <= 0.5:
            return
        first, stop = links[-1].step.frames[0], links[0].step.frames[-1] + 1
        values = _estimates(links, first, stop)
        scores = np.array([link.step.scores[link.row] for link in links])
        ends = np.array([link.step.frames[-1] for link in links]) - first
        for _, start, end in active_runs(2 * values[:, 4:] - 1, self.switch_cost):
            own = np.sort(scores[(start <= ends) & (ends < end)])
            ended = over or first + end < stop
            if len(own) and not (ended and self._too_short(len(own), end - start)):
                score = float(own[-SCORED_STEPS:].mean())
                yield self._tube(links, first + start, values[start:end], score)

    def _too_short(self, matches: int, frames: int) -> bool:
        """A video that is itself shorter than the limits can still have a tube."""
        return matches < min(MIN_MATCHES, self.linker.steps) or frames < min(
            MIN_FRAMES, self.frames
        )

    def _tube(self, links: list[Chain], start: int, values: Floats, score: float) -> Tube:
        boxes, chain = values[:, :4], links[0]
        goes_on = self.ahead and start + len(boxes) == self.frames
        future = self._future(links, boxes) if goes_on else boxes[:0]
        label = self.classes[chain.label]
        return Tube(label, start, boxes, score, chain.number, values[:, 4], future)

    def _future(self, links: list[Chain], boxes: Floats) -> Floats:
        """The future boxes of all of the tube's micro-tubes, and then a straight line."""
        now = self.frames - 1
        foreseen = {now: boxes[-1]}
        for link in links:
            if max(link.step.ahead, default=now) <= now:
                break
            for frame, box in zip(link.step.ahead, link.step.futures[link.row], strict=True):
                foreseen.setdefault(max(frame, now), box)  # the newest wins
        known = sorted(foreseen)
        learnt = filled(np.arange(now + 1, known[-1] + 1), known, [foreseen[f] for f in known])
        recent = np.vstack([boxes[-VELOCITY_FRAMES:], learnt])[-VELOCITY_FRAMES:]
        velocity = (recent[-1] - recent[0]) / max(len(recent) - 1, 1)
        frames = np.arange(1, self.ahead + 1)
        bases = np.vstack([boxes[-1:], learnt])[np.minimum(frames, len(learnt))]
        beyond = np.maximum(frames - len(learnt), 0)[:, None]
        return inside(bases + beyond * velocity, np.array(self.size))


def _estimates(links: list[Chain], first: int, stop: int) -> Floats:
    """(T, 5) box and score. A frame's two estimates are averaged, and skipped frames filled in."""
    frames = np.array([link.step.frames for link in links])
    values = np.empty((*frames.shape, 5))
    values[..., :4] = [link.step.boxes[link.row] for link in links]
    values[..., 4] = [[link.step.scores[link.row]] for link in links]
    known, places, counts = np.unique(frames, return_inverse=True, return_counts=True)
    totals = np.zeros((len(known), 5))
    np.add.at(totals, places.reshape(frames.shape), values)
    return filled(np.arange(first, stop), known, totals / counts[:, None])
