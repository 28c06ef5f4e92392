"""The pose network's settings."""

from pydantic import Field, PositiveFloat

from foreact.core.settings import Schedule, Settings


class PoseConfig(Settings):
    min_side: PositiveFloat = 24  # pixels; someone whose box is no longer has no joints
    every_s: PositiveFloat = 0.09  # one person's joints are found no more often
    crops_a_second: PositiveFloat = 24  # which all the people of a stream share
    val_share: float = Field(0.04, gt=0, lt=1)
    poor_share: float = Field(0.08, ge=0, le=1)  # of the crops are each infrared, dim or blurred
    schedule: Schedule = Schedule(
        steps=4000,
        batch=32,
        learning_rate=2e-3,  # of each filter's own size
        warmup_steps=100,
        averaging=0.998,
        clip_norm=5,
    )
