"""The compact anticipator's settings."""

from pydantic import Field, PositiveFloat, PositiveInt

from foreact.core.settings import Schedule
from foreact.steps.config import GoalLoss, StepsConfig
from foreact.steps.temporal.config import TemporalConfig


class CompactConfig(StepsConfig):
    goals: GoalLoss = GoalLoss(weight=0.5)
    max_rate: PositiveFloat = 10.0  # rows a second; faster features are thinned
    shrinkage: PositiveFloat = 0.5  # of the rows' covariance, in its mean variances
    folds: int = Field(6, ge=2)  # the head learns from each fold as the others describe it
    hidden: PositiveInt = 32
    schedule: Schedule = Schedule(
        steps=400, batch=64, learning_rate=7e-3, weight_decay=0.1, warmup_steps=20, validations=1
    )
    video: TemporalConfig = TemporalConfig()  # for features with a grid, as `extract` makes them

    @property
    def reads_grid(self) -> bool:
        return True
