"""What every steps model has in `model.json`: its shared settings, and what training found."""

from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveInt, model_validator

from foreact.core.settings import Settings
from foreact.data.features import FeatureInfo


class GoalLoss(Settings):
    levels: PositiveInt | None = None  # use only the first so many goal columns
    head: bool = True  # train the goal heads
    consistency: Literal["ce", "kl", "none"] = "ce"
    weight: NonNegativeFloat | None = None  # λ of each level; None shares the paper's 5 among them

    @model_validator(mode="after")
    def _kl_has_a_target(self) -> Self:
        if self.consistency == "kl" and not self.head:
            raise ValueError("the kl form follows the goal head, so it needs head=true")
        return self

    @property
    def uses_goals(self) -> bool:
        return self.head or self.consistency != "none"


class StepsConfig(Settings):
    gap_s: NonNegativeFloat = 1.0  # a step is named from the rows that end this long before it
    encoder: str | None = None  # a timm name, for a data set that has no features yet
    val_share: float = Field(0.15, ge=0, lt=1)  # held out when the split has no val part
    goals: GoalLoss = GoalLoss()

    @property
    def reads_grid(self) -> bool:
        return False

    @property
    def least_seen_s(self) -> float:
        """A segment with less video before its cut-off is too early to be a sample."""
        return 0.0


class Names(Settings):
    """The classes of the training labels, in the order of the model's outputs."""

    actions: tuple[str, ...]
    parts: dict[str, tuple[str, ...]]  # "verb" and "noun", where labelled
    goals: dict[str, tuple[str, ...]]  # by column: "goal", "goal2" and so on
    part_of_action: dict[str, tuple[int, ...]]  # each action's commonest verb and noun, or -1


class Calibration(Settings):
    """How far the model can be trusted, as its validation videos showed."""

    order_weight: float = 0.3  # of the order in `next`; the rest is the network's
    noise: float = 0.1  # the share of recognised steps that are wrong
    order_alarm: float = 0.5  # the chance from which a step is reported skipped or misordered
    time_alarm: float = 0.5  # and overdue: 0.5 is at its limit
    widenings: tuple[float, float] = (1.2, 1.2)  # of the ranges of a plan's first and later steps


class StepsFacts(Settings):
    features: FeatureInfo
    width: PositiveInt  # of a row
    names: Names
    stride: PositiveInt = 1  # the temporal network reads every stride-th row
    calibration: Calibration = Calibration()
