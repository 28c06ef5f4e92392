"""The everyday recogniser's settings."""

from pydantic import Field, PositiveInt

from foreact.core.settings import Schedule, Settings

STEP_S = 0.1  # between the moments that the network reads
LAYERS = 5
LAGS = (1, 4)  # in steps, over which a box's motion is measured
STEPS = 2 ** (LAYERS + 1) - 1 + max(LAGS)  # that one answer depends on
AHEAD_S = 1.0  # `next` is for this long from now


class EverydayConfig(Settings):
    width: PositiveInt = 160
    motions: PositiveInt = 9000  # that are simulated. Each is filmed anew for every batch
    recorded_share: float = Field(0.15, ge=0, le=1)  # of a batch, from recordings of real people
    schedule: Schedule = Schedule(
        steps=7000,
        batch=32,
        learning_rate=3e-3,
        weight_decay=0.05,
        warmup_steps=100,
        averaging=0.995,
        clip_norm=2,
        validations=8,
    )
