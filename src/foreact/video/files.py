"""Frames with their real times, from a video file, a still image or a folder of images."""

import re
import warnings
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Protocol, cast

import av
import cv2
import numpy as np

from foreact.core.arrays import Image, Ints
from foreact.core.errors import VideoError
from foreact.core.frame import Frame
from foreact.video.decoding import (
    ASSUMED_RATE,
    OPEN_OPTIONS,
    FrameConverter,
    check_size,
    nominal_rate,
    picture_stream,
    too_large,
)
from foreact.video.playback import indexed_times, play, timed_frames

IMAGE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"}
# For finding videos in a folder. A file that is named directly is recognised by its content.
VIDEO_SUFFIXES = {
    *(".3gp", ".264", ".265", ".asf", ".avi", ".dav", ".dv", ".flv", ".gif", ".h264", ".h265"),
    *(".hevc", ".m2ts", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg"),
    *(".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv", ".y4m"),
}
_WORTH_A_SEEK = 100  # frames
_REORDERED = 16  # a seek goes by the order of decoding, which is at most this many frames off


class Source(Protocol):
    """Anything that gives frames in order. Each iteration of a file starts afresh."""

    @property
    def rate(self) -> Fraction:
        """Nominal frames a second. Only a frame's own time is exact."""

    @property
    def expected_frames(self) -> int | None:
        """The header's count, good only for a progress bar."""

    def __iter__(self) -> Iterator[Frame]: ...


def open_video(path: Path, rate: Fraction | None = None) -> Images | VideoFile:
    """Check that `path` holds pictures, and return them as a source. `rate` replaces its own."""
    if not path.exists():
        raise VideoError(f"{path}: no such file. Check the path.")
    if path.is_dir():
        return Images(images_in(path), path, rate)
    if not path.is_file():
        raise VideoError(f"{path}: not a file. Save the video first, or give a camera's number.")
    if path.stat().st_size == 0:
        raise VideoError(f"{path}: the file is empty. Copy or record it again.")
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return Images([path], path, rate)
    return VideoFile(path, rate)


def survey(path: Path) -> tuple[list[float], tuple[int, int]]:
    """Every frame's time and the first one's displayed size, with as little decoding as can be."""
    source = open_video(path)
    if isinstance(source, VideoFile):
        return source.survey()
    count = source.expected_frames or 0
    return [float(index / source.rate) for index in range(count)], next(iter(source)).size


def frames_among(source: Images | VideoFile, wanted: Ints) -> Iterator[Frame]:
    """Those with these rising numbers. Long stretches between are skipped where that can be."""
    far = np.flatnonzero(np.diff(wanted) > _WORTH_A_SEEK) + 1
    for group in np.split(wanted, far if len(far) and source.can_seek else []):
        if kept := set(group.tolist()):
            frames = islice(source.since(min(kept)), max(kept) + 1 - min(kept))
            yield from (frame for frame in frames if frame.index in kept)


def natural_order(path: Path) -> list[int | str]:
    """A sort key that puts 2.png before 10.png."""
    parts = re.split(r"(\d+)", path.as_posix().casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def images_in(folder: Path) -> list[Path]:
    visible = (path for path in folder.iterdir() if not path.name.startswith("."))
    images = (path for path in visible if path.suffix.lower() in IMAGE_SUFFIXES)
    return sorted(images, key=natural_order)


def stated_frames(container: av.container.InputContainer, stream: av.VideoStream) -> int | None:
    duration_s = (container.duration or 0) / av.time_base
    return stream.frames or round(duration_s * nominal_rate(stream)) or None


class Images:
    can_seek = True

    def __init__(self, paths: list[Path], origin: Path, rate: Fraction | None = None) -> None:
        if not paths:
            raise VideoError(f"{origin}: the folder holds no pictures. Name a video or its frames.")
        self._paths = paths
        self.rate = rate or ASSUMED_RATE
        self.expected_frames = len(paths)

    def __iter__(self) -> Iterator[Frame]:
        return self.since(0)

    def since(self, first: int) -> Iterator[Frame]:
        for index, path in enumerate(self._paths[first:], first):
            yield Frame(index, float(index / self.rate), _read_picture(path))


def _read_picture(path: Path) -> Image:
    import PIL.Image

    try:
        # Pillow reads the header alone; OpenCV decodes faster, and turns a photograph upright.
        quiet = warnings.catch_warnings(
            action="ignore", category=PIL.Image.DecompressionBombWarning
        )
        with quiet, PIL.Image.open(path) as header:
            check_size(*header.size, str(path))
            if header.format != "MPO" and getattr(header, "is_animated", False):
                raise VideoError(f"{path}: holds many pictures. Export a video or single frames.")
        image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB)
    except PIL.Image.DecompressionBombError:
        raise too_large(str(path)) from None
    except OSError, ValueError:
        image = None
    if image is None:
        raise VideoError(f"{path}: not a readable picture. Replace or remove it.")
    return cast(Image, image)


class VideoFile:
    def __init__(self, path: Path, rate: Fraction | None = None) -> None:
        self._path, self._given_rate = path, rate
        with self._open() as container:
            stream = picture_stream(container, str(path))
            self.rate = rate or nominal_rate(stream)
            self.expected_frames = stated_frames(container, stream)

    def __iter__(self) -> Iterator[Frame]:
        with self._open() as container:
            yield from play(container, str(self._path), self._given_rate)

    def since(self, first: int) -> Iterator[Frame]:
        """From that frame on. It seeks where the container lists its frames, and else decodes."""
        name, index = str(self._path), self._index if first > _REORDERED else None
        with self._open() as container:
            stream = picture_stream(container, name)
            convert = FrameConverter(stream, name)
            if index is None:
                timed = enumerate(timed_frames(container, stream, name, self._given_rate))
                for number, (time_s, frame) in islice(timed, first, None):
                    yield Frame(number, time_s, convert(frame))
                return
            ticks, times_s = index
            try:
                container.seek(ticks[min(first, len(ticks)) - _REORDERED], stream=stream)
                for frame in container.decode(stream):
                    if first <= (number := bisect_left(ticks, frame.pts or 0)) < len(ticks):
                        yield Frame(number, times_s[number], convert(frame))
            except av.FFmpegError as error:
                raise VideoError(f"{name}: damaged ({error.strerror}). Copy it again.") from None

    @property
    def can_seek(self) -> bool:
        return self._index is not None

    @cached_property
    def _index(self) -> tuple[list[int], list[float]] | None:
        """Each frame's timestamp and time, if the container tells them."""
        name = str(self._path)
        with self._open() as decoded, self._open() as indexed:
            stream = picture_stream(decoded, name)
            _, first = next(timed_frames(decoded, stream, name))
            times_s = indexed_times(indexed, picture_stream(indexed, name), first)
            if self._given_rate or not times_s or not stream.time_base:
                return None
            tick_s = float(stream.time_base)
        return [(first.pts or 0) + round(time_s / tick_s) for time_s in times_s], times_s

    def survey(self) -> tuple[list[float], tuple[int, int]]:
        name = str(self._path)
        with self._open() as decoded, self._open() as indexed:
            stream = picture_stream(decoded, name)
            frames = timed_frames(decoded, stream, name)
            start_s, first = next(frames)
            height, width = FrameConverter(stream, name)(first).shape[:2]
            times_s = indexed_times(indexed, picture_stream(indexed, name), first)
            return times_s or [start_s, *(time_s for time_s, _ in frames)], (width, height)

    def packets(self, most: int) -> Iterator[bytes]:
        """The first frames as they are coded, which a new container or new tags do not change."""
        with self._open() as container, suppress(av.FFmpegError):  # damage ends them early
            yield from map(
                bytes, islice(container.demux(picture_stream(container, str(self._path))), most)
            )

    def _open(self) -> av.container.InputContainer:
        try:
            # A playlist that poses as a video may not reach the network.
            return av.open(self._path, options={"protocol_whitelist": "file", **OPEN_OPTIONS})
        except (av.FFmpegError, OSError) as error:
            raise VideoError(
                f"{self._path}: not a readable video ({error.strerror}). "
                "Name a video file, such as an MP4; if this is one, copy it again in full."
            ) from None
