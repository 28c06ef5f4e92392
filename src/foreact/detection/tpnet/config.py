"""TPnet's settings. The defaults are the paper's best model. Times are in frames, as there."""

from typing import Literal, NamedTuple, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    field_validator,
    model_validator,
)

from foreact.core.settings import Schedule, Settings

PAPER_SIDE = 300
FLOWS = 5  # flow images in a stack

Modality = Literal["rgb", "flow"]


class Timing(NamedTuple):
    gap: int  # Δ; 0 is the single-frame detector
    past: int  # Δp; 0 is no past box
    future_step: int  # Δf
    futures: int  # n

    @property
    def frames(self) -> int:
        """How many the network sees, and a micro-tube has."""
        return 2 if self.gap else 1

    @property
    def offsets(self) -> list[int]:
        """Each output box's frame, from the first of the pair: the micro-tube, past, futures."""
        ahead = [self.future_step * (index + 1) for index in range(self.futures)]
        return [0, self.gap][: self.frames] + [-self.past] * bool(self.past) + ahead


VARIANTS = {
    "ssd": Timing(0, 0, 5, 0),
    "amtnet": Timing(1, 0, 5, 0),
    "051": Timing(1, 0, 5, 1),
    "451": Timing(1, 4, 5, 1),
    "053": Timing(1, 0, 5, 3),
    "453": Timing(1, 4, 5, 3),
}


class Linking(Settings):
    min_score: float = Field(default=0.001, gt=0, lt=1)  # of a candidate
    per_class: int = Field(default=10, ge=1, le=50)  # candidates on a step
    switch_cost: NonNegativeFloat = 5.0  # Viterbi's λ


class TpnetConfig(Settings):
    variant: Literal["ssd", "amtnet", "051", "451", "053", "453"] = "451"
    # Each of these four is the variant's unless it is set.
    gap: int | None = Field(default=None, ge=0, le=100)
    past: NonNegativeInt | None = None
    future_step: PositiveInt | None = None
    futures: int | None = Field(default=None, ge=0, le=100)
    streams: Literal["rgb", "flow", "late", "concat", "sum"] = "sum"
    flow: Literal["dis", "published"] = "dis"  # published: the data set's flow/<video>/
    trunk: str = "vgg16.tv_in1k"  # any timm name; VGG16 gets SSD300's own layers
    pretrained: bool = True
    side: int = Field(default=PAPER_SIDE, ge=64, le=2048)
    width: int = Field(default=256, ge=8)  # channels of the layers after any other trunk
    frozen_stride: NonNegativeInt = 0  # the trunk's layers up to this stride are not trained
    augment: bool = True
    incomplete: Literal["mask", "drop"] = "mask"  # pairs that lack a past or future box
    first_stage: NonNegativeFloat = 1.0  # the single-frame stage's steps, as a share of `steps`
    warm_heads: bool = False  # start the heads from that stage's too, which short runs need
    optimizer: Literal["sgd", "adamw"] = "sgd"
    val_share: float = Field(default=0.0, ge=0, lt=1)  # held out if the split has no val part
    schedule: Schedule = Schedule(steps=10_000, batch=8, learning_rate=5e-4, weight_decay=1e-4)
    linking: Linking = Linking()

    @field_validator("variant", mode="before")
    @classmethod
    def _as_written(cls, value: object) -> str:
        return str(value).lower().zfill(3)

    @model_validator(mode="after")
    def _fits_vgg(self) -> Self:
        if self.is_vgg and self.side != PAPER_SIDE:
            raise ValueError(f"side: VGG16 takes only {PAPER_SIDE} pixels, so name another trunk")
        return self

    @property
    def is_vgg(self) -> bool:
        return self.trunk.partition(".")[0] == "vgg16"

    @property
    def timing(self) -> Timing:
        changes = {name: getattr(self, name) for name in Timing._fields}
        return VARIANTS[self.variant]._replace(
            **{k: v for k, v in changes.items() if v is not None}
        )

    @property
    def modalities(self) -> tuple[Modality, ...]:
        return (self.streams,) if self.streams in ("rgb", "flow") else ("rgb", "flow")

    @property
    def kept_side(self) -> int:
        """Frames are first shrunk to this, for the flow and to leave room for training's crops."""
        return self.side * 5 // 4

    def single_frame(self) -> Self:
        """The first stage: one SSD for each modality."""
        changes = dict.fromkeys(Timing._fields) | {
            "variant": "ssd",
            "streams": "late" if len(self.modalities) > 1 else self.streams,
            "steps": max(1, round(self.schedule.steps * self.first_stage)),
        }
        return self.changed(changes)
