"""The temporal network's settings."""

from pydantic import Field, PositiveInt

from foreact.core.settings import Settings


class TemporalConfig(Settings):
    window: int = Field(40, ge=4)  # rows of a training sample
    step_rows: PositiveInt = 30  # rows are thinned until the median step has no more than these
    width: PositiveInt = 96  # of each stream's embedding and GRU
    dropout: float = Field(0.3, ge=0, lt=1)
