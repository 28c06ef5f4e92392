"""The one way from a frame to a result."""

import math
from collections.abc import Sequence

import numpy as np

from foreact.core.arrays import Floats, Image
from foreact.core.detections import Detections
from foreact.core.errors import ForeactError, SettingError
from foreact.core.frame import Frame
from foreact.core.model_folder import ModelLike
from foreact.core.results import Actor, FutureBox, Result
from foreact.core.tube import Tube
from foreact.models import assemble
from foreact.tracking.track import Track
from foreact.tracking.tracker import Tracker

FUTURE_STEP_S = 0.25
MAX_HORIZON_S = 60.0
SIDE_RANGE = (32, 8192)
SURE_ACTION = 0.5


class Stream:
    """What is remembered about one video. A new video needs a new stream.

    `models` are folders, shipped names or loaded models; without any, the shipped ones run.
    `horizon` is how many seconds ahead to forecast. `max_side` is the longest side of the picture
    that the detector sees: raise it for small people. `keep_tubes` makes `tubes()` available, at
    the price of memory that grows with the video.
    """

    def __init__(
        self,
        *models: ModelLike,
        horizon: float = 1.0,
        max_side: int | None = None,
        device: str | None = None,
        keep_tubes: bool = False,
    ) -> None:
        if not 0 < horizon <= MAX_HORIZON_S:
            raise SettingError(
                f"The horizon is {horizon:g}. Give seconds above 0, up to {MAX_HORIZON_S:g}."
            )
        if max_side is not None and not SIDE_RANGE[0] <= max_side <= SIDE_RANGE[1]:
            raise SettingError(
                f"The max side is {max_side}. Give {SIDE_RANGE[0]} to {SIDE_RANGE[1]} pixels."
            )
        self._parts = assemble(models, max_side=max_side, device=device, keep_tubes=keep_tubes)
        self._tracker = Tracker()
        self._ahead_s = np.linspace(0, horizon, 1 + math.ceil(horizon / FUTURE_STEP_S))[1:]
        self._frame: Frame | None = None
        self.detections: Detections | None = None  # of the newest frame, the unsure ones too
        self.tracks: list[Track] = []  # likewise

    def step(self, image: Image, time_s: float, detections: Detections | None = None) -> Result:
        """Take the next frame, an (H, W, 3) uint8 RGB array, and its time in seconds."""
        frame = self._frame = self._next_frame(image, time_s)
        parts = self._parts
        self.detections = parts.detector.step(frame) if detections is None else detections
        tracks = self.tracks = self._tracker.step(frame, self.detections)
        chances = np.zeros((len(tracks), 0))
        if parts.recogniser:
            class_scores, chances = parts.recogniser.step(frame, tracks)
            if parts.tube_maker:
                parts.tube_maker.add(frame, tracks, class_scores)
        shown = [index for index, track in enumerate(tracks) if track.id is not None]
        futures = parts.forecaster.forecast(frame, [tracks[i] for i in shown], self._ahead_s)
        actors = (
            self._actor(tracks[i], chances[i], f) for i, f in zip(shown, futures, strict=True)
        )
        return Result(frame.index, round(frame.time_s, 6), tuple(actors))

    def tubes(self, *, trimmed: bool = False, ahead_s: Sequence[float] = ()) -> list[Tube]:
        """The tubes of all classes so far, best first.

        `trimmed` says that every action spans the whole video. `ahead_s` gives the time from the
        newest frame to each later frame on which a future box is wanted.
        """
        maker, frame = self._parts.tube_maker, self._frame
        if maker is None:
            raise ForeactError("Tubes need a model with actions and Stream(..., keep_tubes=True).")
        if frame is None:
            return []
        ahead = np.array(ahead_s, float)
        tubes = maker.tubes(
            trimmed, lambda tracks: self._parts.forecaster.forecast(frame, tracks, ahead)
        )
        return sorted(tubes, key=lambda tube: -tube.score)

    def _next_frame(self, image: Image, time_s: float) -> Frame:
        image = np.asarray(image)
        if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
            raise ForeactError(
                f"The image is {image.dtype} of shape {image.shape}. Pass (H, W, 3) uint8 RGB."
            )
        last = self._frame
        if not math.isfinite(time_s) or (last and time_s <= last.time_s):
            raise ForeactError(
                f"time_s is {time_s:g}{f' after {last.time_s:g}' if last else ''}. "
                "Pass rising times in seconds, and make a new Stream for a new video."
            )
        return Frame(last.index + 1 if last else 0, float(time_s), np.ascontiguousarray(image))

    def _actor(self, track: Track, chances: Floats, future: Floats) -> Actor:
        action, action_score = None, None
        if self._parts.recogniser and chances.max() >= SURE_ACTION:
            action = self._parts.recogniser.classes[chances.argmax()]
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
