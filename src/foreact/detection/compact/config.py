"""The compact detector's settings."""

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from foreact.core.settings import Schedule, Settings

STRIDE = 8  # pixels between the head's cells
PADDING = 32  # the input's sides are multiples of the trunk's largest stride
GAP_RANGE_S = (1 / 60, 0.25)  # the times between two frames that the network understands


class DetectorConfig(Settings):
    trunk: str = "mobilenetv4_conv_small.e2400_r224_in1k"  # any timm name
    pretrained: bool = True
    frozen_stride: NonNegativeInt = 4  # pretrained layers up to this stride are not trained
    width: PositiveInt = 64  # channels of the head
    max_side: int = Field(512, ge=PADDING)  # larger pictures are shrunk to this
    pyramid: bool = False  # also look at other scales, while people are very large or small
    rest_s: NonNegativeFloat = 0.045  # a frame this soon after an encoded one is not encoded
    idle_s: NonNegativeFloat = 0  # nor, for this long, is an unchanged picture of nobody
    sure: float = Field(0.5, gt=0, lt=1)  # a new person is shown from this score
    past_s: PositiveFloat = 4 / 30  # the paper's Δp = 4, at 30 frames a second
    # Its Δf = 5 and n = 3. The first also moves the boxes of frames that are not encoded.
    future_s: tuple[PositiveFloat, ...] = Field((1 / 6, 2 / 6, 3 / 6), min_length=1)
    canvas: int = Field(288, ge=2 * PADDING)  # the side of a training picture
    paired_share: float = Field(0.25, gt=0, le=1)  # of a batch, also shown the frame before
    strict_share: float = Field(0.36, ge=0, le=1)  # of the steps, before the loss turns lenient
    trunk_rate_share: PositiveFloat = 0.3  # of the learning rate
    val_share: float = Field(0.04, ge=0, lt=1)  # held out when the split has no val part
    schedule: Schedule = Schedule(
        steps=2000,
        batch=16,
        learning_rate=2e-3,
        weight_decay=0.05,
        warmup_steps=200,
        averaging=0.999,
        clip_norm=10,
    )

    @property
    def offsets_s(self) -> tuple[float, ...]:
        """When the past box and the future boxes are, from the newest frame."""
        return (-self.past_s, *self.future_s)
