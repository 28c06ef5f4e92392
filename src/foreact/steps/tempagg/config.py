"""TempAgg's settings. The defaults are the paper's sizes and schedule."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from foreact.steps.config import GoalLoss, StepsConfig

COIN_WEIGHT = 0.5
PAPER_SEEN_S = 2.0


class TempAggConfig(StepsConfig):
    # Either one drops the segments with under 2 s of video before the cut-off. coin also has the
    # consistency weight 0.5, and no verb or noun heads.
    paper: Literal["assembly101", "coin"] | None = None
    spanning_s: PositiveFloat = 6.0
    spanning_snippets: tuple[PositiveInt, ...] = Field((5, 3, 2), min_length=1)
    recent_s: tuple[NonNegativeFloat, ...] = Field(
        (1.6, 1.2, 0.8, 0.4), min_length=1
    )  # a branch each
    recent_snippets: PositiveInt = 2
    latent: PositiveInt = 512
    hidden: PositiveInt = 512
    dropout: float = Field(0.3, ge=0, lt=1)
    epochs: PositiveInt = 15
    fast_share: float = Field(9 / 15, gt=0, le=1)  # of the epochs; then the rate drops to a tenth
    batch: PositiveInt = 64
    learning_rate: PositiveFloat = 1e-4

    @property
    def least_seen_s(self) -> float:
        return PAPER_SEEN_S if self.paper else 0.0

    @property
    def has_part_heads(self) -> bool:
        return self.paper != "coin"

    @property
    def goal_loss(self) -> GoalLoss:
        if self.paper == "coin" and self.goals.weight is None:
            return self.goals.changed({"weight": COIN_WEIGHT})
        return self.goals
