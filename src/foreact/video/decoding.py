"""What files and live links share: the picture stream, and its frames as they are displayed."""

import math
from fractions import Fraction
from typing import cast

import av
import cv2
import numpy as np
from av.video.reformatter import Colorspace, VideoReformatter

from foreact.core.arrays import Image
from foreact.core.cores import thread_count
from foreact.core.errors import VideoError
from foreact.video.hdr import tone_mapped

ASSUMED_RATE = Fraction(30)  # for pictures that carry no time
MAX_SIDE = 16_384
MAX_PIXELS = 8192 * 8192
FULL_HD_PIXELS = 1920 * 1088

_SIZE_CAP = {"max_pixels": str(MAX_PIXELS)}  # so that FFmpeg refuses before it allocates
# PyAV would have missing timestamps made up, and they come out of order in an AVI with B-frames.
# FFmpeg would take a join in MPEG-TS for its clock's overflow, and add 26 hours.
OPEN_OPTIONS = {"fflags": "-genpts", "correct_ts_overflow": "0", **_SIZE_CAP}
_UNTAGGED = 2  # FFmpeg's number for a colour matrix that is not stated
_TEXT_AS_VIDEO = {"ansi", "bintext", "idf", "xbin"}  # FFmpeg would draw any .txt file


def check_size(width: int, height: int, name: str) -> None:
    if max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
        raise too_large(name)


def too_large(name: str) -> VideoError:
    return VideoError(
        f"{name}: the picture is too large. The limit is {MAX_SIDE} pixels a side and "
        f"{MAX_PIXELS / 1e6:.0f} million in all. Scale it down."
    )


def threads_for(pixels: int) -> int:
    """One thread keeps up with full HD, and leaves the other cores to the model."""
    return 1 if pixels <= FULL_HD_PIXELS else thread_count()


def picture_stream(container: av.container.InputContainer, name: str) -> av.VideoStream:
    """The first video stream that is not cover art, ready to decode."""
    for stream in container.streams.video:
        codec = stream.cctx
        if stream.disposition & av.stream.Disposition.attached_pic:
            continue
        if codec is None:
            raise VideoError(f"{name}: its video codec is unknown. Convert it to H.264.")
        if codec.name not in _TEXT_AS_VIDEO:
            check_size(codec.width, codec.height, name)
            codec.options = {**_SIZE_CAP}
            codec.thread_type, codec.thread_count = "AUTO", threads_for(codec.width * codec.height)
            return stream
    raise VideoError(f"{name}: holds no video. Name a source that does.")


def exact(ratio: av.rational.AVRational | None) -> Fraction:
    """0 where FFmpeg does not know the value."""
    return Fraction(ratio.numerator, ratio.denominator) if ratio else Fraction(0)


def nominal_rate(stream: av.VideoStream) -> Fraction:
    rates = map(exact, (stream.guessed_rate, stream.average_rate))
    # A variable rate can be guessed as the clock's own thousands of ticks a second.
    return next((rate for rate in rates if 0 < rate < 1000), ASSUMED_RATE)


def stamp_of(frame: av.VideoFrame) -> Fraction | None:
    """Seconds on the source's own clock."""
    ticks = frame.best_effort_timestamp
    return None if ticks is None or not frame.time_base else ticks * exact(frame.time_base)


class FrameConverter:
    """Turns one stream's decoded frames into upright 8-bit RGB with square pixels."""

    def __init__(self, stream: av.VideoStream, name: str) -> None:
        self._name = name
        self._aspect = exact(stream.sample_aspect_ratio) or 1
        self._converter = VideoReformatter()
        self._turns: int | None = None
        self._mirrored = False

    def __call__(self, frame: av.VideoFrame) -> Image:
        if self._turns is None:
            self._turns, self._mirrored = _orientation(frame)
        width = max(1, round(frame.width * self._aspect))
        check_size(width, frame.height, self._name)
        image = self._converter.reformat(
            frame, width, format="rgb24", src_colorspace=_assumed_matrix(frame), threads=1
        ).to_ndarray()
        image = tone_mapped(cast(Image, image), frame.color_trc, frame.color_primaries)
        return _oriented(image, self._turns, self._mirrored)


def _assumed_matrix(frame: av.VideoFrame) -> Colorspace | None:
    """Players take untagged HD video for BT.709, where FFmpeg takes all for BT.601."""
    sides = frame.width, frame.height
    is_hd = max(sides) >= 1280 or min(sides) > 576
    return Colorspace.ITU709 if is_hd and frame.colorspace == _UNTAGGED else None


def _orientation(frame: av.VideoFrame) -> tuple[int, bool]:
    """Quarter turns anticlockwise, and whether the picture is first flipped upside down."""
    stored = frame.side_data.get("DISPLAYMATRIX")
    matrix = np.eye(3) if stored is None else np.frombuffer(bytes(stored), np.int32).reshape(3, 3)
    (a, b), (c, d) = matrix[:2, :2].tolist()
    return round(math.atan2(-b, a) / (math.pi / 2)) % 4, a * d < b * c


def _oriented(image: Image, turns: int, mirrored: bool) -> Image:
    if mirrored:
        image = cast(Image, cv2.flip(image, 0))
    if turns:
        codes = (cv2.ROTATE_90_COUNTERCLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_CLOCKWISE)
        image = cast(Image, cv2.rotate(image, codes[turns - 1]))
    return np.ascontiguousarray(image)
