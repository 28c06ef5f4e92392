"""The one way from a frame to a result."""

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from foreact.core.arrays import Floats, Image
from foreact.core.detections import Detections
from foreact.core.errors import ForeactError, SettingError
from foreact.core.frame import Frame
from foreact.core.ground import GroundLike
from foreact.core.model_folder import ModelLike
from foreact.core.progress import QUIET, Progress
from foreact.core.results import Event, Result, WeakPicture
from foreact.core.scene import LineLike, MaskLike, Scene
from foreact.core.tube import PERSON, Tube
from foreact.core.zone import Zone, ZoneLike, cut_out
from foreact.stream.parts import Options, action_names, assemble
from foreact.stream.people import People, check_actions
from foreact.tracking.track import Track

MAX_HORIZON_S = 60.0
SIDE_RANGE = (32, 8192)


class Stream:
    """What is remembered about one video. A new video needs a new stream.

    `models` are folders, shipped names or loaded models; without any, the shipped ones run.
    `horizon` is how many seconds ahead to forecast. `zones` and `lines` are watched, and
    `on_event` hears of each event. Nobody is reported in `masks`, and `ground` ties pixels to
    metres. `rotate` turns each picture clockwise first, and all pixels are the turned picture's.
    `detector` is a hub model that finds `detector_class` in place of
    ours, and `actions` are names to recognise from their words alone. `max_side` is the longest
    side of the picture that the detector sees: raise it for small people. `keep_tubes` makes
    `tubes()` available, at the price of memory that grows with the video.
    """

    def __init__(
        self,
        *models: ModelLike,
        horizon: float = 1.0,
        zones: ZoneLike | Iterable[ZoneLike] | None = None,
        lines: LineLike | Iterable[LineLike] | None = None,
        masks: MaskLike | Iterable[MaskLike] | None = None,
        ground: GroundLike | None = None,
        rotate: float | None = 0,
        on_event: Callable[[Event], object] | None = None,
        detector: str | None = None,
        detector_class: str = PERSON,
        actions: str | Iterable[str] | None = None,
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
        self.scene = Scene.of(zones, lines, masks, ground, rotate)
        self.horizon, self.zones = horizon, self.scene.zones
        options = Options(
            detector,
            detector_class,
            action_names(actions),
            max_side,
            device,
            keep_tubes,
            progress,
            bool(len(self.zones) > bool(self._bench) or self.scene.lines or self.scene.ground),
        )
        self.parts = assemble(models, options)
        if self._bench and not self.parts.anticipator:
            raise SettingError(
                f"The zone {self._bench.name!r} is for a whole-scene steps model. "
                "Name one with --model, or leave out :watch=steps."
            )
        self._people = People(self.parts, self.scene, horizon)
        self.detector_class, self._on_event = detector_class, on_event
        self._frame: Frame | None = None
        self._first_size: tuple[int, int] | None = None
        self._index, self._time_s = -1, -math.inf

    @property
    def detections(self) -> Detections | None:
        """Of the newest frame, the unsure ones too."""
        return self._people.tracker.detections

    @property
    def tracks(self) -> list[Track]:
        """Of the newest frame, the unsure ones too."""
        return self._people.tracks

    @property
    def picture(self) -> Image | None:
        """The newest frame as `rotate` turned it, on which its result is to be drawn."""
        return self._frame.image if self._frame else None

    @property
    def down(self) -> list[int]:
        """The ids of those who have fallen and are not up again."""
        return self._people.down

    @property
    def has_events(self) -> bool:
        anticipator = self.parts.anticipator
        return self._people.has_events or bool(anticipator and anticipator.has_events)

    def check_redrawn(self, scene: Scene) -> None:
        """Raises what `redraw` would."""
        if self.parts.detector is None and scene != self.scene:
            raise SettingError("This model follows no people. Start it with a zone, or a line.")
        check_actions(scene.zones, self.parts)
        if self._first_size:
            scene.check_fits(self._first_size)

    def redraw(self, scene: Scene) -> None:
        """From the next frame on, watch the zones, lines and masks of `scene`. Everyone keeps
        their id. Any thread may call it.
        """
        self.check_redrawn(scene)
        self.scene = copy.replace(scene, ground=self.scene.ground, rotate=self.scene.rotate)
        self.zones = scene.zones
        self._people.has_events |= self.parts.detector is not None

    def step(self, image: Image, time_s: float, detections: Any = None) -> Result:
        """Take the next frame, an (H, W, 3) uint8 RGB array, and its time in seconds.

        `detections` replace the detector's: see `Detections.of` for the forms that they may take.
        """
        parts, image = self.parts, self.scene.turned(_checked(image))
        if self._frame is None:
            self._first_size = image.shape[1], image.shape[0]
            self.scene.check_fits(self._first_size)
        self._people.watch(self.scene)
        given = None if detections is None else Detections.of(detections)
        frame = self._frame = Frame(self._advance(time_s), float(time_s), image)
        found = parts.detector.step(frame) if given is None and parts.detector else given
        result = Result(frame.index, round(frame.time_s, 6), ())
        if parts.anticipator:
            result = parts.anticipator.step(self._bench_of(frame))
        step = result.now[0].name if result.now else None
        actors, events = self._people.step(frame, found, step, trusted=given is not None)
        if self.detector_class != PERSON:
            actors = tuple(copy.replace(actor, category=self.detector_class) for actor in actors)
        events = (*(events or ()), *(result.events or ())) if self.has_events else None
        return self._told(
            copy.replace(result, actors=actors, events=events, picture=WeakPicture(image))
        )

    def step_features(self, row: Floats, time_s: float) -> Result:
        """Take the next row of a feature file in place of a frame."""
        if self.parts.anticipator is None:
            raise ForeactError("Features need a whole-scene steps model. Name one with --model.")
        index = self._advance(time_s)
        return self._told(self.parts.anticipator.step_features(row, index, float(time_s)))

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
            trimmed, lambda tracks: self.parts.forecaster.forecast(frame, tracks, ahead).boxes
        )
        return sorted(tubes, key=lambda tube: -tube.score)

    @property
    def _bench(self) -> Zone | None:
        return next((zone for zone in self.zones if zone.watch == "steps"), None)

    def _bench_of(self, frame: Frame) -> Frame:
        """What the steps model is to see."""
        if (bench := self._bench) is None:
            return frame
        corners = np.multiply(bench.corners, np.divide(frame.size, self._first_size))
        return Frame(frame.index, frame.time_s, cut_out(frame.image, corners))

    def _told(self, result: Result) -> Result:
        if self._on_event:
            for event in result.events or ():
                self._on_event(event)
        return result

    def _advance(self, time_s: Any) -> int:
        try:
            time_s = float(time_s)
        except TypeError, ValueError:
            raise ForeactError(
                f"time_s is {time_s!r}. Pass seconds: without timestamps, the frame's number "
                "divided by the frame rate."
            ) from None
        if not self._time_s < time_s < math.inf:
            after = f" after {self._time_s:g}" if self._index >= 0 else ""
            raise ForeactError(
                f"time_s is {time_s:g}{after}. "
                "Pass rising times in seconds, and make a new Stream for a new video."
            )
        self._index, self._time_s = self._index + 1, time_s
        return self._index


def _checked(image: Image) -> Image:
    image = np.ascontiguousarray(image)
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
        raise ForeactError(
            f"The image is {image.dtype} of shape {image.shape}. Pass (H, W, 3) uint8 RGB."
        )
    return image
