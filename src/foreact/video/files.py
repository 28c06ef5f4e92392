"""Frames with their real times, from a video file, a still image or a folder of images."""

import re
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Protocol, cast

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from foreact.core.arrays import Image
from foreact.core.errors import VideoError
from foreact.core.frame import Frame

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"}
ASSUMED_RATE = Fraction(30)  # for pictures that carry no time


class Source(Protocol):
    """Anything that gives frames in order. Each iteration starts afresh."""

    @property
    def rate(self) -> Fraction:
        """Nominal frames a second. Only a frame's own time is exact."""

    @property
    def expected_frames(self) -> int | None:
        """The header's count, good only for a progress bar."""

    def __iter__(self) -> Iterator[Frame]: ...


def open_video(path: Path) -> Source:
    """Check that `path` holds pictures, and return them as a source."""
    if not path.exists():
        raise VideoError(f"{path}: no such file. Check the path.")
    if path.is_dir():
        return Images(images_in(path), path)
    if path.stat().st_size == 0:
        raise VideoError(f"{path}: the file is empty. Copy or record it again.")
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return Images([path], path)
    return VideoFile(path)


def images_in(folder: Path) -> list[Path]:
    """A folder's pictures in natural order, so that 2.png comes before 10.png."""

    def natural(path: Path) -> list[int | str]:
        parts = re.split(r"(\d+)", path.name.casefold())
        return [int(part) if index % 2 else part for index, part in enumerate(parts)]

    visible = (path for path in folder.iterdir() if not path.name.startswith("."))
    return sorted((path for path in visible if path.suffix.lower() in IMAGE_SUFFIXES), key=natural)


class Images:
    def __init__(self, paths: list[Path], origin: Path) -> None:
        if not paths:
            raise VideoError(f"{origin}: the folder holds no pictures. Name a video or its frames.")
        self._paths = paths
        self.rate = ASSUMED_RATE
        self.expected_frames = len(paths)

    def __iter__(self) -> Iterator[Frame]:
        for index, path in enumerate(self._paths):
            data = np.fromfile(path, np.uint8)
            image = cv2.imdecode(data, cv2.IMREAD_COLOR_RGB) if len(data) else None
            if image is None:
                raise VideoError(f"{path}: not a readable picture. Replace or remove it.")
            yield Frame(index, float(index / self.rate), cast(Image, image))


class VideoFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        with self._open() as container:
            stream = self._picture_stream(container)
            self.rate = Fraction(stream.guessed_rate or stream.average_rate or ASSUMED_RATE)
            duration_s = (container.duration or 0) / av.time_base
            self.expected_frames = stream.frames or round(duration_s * self.rate) or None

    def __iter__(self) -> Iterator[Frame]:
        with self._open() as container:
            stream = self._picture_stream(container)
            clock, converter = _Clock(self.rate), VideoReformatter()
            index = -1
            try:
                for index, decoded in enumerate(container.decode(stream)):
                    image = converter.reformat(decoded, format="rgb24").to_ndarray()
                    upright = np.ascontiguousarray(np.rot90(image, round(decoded.rotation / 90)))
                    yield Frame(index, clock.time_of(decoded), cast(Image, upright))
            except av.FFmpegError as error:
                raise VideoError(
                    f"{self._path}: damaged after {index + 1} frames ({error.strerror}). "
                    "Copy or export it again."
                ) from None
            if index < 0:
                raise VideoError(f"{self._path}: the video has no frames. Export it again.")

    def _open(self) -> av.container.InputContainer:
        try:
            # An absolute path keeps a name such as "a:b.mp4" from being read as a protocol.
            return av.open(str(self._path.resolve()))
        except (av.FFmpegError, OSError) as error:
            raise VideoError(
                f"{self._path}: not a readable video ({error.strerror}). "
                "Name a video file, such as an MP4."
            ) from None

    def _picture_stream(self, container: av.container.InputContainer) -> av.VideoStream:
        for stream in container.streams.video:
            if not stream.disposition & av.stream.Disposition.attached_pic:
                return stream
        raise VideoError(f"{self._path}: the file holds no video. Name one that does.")


class _Clock:
    """Turns timestamps into seconds that start at 0 and always increase."""

    def __init__(self, rate: Fraction) -> None:
        self._period = 1 / rate
        self._last = -self._period
        self._offset: Fraction | None = None

    def time_of(self, frame: av.VideoFrame) -> float:
        expected = self._last + self._period
        if frame.pts is None or frame.time_base is None:
            self._last = expected
        else:
            stamp = frame.pts * frame.time_base
            if self._offset is None or stamp + self._offset <= self._last:
                self._offset = expected - stamp
            self._last = stamp + self._offset
        return float(self._last)
