"""The one way from a frame to a result."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from foreact.core.arrays import Floats, Image
from foreact.core.detections import Detections
from foreact.core.errors import ForeactError, SettingError
from foreact.core.frame import Frame
from foreact.core.model_folder import ModelLike
from foreact.core.progress import QUIET, Progress
from foreact.core.results import Actor, Event, FutureBox, Intent, Result, WeakPicture
from foreact.core.tube import PERSON, Tube
from foreact.core.zone import ZoneLike, checked_zones
from foreact.models import Options, assemble
from foreact.tracking.track import Track
from foreact.tracking.tracker import Tracker

FUTURE_STEP_S = 0.25
MAX_HORIZON_S = 60.0
SIDE_RANGE = (32, 8192)
SURE_ACTION = 0.5


class Stream:
    """What is remembered about one video. A new video needs a new stream.

    `models` are folders, shipped names or loaded models; without any, the shipped ones run.
    `horizon` is how many seconds ahead to forecast. `zones` are watched, and `on_event` hears of
    each warning, entry and exit. `detector` is a hub model that finds `detector_class` in place of
    ours, and `actions` are names to recognise from their words alone. `max_side` is the longest
    side of the picture that the detector sees: raise it for small people. `keep_tubes` makes
    `tubes()` available, at the price of memory that grows with the video.
    """

    def __init__(
        self,
        *models: ModelLike,
        horizon: float = 1.0,
        zones: ZoneLike | Iterable[ZoneLike] = (),
        on_event: Callable[[Event], object] | None = None,
        detector: str | None = None,
        detector_class: str = PERSON,
        actions: Sequence[str] = (),
        max_side: int | None = None,
        device: str | None = None,
        keep_tubes: bool = False,
        progress: Progress = QUIET,
    ) -> None:
        if not 0 < horizon <= MAX_HORIZON_S:
            raise SettingError(
                f"The horizon is {horizon:g}. Give seconds above 0, up to {MAX_HORIZON_S:g}."
            )
        if max_side is not None and not SIDE_RANGE[0] <= max_side <= SIDE_RANGE[1]:
            raise SettingError(
                f"The max side is {max_side}. Give {SIDE_RANGE[0]} to {SIDE_RANGE[1]} pixels."
            )
        if detector_class != PERSON and not detector:
            raise SettingError(f"Finding {detector_class!r} needs a hub model. Add --detector.")
        self.horizon, self.zones = horizon, checked_zones(zones)
        options = Options(
            detector,
            detector_class,
            actions,
            max_side,
            device,
            keep_tubes,
            progress,
            bool(self.zones),
        )
        self.parts = assemble(models, options)
        self.detections: Detections | None = None  # of the newest frame, the unsure ones too
        self.tracks: list[Track] = []  # likewise
        self._tracker = Tracker()
        self._on_event = on_event
        self._ahead_s = np.linspace(0, horizon, 1 + math.ceil(horizon / FUTURE_STEP_S))[1:]
        self._frame: Frame | None = None
        self._index, self._time_s = -1, -math.inf

    def step(self, image: Image, time_s: float, detections: Any = None) -> Result:
        """Take the next frame, an (H, W, 3) uint8 RGB array, and its time in seconds.

        `detections` replace the detector's: see `Detections.of` for the forms that they may take.
        """
        parts, image = self.parts, _checked(image)
        given = None if detections is None else Detections.of(detections)
        frame = self._frame = Frame(self._advance(time_s), float(time_s), image)
        self.detections = parts.detector.step(frame) if given is None and parts.detector else given
        actors = () if self.detections is None else self._actors(frame, self.detections)
        intent = parts.anticipator.step(frame) if parts.anticipator else Intent()
        return Result(
            frame.index, round(frame.time_s, 6), actors, *intent, None, WeakPicture(image)
        )

    def step_features(self, row: Floats, time_s: float) -> Result:
        """Take the next row of a feature file in place of a frame."""
        if self.parts.anticipator is None:
            raise ForeactError("Features need a whole-scene steps model. Name one with --model.")
        index = self._advance(time_s)
        intent = self.parts.anticipator.step_features(row, float(time_s))
        return Result(index, round(float(time_s), 6), (), *intent)

    def tubes(self, *, trimmed: bool = False, ahead_s: Sequence[float] = ()) -> list[Tube]:
        """The tubes of all classes so far, best first.

        `trimmed` says that every action spans the whole video. `ahead_s` gives the time from the
        newest frame to each later frame on which a future box is wanted.
        """
        maker, frame = self.parts.tube_maker, self._frame
        if maker is None:
            raise ForeactError("Tubes need a model with actions and Stream(..., keep_tubes=True).")
        if frame is None:
            return []
        ahead = np.array(ahead_s, float)
        tubes = maker.tubes(
            trimmed, lambda tracks: self.parts.forecaster.forecast(frame, tracks, ahead)
        )
        return sorted(tubes, key=lambda tube: -tube.score)

    def _advance(self, time_s: float) -> int:
        if not self._time_s < time_s < math.inf:
            after = f" after {self._time_s:g}" if self._index >= 0 else ""
            raise ForeactError(
                f"time_s is {time_s:g}{after}. "
                "Pass rising times in seconds, and make a new Stream for a new video."
            )
        self._index, self._time_s = self._index + 1, time_s
        return self._index

    def _actors(self, frame: Frame, detections: Detections) -> tuple[Actor, ...]:
        parts = self.parts
        tracks = self.tracks = self._tracker.step(frame, detections)
        chances = np.zeros((len(tracks), 0))
        if parts.recogniser:
            class_scores, chances = parts.recogniser.step(frame, tracks)
            if parts.tube_maker:
                parts.tube_maker.add(frame, tracks, class_scores)
        shown = [index for index, track in enumerate(tracks) if track.id is not None]
        futures = parts.forecaster.forecast(frame, [tracks[i] for i in shown], self._ahead_s)
        return tuple(
            self._actor(tracks[i], chances[i], f) for i, f in zip(shown, futures, strict=True)
        )

    def _actor(self, track: Track, chances: Floats, future: Floats) -> Actor:
        action, action_score = None, None
        if self.parts.recogniser and chances.max() >= SURE_ACTION:
            action = self.parts.recogniser.classes[chances.argmax()]
            action_score = round(float(chances.max()), 3)
        times_s = (track.seen_s + self._ahead_s).round(6).tolist()
        boxes = map(tuple, future.round(1).tolist())
        return Actor(
            track.id or 0,
            tuple(track.box.round(1).tolist()),
            round(track.score, 3),
            action,
            action_score,
            tuple(map(FutureBox, times_s, boxes)),
        )


def _checked(image: Image) -> Image:
    image = np.ascontiguousarray(image)
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
        raise ForeactError(
            f"The image is {image.dtype} of shape {image.shape}. Pass (H, W, 3) uint8 RGB."
        )
    return image
