"""The recogniser's settings."""

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from foreact.core.settings import Schedule, Settings

MARGIN = 1.3  # a crop's side, in the box's longer side


class Budget(Settings):
    """What all the people of a stream share, so that a crowd costs no more than a few."""

    looks_a_frame: PositiveFloat = 0.25  # crops through the encoder
    flows_a_frame: PositiveFloat = 1.0


class Emphasis(Settings):
    """How much each part of a track's summary counts when two summaries are compared."""

    motion: NonNegativeFloat = 0.9
    flow: NonNegativeFloat = 1.3
    look: NonNegativeFloat = 1.0
    look_change: NonNegativeFloat = 0.0


class RecogniserConfig(Settings):
    encoder: str = "mobilenetv4_conv_small.e2400_r224_in1k"  # any timm name; it stays frozen
    pretrained: bool = True
    crop_side: int = Field(224, ge=32)
    look_every_s: PositiveFloat = 0.26
    window_s: float = Field(1.4, gt=0, le=10)  # how far back an answer looks
    budget: Budget = Budget()
    emphasis: Emphasis = Emphasis()
    rank: PositiveInt = 320  # principal components kept of a summary
    centres: PositiveInt = 2048  # training summaries that the head compares with
    # Of the calibration. The head's other weights have a closed form.
    schedule: Schedule = Schedule(steps=400, batch=512, learning_rate=0.1, validations=4)
