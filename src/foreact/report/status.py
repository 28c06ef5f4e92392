"""How a site is doing, as its page, its metrics and its broker are told."""

from dataclasses import asdict, dataclass
from typing import Any

STALLED_S = 30.0


@dataclass(frozen=True)
class Presence:
    people: int
    down: bool  # someone has fallen, and is not up again


@dataclass(frozen=True)
class CameraStatus:
    name: str
    status: str  # starting, online, offline, or ended as a file does
    problem: str | None
    presence: Presence
    zones: dict[str, Presence]
    frames: int  # looked at
    analysed: int  # of those; the rest showed an empty scene that had not changed
    dropped: int
    rate: float  # of `frames`, a second
    delay: float  # seconds from the newest frame's arrival to its result
    load: float  # the share of the time in which a frame was being worked on, or waited for that


@dataclass(frozen=True)
class SiteStatus:
    cameras: list[CameraStatus]
    faults: list[str]
    waiting: int  # messages
    delivered: int
    events: dict[tuple[str, str], int]  # by camera and kind, since the start
    age_s: float  # of the cameras' part

    @property
    def verdict(self) -> str:
        states = {camera.status for camera in self.cameras}
        if self.age_s > STALLED_S or states == {"offline"}:
            return "stalled"
        if self.faults or "offline" in states:
            return "degraded"
        return "starting" if "starting" in states or not states else "ok"

    def to_dict(self) -> dict[str, Any]:
        cameras = list(map(asdict, self.cameras))
        return {
            "status": self.verdict,
            "faults": self.faults,
            "waiting": self.waiting,
            "cameras": [camera | camera.pop("presence") for camera in cameras],
        }
