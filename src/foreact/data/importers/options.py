"""What the user says about the labels, where the files themselves cannot."""

from pathlib import Path

from pydantic import Field

from foreact.core.settings import Settings
from foreact.data.facts import Rate, Side


class Options(Settings):
    videos: Path | None = None
    fps: Rate | None = None
    size: tuple[Side, Side] | None = None
    offset: float | None = None  # the labels' time at a video's first frame, in seconds
    first_frame: int = Field(0, ge=0, le=1)
    action: tuple[str, ...] = ()  # the attributes, tiers or columns that hold actions
    goal: str | None = None  # the tier or column that holds goals
    rename: dict[str, str] = Field(default_factory=dict)
    drop: tuple[str, ...] = ()
    keep: Path | None = None  # a file of class names, one a line
    features: Path | None = None
    feature_rate: float | None = Field(None, gt=0, le=1000)
    skip_missing: bool = False
