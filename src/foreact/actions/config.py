"""The recogniser's settings."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from foreact.core.settings import Schedule, Settings

MARGIN = 1.3  # a crop's side, in the box's longer side
BUDGET_RATE = 30  # the "frame" of a budget is a thirtieth of a second, at any frame rate
ENCODER, HEAD, EVERYDAY = "crop_encoder.onnx", "action_head.onnx", "everyday.onnx"

Features = Literal["joints", "looks", "both"]  # each comes with the box's motion and the flow


class Budget(Settings):
    """What all the people of a stream share, so that a crowd costs no more than a few."""

    looks_a_frame: PositiveFloat = 0.125  # crops through the encoder
    flows_a_frame: PositiveFloat = 1.0


class Emphasis(Settings):
    """How much each part of a track's summary counts when two summaries are compared."""

    motion: NonNegativeFloat = 1.0
    flow: NonNegativeFloat = 1.4
    rhythm: NonNegativeFloat = 0.6
    coupling: NonNegativeFloat = 0.45
    look: NonNegativeFloat = 1.6
    posture: NonNegativeFloat = 0.7
    gesture: NonNegativeFloat = 0.3
    everyday: NonNegativeFloat = 1.0


class RecogniserConfig(Settings):
    features: Literal["auto", Features] = "auto"  # whichever validates best
    encoder: str = "facebook/dinov2-small"  # a DINOv2 on the hub, or any timm name; it stays frozen
    pretrained: bool = True
    crop_side: int = Field(154, ge=32)
    look_every_s: PositiveFloat = 0.5
    window_s: float = Field(1.4, gt=0, le=10)  # how far back an answer looks
    clip_s: PositiveFloat = 5.0  # of a longer clip without boxes, training samples this much
    budget: Budget = Budget()
    emphasis: Emphasis = Emphasis()
    min_lead: float = Field(0.35, ge=0, lt=1)  # of a shown class's raw score over the others'
    rank: PositiveInt = 144  # principal components kept of a summary
    centres: PositiveInt = 1536  # training summaries that the head compares with
    # Of the calibration. The head's other weights have a closed form.
    schedule: Schedule = Schedule(steps=400, batch=512, learning_rate=0.1, validations=4)
