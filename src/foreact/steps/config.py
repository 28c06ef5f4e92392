"""Settings that every steps model shares."""

from typing import Literal

from pydantic import NonNegativeFloat

from foreact.core.settings import Settings


class GoalLoss(Settings):
    head: bool = True  # train the goal heads
    consistency: Literal["ce", "kl", "none"] = "ce"
    weight: NonNegativeFloat | None = None  # λ of each level; None shares the paper's 5 among them
