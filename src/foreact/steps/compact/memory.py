"""What is remembered of B videos, in a fixed size: training runs many, a stream runs one."""

from typing import NamedTuple, Self

import numpy as np

from foreact.core.arrays import Floats, Ints, softmax
from foreact.steps.compact.statistics import PHASES, STRETCHES, Statistics

SPANS = (0.0, 0.1, 0.4, 2.0, np.inf)  # of the running averages, in median steps
TRUST = 10.0  # what the rows of one median step count for in the filter
MAX_TRUST = 2.0  # and one row at most
GOAL_TRUST = 0.2  # of that, between procedures: a video's errors are not independent
DONE_AFTER = 0.3  # median steps spent in a step
TINY = 1e-4


class HeadFeatures(NamedTuple):
    """What the head reads: the same few numbers for each class, so that it has few weights."""

    steps: Floats  # (B, N, F) for each step of each procedure
    procedures: Floats  # (B, G, F')
    goals: Floats  # (B, goals of all levels, F'')


class Memory:
    """Running averages of the prototypes' scores, and a hidden Markov filter for each procedure."""

    def __init__(self, statistics: Statistics, videos: int = 1) -> None:
        self._layout, self._order = layout, order = statistics.layout, statistics.order
        classes, procedures = statistics.prototypes.weights.shape[1] // 2, len(layout.actions)
        kinds = np.arange(len(STRETCHES))[:, None, None]
        self._columns = kinds * layout.action_count + layout.actions  # (stretches, G, K)
        self._spans = np.clip(np.array(SPANS) * layout.step_rows, 1, layout.longest_rows)
        self._trust = min(TRUST / layout.step_rows, MAX_TRUST)
        self._padding = np.where(layout.used, 0, -1e4).astype(np.float32)
        self._start = np.zeros((PHASES, *layout.actions.shape), np.float32)
        self._start[0] = order.first

        self._rows = 0
        self._scene = np.zeros((videos, classes), np.float32)
        self._averages = np.zeros((videos, len(SPANS), 2, classes), np.float32)
        self._peaks = np.zeros((videos, 2, *layout.actions.shape), np.float32)
        self._state = np.tile(self._start, (videos, 1, 1, 1))  # sums to 1 within each procedure
        self._spent = np.zeros((videos, *layout.actions.shape), np.float32)
        self._belief = np.full((videos, procedures), 1 / procedures, np.float32)
        self._votes = np.zeros((videos, 5, procedures), np.float32)

    def __copy__(self) -> Self:
        other = object.__new__(type(self))
        for name, value in vars(self).items():
            setattr(other, name, value.copy() if isinstance(value, np.ndarray) else value)
        return other

    def add(self, scores: Floats) -> None:
        """Take the (B, 2, C) prototype scores of each video's next row, and overwrite them."""
        layout = self._layout
        self._rows += 1
        seen = min(self._rows, layout.longest_rows)
        self._scene += (scores[:, 1] - self._scene) / (seen + layout.step_rows)
        scores[:, 1] -= self._scene
        rates = (1 / np.minimum(self._spans, seen)).astype(np.float32)
        self._averages += rates[:, None, None] * (scores[:, None] - self._averages)

        whole = self._columns[PHASES]
        shown = scores.mean(1)
        fit = self._filter((shown[:, self._columns[:PHASES]] + shown[:, None, whole]) / 2)
        recent = self._averages[:, 1][..., whole]
        fading = 1 - 1 / layout.longest_rows
        self._peaks = np.maximum(fading * self._peaks, recent)
        shares = softmax((3 * recent + self._padding).reshape(len(scores), 2, -1))
        shares = shares.reshape(recent.shape).sum(-1)
        votes = np.concatenate([fit[:, None], shares, np.log(shares + TINY)], axis=1)
        self._votes += (votes - self._votes) / seen

    def _filter(self, scores: Floats) -> Floats:
        """One step on (B, PHASES, G, K) scores. Returns (B, G): how well each procedure fits."""
        order, layout = self._order, self._layout
        arriving = order.switches / self._belief.shape[1]
        belief = (1 - order.switches) * self._belief + arriving
        anew = (arriving / belief)[..., None]
        self._spent *= (1 - anew) * (1 - 0.25 / layout.longest_rows)
        state = self._state + anew[:, None] * (self._start - self._state)
        leaving = state * order.leaves
        state -= leaving
        state[:, 1:] += leaving[:, :-1]
        state[:, 0] += self._successors(leaving[:, -1], self._spent)

        logits = self._trust * scores + self._padding
        best = logits.max((1, 3), keepdims=True)
        state = (state + 1e-6) * np.exp(logits - best)
        total = state.sum((1, 3), keepdims=True)
        self._state = state / total
        self._spent += self._state[:, 1:].sum(1)
        fit = (np.log(total) + best)[:, 0, :, 0]
        self._belief = softmax(np.log(belief) + GOAL_TRUST * fit)
        return np.asarray(fit / self._trust)

    def _done(self, spent: Floats) -> Floats:
        return np.asarray(1 - np.exp(-spent / (DONE_AFTER * self._layout.step_rows)))

    def _successors(self, ending: Floats, spent: Floats) -> Floats:
        """Where the (B, G, K) chances go next: by the usual order, and seldom to a step done."""
        order = self._order
        free = 1 - self._done(spent) * (1 - order.repeats)
        ending = ending / _propagate(free, order.follows.transpose(0, 2, 1))
        return _propagate(ending, order.follows) * free

    def features(self, videos: Ints | slice = slice(None)) -> HeadFeatures:
        layout, order = self._layout, self._order
        state, spent, averages = self._state[videos], self._spent[videos], self._averages[videos]
        count, seen = len(state), min(self._rows, layout.longest_rows)
        done = self._done(spent)
        coming = [self._successors(state[:, phase], spent) for phase in range(PHASES)]
        chances = np.stack([*state.swapaxes(0, 1), *coming, state[:, 0] + coming[1] + coming[2]], 1)
        lateness = (np.log(seen + layout.step_rows) - order.usual_time[0]) / order.usual_time[1]
        lateness = np.broadcast_to(lateness.astype(np.float32), done.shape)
        progress = [
            done,
            np.log1p(spent / layout.step_rows),
            np.log1p(_propagate(1 - done, order.before)),  # earlier steps, not yet done
            np.log1p(_propagate(done, order.before.transpose(0, 2, 1))),  # later ones, already done
            np.broadcast_to(order.repeats, done.shape),
            lateness,
            np.abs(lateness),
        ]
        steps = np.concatenate(
            [
                averages[..., self._columns].reshape(count, -1, *layout.actions.shape),
                self._peaks[videos],
                np.log(chances + TINY),
                np.sqrt(chances.clip(min=0)),
                np.stack(progress, 1),
            ],
            axis=1,
        )
        votes = self._votes[videos].copy()
        votes[:, 1:3] = np.log(votes[:, 1:3] + TINY)
        votes -= votes.max(-1, keepdims=True)
        weight = float(np.log1p(seen / layout.step_rows))
        belief = np.log(self._belief[videos] + TINY)[:, None]
        procedures = np.concatenate([votes, weight * votes, belief], axis=1)
        goals = averages[..., len(STRETCHES) * layout.action_count :]
        goals = goals.reshape(count, 2 * len(SPANS), goals.shape[-1])
        return HeadFeatures(
            *(c.swapaxes(1, 2) for c in (steps[..., layout.used], procedures, goals))
        )


def _propagate(chances: Floats, matrices: Floats) -> Floats:
    """(B, G, K) through each procedure's own (K, K) matrix."""
    return np.asarray(chances.swapaxes(0, 1) @ matrices).swapaxes(0, 1)
