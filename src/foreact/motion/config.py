"""The forecaster's settings."""

from pydantic import Field, NonNegativeFloat, PositiveInt

from foreact.core.settings import Schedule, Settings
from foreact.tracking.simulation import Roughness

COVERAGE = 0.8  # how often the ellipse of a spread holds the true centre


class MotionConfig(Settings):
    width: PositiveInt = 192
    blocks: PositiveInt = 2
    roughness: Roughness = Roughness()
    pace: NonNegativeFloat = 0.15  # the spread of the log of the speed at which tracks are played
    val_share: float = Field(0.1, ge=0, lt=1)  # held out when the split has no val part
    schedule: Schedule = Schedule(
        steps=14000,
        batch=256,
        learning_rate=2e-3,
        weight_decay=0.1,
        warmup_steps=100,
        averaging=0.999,
        clip_norm=1,
        validations=7,
    )
