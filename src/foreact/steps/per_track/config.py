"""The settings of a steps model that reads tracks."""

from pydantic import Field, PositiveFloat, PositiveInt

from foreact.core.settings import Schedule, Settings
from foreact.steps.config import GoalLoss
from foreact.tracking.simulation import Roughness


class IntentConfig(Settings):
    gap_s: PositiveFloat = 1.0  # `next` is the step that is under way this much later
    goals: GoalLoss = GoalLoss(weight=0.5)
    others_goal: str | None = None  # the goal of the tracks that have no segments, if it is known
    width: PositiveInt = 96
    blocks: PositiveInt = 2
    dropout: float = Field(0.0, ge=0, lt=1)
    roughness: Roughness = Roughness(
        noisy_share=0.4, slow_share=0.4, whole_share=0.7, brief_share=0
    )
    val_share: float = Field(0.15, ge=0, lt=1)  # held out when the split has no val part
    schedule: Schedule = Schedule(
        steps=1500,
        batch=192,
        learning_rate=4e-3,
        weight_decay=0.1,
        warmup_steps=50,
        averaging=0.99,
        validations=5,
    )


class IntentNames(Settings):
    """The classes of the training labels, in the order of the model's outputs."""

    actions: tuple[str, ...]
    goals: dict[str, tuple[str, ...]]  # by column: "goal", "goal2" and so on
