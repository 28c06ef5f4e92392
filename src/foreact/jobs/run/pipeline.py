"""One source through one stream: the path that `predict` and `run` share."""

import copy
import itertools
import math
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from foreact.core.arrays import Image
from foreact.core.errors import DataError, SettingError
from foreact.core.frame import Frame
from foreact.core.model_folder import ModelLike
from foreact.core.results import Event, Result, WeakPicture
from foreact.data.features import SUFFIXES as FEATURE_SUFFIXES
from foreact.events.cameras import clock_time
from foreact.jobs.run.sources import Origin
from foreact.report.blur import Blur
from foreact.stream import Stream
from foreact.video.cameras import open_camera, open_url
from foreact.video.files import Source, open_video, survey
from foreact.video.live import LiveSource
from foreact.video.prefetch import prefetch

if TYPE_CHECKING:
    from foreact.steps.feature_file import FeatureFile

FPS_RANGE = (0.001, 10_000)
_FOR_FILES = "--fps and --detections"


class FrameResult(NamedTuple):
    image: Image | None  # None for a feature file
    result: Result

    @property
    def size(self) -> tuple[int, int] | None:
        return None if self.image is None else (self.image.shape[1], self.image.shape[0])


class Pipeline:
    """Checks the models, the options and the source when it is made; `steps` then does the work."""

    def __init__(
        self,
        origin: Origin,
        models: Sequence[ModelLike],
        *,
        detections: str | Path | None = None,
        fps: float | None = None,
        duration: float | None = None,
        blur: str | None = None,
        on_event: Callable[[Event], object] | None = None,
        **stream_options: Any,
    ) -> None:
        check_timing(fps, duration)
        self.origin, self.stream = origin, Stream(*models, **stream_options)
        self.duration_s, self._on_event = duration or math.inf, on_event
        self._blur = None if blur is None else Blur(blur, self.stream, given=bool(detections))
        self.size: tuple[int, int] | None = None  # of the first picture, from `start` on
        self.detections = None
        if detections is not None:
            from foreact.tracking.detection_file import read_detections

            self.detections = read_detections(Path(detections), str(origin.path or origin.name))
        self.source: Source | FeatureFile
        if origin.path and origin.path.suffix.lower() in FEATURE_SUFFIXES:
            from foreact.steps import feature_file

            if fps or detections:
                raise SettingError(f"{origin.name}: has no pictures. Leave out {_FOR_FILES}.")
            anticipator = self.stream.parts.chosen.get("anticipator")
            rows = self.source = feature_file.FeatureFile(origin.path, anticipator)
            self.steps = self._of_features(rows)
        else:
            frames = self.source = _open(origin, _exact(fps) if fps else None, self.duration_s)
            self.steps = self._of_frames(frames)
        self.live = self.source if isinstance(self.source, LiveSource) else None
        if self.live and (fps or detections):
            raise SettingError(
                f"{origin.name}: is live, so it keeps its own time and drops frames. "
                f"Leave out {_FOR_FILES}."
            )
        stated = self.source.expected_frames or 0  # the header's count may be wrong
        if self.detections and origin.path and self.detections.frames > stated:
            self.detections.check_length(len(survey(origin.path)[0]))

    @property
    def expected_frames(self) -> int | None:
        stated = self.source.expected_frames
        return stated and math.ceil(min(stated, self.duration_s * self.source.rate))

    def results(self) -> Generator[Result]:
        with closing(self.steps):  # a caller who stops early lets go of the camera at once
            for step in self.steps:
                yield step.result

    def start(self) -> Iterator[FrameResult]:
        """All of `steps`, with the first step taken now, since most faults show in it."""
        if (first := next(self.steps, None)) is None:
            raise DataError(f"{self.origin.name}: holds nothing that early. Raise --duration.")
        self.size = first.size
        return itertools.chain(iter([first]), self.steps)  # a spent iterator lets go of its picture

    def step(self, frame: Frame) -> FrameResult:
        """For a caller who chooses among the source's frames, in place of `steps`."""
        given = None if self.detections is None else self.detections.on(frame.index)
        result = self.stream.step(frame.image, frame.time_s, given)
        image = self.stream.picture
        if self._blur and image is not None:
            image = self._blur.cover(image, frame.time_s)
            result = copy.replace(result, picture=WeakPicture(image))
        if self.live and result.events:
            # Counted back from now, since a camera's clock drifts from ours by seconds a day.
            events = (e._replace(at=clock_time(result.time - e.time)) for e in result.events)
            result = copy.replace(result, events=tuple(events))
        return FrameResult(image, self._told(result))

    def _told(self, result: Result) -> Result:
        if self._on_event:
            for event in result.events or ():
                self._on_event(event)
        return result

    def _of_frames(self, source: Source) -> Generator[FrameResult]:
        # A live frame that was fetched ahead would be stale by its turn.
        frames = self.live.__iter__() if self.live else prefetch(source)
        count = 0
        with closing(frames):
            for count, frame in enumerate(frames, 1):  # noqa: B007
                if frame.time_s >= self.duration_s:
                    return
                yield self.step(frame)
        if self.detections is not None:
            self.detections.check_length(count)

    def _of_features(self, rows: Iterable[tuple[Any, float]]) -> Generator[FrameResult]:
        for row, time_s in rows:
            if time_s >= self.duration_s:
                return
            yield FrameResult(None, self._told(self.stream.step_features(row, time_s)))


def check_timing(fps: float | None, duration: float | None) -> None:
    if fps is not None and not FPS_RANGE[0] <= fps <= FPS_RANGE[1]:
        raise SettingError(f"The fps is {fps:g}. Give {FPS_RANGE[0]} to {FPS_RANGE[1]}.")
    if duration is not None and not duration > 0:
        raise SettingError(f"The duration is {duration:g}. Give seconds above 0.")


def _open(origin: Origin, rate: Fraction | None, duration_s: float) -> Source:
    if isinstance(origin.place, Path):
        return open_video(origin.place, rate)
    if isinstance(origin.place, int):
        return open_camera(origin.place, duration_s)
    return open_url(origin.place, rate, duration_s)


def _exact(fps: float) -> Fraction:
    return Fraction(fps).limit_denominator(1001)
