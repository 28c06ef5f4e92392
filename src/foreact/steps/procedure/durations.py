"""How long steps and the waits between them take: log-normal, at each person's own pace."""

from collections.abc import Sequence

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from foreact.core.arrays import Floats
from foreact.steps.procedure.examples import Examples

LEAST_SPREAD = 0.1  # of a duration's log
POOLED = 3  # a step's spread is as if it had so many more examples with the spread of all steps
LIMIT_SPREADS, LIMIT_MARGIN = 3.0, 1.25  # too long is beyond both: above the mean, and the longest
SHARES = (np.arange(9) + 0.5) / 9  # the quantiles that stand for a distribution


class Durations:
    """Arrays have an entry for each action, then one for the wait between two steps."""

    def __init__(self, examples: Examples, row_s: float) -> None:
        steps, none = examples.is_step, examples.none
        lengths = (examples.stops - examples.starts)[steps].clip(min=row_s)
        self.step_s = max(float(np.median(lengths)), 2 * row_s)
        inner = steps[1:] & steps[:-1]
        waits = (examples.starts[1:] - examples.stops[:-1])[inner].clip(min=0)
        self.wait_share = float(((waits > row_s).sum() + 0.5) / (len(waits) + 1))
        waits = waits[waits > row_s] if (waits > row_s).any() else np.array([row_s])

        kinds = np.append(examples.actions[steps], np.full(len(waits), none))
        logs = np.log(np.append(lengths, waits))
        counts = np.bincount(kinds, minlength=none + 1)
        self._mean = np.bincount(kinds, logs, none + 1) / counts.clip(min=1)
        errors = logs - self._mean[kinds]
        pooled = (np.square(errors).sum() + 0.25) / (len(logs) - np.count_nonzero(counts) + 1)
        squares = np.bincount(kinds, errors**2, none + 1) + POOLED * pooled
        self._spread = np.sqrt(squares / (counts + POOLED - 1)).clip(min=LEAST_SPREAD)
        self.usual_s = np.exp(self._mean)
        self.longest_s = np.zeros(none + 1)
        np.maximum.at(self.longest_s, kinds, np.exp(logs))
        rare_s = np.exp(self._mean + LIMIT_SPREADS * self._spread)
        self.limit_s = np.maximum(rare_s, LIMIT_MARGIN * self.longest_s) + row_s
        self.limit_s[none] = max(self.limit_s[none], self.step_s * (2 - self.wait_share))

        cycles, errors = examples.cycles[steps], errors[: len(lengths)]
        sizes = np.bincount(cycles)
        means = np.bincount(cycles, errors) / sizes
        within = np.square(errors - means[cycles]).sum() / max(len(errors) - len(sizes), 1)
        between = max(float(np.mean(means**2 - within / sizes)), 1e-6)
        self._pace_steps = within / between + 1  # that must be seen to half believe a pace
        self.paces = np.exp(means * sizes / (sizes + self._pace_steps))[examples.cycles]  # (N,)

    def pace(self, actions: Sequence[int], lengths_s: Sequence[float]) -> float:
        """How many times as long as usual this person's steps take."""
        errors = (np.log(np.maximum(lengths_s, 1e-3)) - self._mean[list(actions)]).clip(-1, 1)
        return float(np.exp(errors.sum() / (len(errors) + self._pace_steps)))

    def haste(self, action: int, age_s: float) -> float:
        """How surprising it is, in nats, for the step to be over so soon."""
        return -float(
            log_ndtr((np.log(max(age_s, 1e-3)) - self._mean[action]) / self._spread[action])
        )

    def left_s(self, action: int, age_s: float, pace: float) -> Floats:
        """The `SHARES` quantiles of the time left in a step or wait that has lasted `age_s`."""
        mean, spread = self._mean[action] + np.log(pace), self._spread[action]
        outlasting = log_ndtr((mean - np.log(max(age_s, 1e-3))) / spread)
        return np.exp(mean - spread * ndtri_exp(outlasting + np.log1p(-SHARES))) - age_s
