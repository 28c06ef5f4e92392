"""Every metric and trivial baseline. Nothing here sees a model.

Each kind of task has a module with `score(results, truth) -> Evaluation`: `tubes`, `clips`,
`forecasts`, `steps` and `intent`. A new metric is a new key of that module's scores, which the
terminal and the report then show, and its words in `measures`.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import Any, NamedTuple, Self

import numpy as np

from foreact.core.arrays import Floats, Ints
from foreact.evaluation.cases import Case
from foreact.evaluation.measures import main_measure
from foreact.evaluation.resampling import Resampled, interval_of

CLASS_PRIOR = "class_prior"  # the baseline that knows only how common each class is
_Z = NormalDist().inv_cdf(0.975)


class Confusion(NamedTuple):
    classes: list[str]
    counts: list[list[int]]  # [true][predicted]; a last, extra column counts "no answer"

    @classmethod
    def of(cls, classes: Sequence[str], true: Ints, predicted: Ints) -> Self:
        """A label of `len(classes)` is no answer, or a truth that has no row."""
        counts = np.zeros((len(classes) + 1,) * 2, int)
        np.add.at(counts, (true, predicted), 1)
        return cls(list(classes), counts[:-1].tolist())


class Answer(NamedTuple):
    """One scored claim, for the calibration plot."""

    score: float
    right: bool


class ForecastError(NamedTuple):
    unit: str
    ahead_s: list[float]
    by_method: dict[str, list[float]]  # "model" and each baseline


@dataclass(frozen=True)
class Evaluation:
    # What `--json` prints. A float is a score, and a whole number a count. Beside them stand
    # `protocol` (a sentence), `baselines` {name: {key: value}}, and where they apply `intervals`
    # {key: `interval`}, `per_class` {key: {class: value}}, `curves` {"observed": [...], key: [...]}
    # and `notes` [sentences].
    scores: dict[str, Any]
    confusion: Confusion | None = None
    answers: list[Answer] = field(default_factory=list)
    forecast_error: ForecastError | None = None
    cases: list[Case] = field(default_factory=list)
    resampled: dict[str, Resampled] = field(default_factory=dict)  # by the score's key
    splits: dict[str, Evaluation] = field(default_factory=dict)  # of a mean over splits
    models: dict[str, Evaluation] = field(default_factory=dict)  # of a comparison

    def explained(self) -> Self:
        """With its `main` measure, and the bootstrap's interval for each score that has none."""
        found = {key: interval_of(each) for key, each in self.resampled.items()}
        intervals = {key: ends for key, ends in found.items() if ends}
        intervals |= self.scores.get("intervals", {})
        more = {"main": main_measure(self.scores), "intervals": intervals}
        return replace(self, scores=self.scores | more)

    def noting(self, notes: Iterable[str]) -> Self:
        """With `notes` before its own."""
        every = [*notes, *self.scores.get("notes", ())]
        return replace(self, scores=self.scores | {"notes": every})


def interval(percent: float, count: int) -> dict[str, float]:
    """Wilson's 95% interval of an accuracy over `count` independent answers."""
    share, weight = percent / 100, _Z**2 / count
    middle = (share + weight / 2) / (1 + weight)
    half = math.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    low, high = (round(100 * min(max(end, 0.0), 1.0), 6) for end in (middle - half, middle + half))
    return {"count": count, "low": low, "high": high}


def prior_accuracy(prior: Floats | Ints, accuracies: Floats) -> float:
    """Of always naming the commonest class, given each class's. Tied classes take turns."""
    return float(accuracies[prior == prior.max()].mean())
