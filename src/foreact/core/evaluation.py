"""What `evaluate` found: the scores, and what a report shows beside them."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from foreact.core.results import Box


class Confusion(NamedTuple):
    classes: list[str]
    counts: list[list[int]]  # [true][predicted]; a last, extra column counts "no answer"


class Answer(NamedTuple):
    """One scored claim, for the calibration plot."""

    score: float
    right: bool


class ForecastError(NamedTuple):
    unit: str
    ahead_s: list[float]
    by_method: dict[str, list[float]]  # "model" and each baseline


class Mistake(NamedTuple):
    video: str
    frame: int
    truth: str
    predicted: str | None
    score: float
    true_box: Box | None = None
    predicted_box: Box | None = None


@dataclass(frozen=True)
class Evaluation:
    # What `--json` prints. Beside the headline numbers it holds `protocol` (a sentence),
    # `baselines` {name: {key: value}}, and where they apply `per_class` {key: {class: value}},
    # `curves` {"observed": [...], key: [...]} and `notes` [sentences].
    scores: dict[str, Any]
    confusion: Confusion | None = None
    answers: list[Answer] = field(default_factory=list)
    forecast_error: ForecastError | None = None
    mistakes: list[Mistake] = field(default_factory=list)  # the worst first
