"""The forecaster's settings."""

from pydantic import Field, NonNegativeFloat, PositiveInt

from foreact.core.settings import Schedule, Settings
from foreact.tracking.simulation import Roughness

COVERAGE = 0.8  # how often the ellipse of a spread holds the true centre


class MotionConfig(Settings):
    width: PositiveInt = 128
    blocks: PositiveInt = 2
    roughness: Roughness = Roughness()
    pace: NonNegativeFloat = 0.25  # the spread of the log of the speed at which tracks are played
    build: NonNegativeFloat = 0.1  # likewise of the factor on a person's size
    refilmed_share: float = Field(0.8, ge=0, le=1)  # of the samples, seen by another camera
    # A box is drawn by these powers of its size, and of how long its track goes on.
    favour_large: NonNegativeFloat = 0.75
    favour_lasting: NonNegativeFloat = 10.0
    val_share: float = Field(0.1, ge=0, lt=1)  # held out when the split has no val part
    schedule: Schedule = Schedule(
        steps=4000,
        batch=384,
        learning_rate=4e-3,
        weight_decay=0.5,
        warmup_steps=100,
        averaging=0.998,
        clip_norm=1,
        validations=6,
    )
