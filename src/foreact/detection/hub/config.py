"""A hub detector's settings, and what converting it found out."""

from pydantic import Field, NonNegativeFloat

from foreact.core.settings import Settings
from foreact.core.tube import PERSON

KIND, GRAPH = "hub-detector", "hub_detector"


class HubConfig(Settings):
    detector_class: str = PERSON  # one of the model's own labels
    detect_every_s: NonNegativeFloat = 0.2  # optical flow moves the boxes in between
    max_side: int = Field(default=640, ge=32)


class HubFacts(Settings):
    hub_id: str
    labels: list[str]  # of the graph's score columns
    sure: float
    size: tuple[int, int] | None  # width and height, for a graph that takes no other
