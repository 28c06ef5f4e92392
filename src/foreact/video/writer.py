"""Writes an MP4 that browsers play, with each frame at its own time."""

from collections.abc import Iterable
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange

from foreact.core.arrays import Image
from foreact.core.writing import whole_file
from foreact.video.decoding import threads_for
from foreact.video.pictures import resize

FILE_TICK = Fraction(1, 120_000)  # exact for 24000/1001, 30000/1001 and milliseconds
LIVE_TICK = Fraction(1, 1000)  # coarser, so that a frame can span a gap of days
MAX_TICKS = 2**30  # that one frame of an MP4 can last
KEY_FRAME_S = 2
BT601 = 6  # FFmpeg's number for the matrix that OpenCV converts with
SMALL_PIXELS = 1280 * 720

# Written in playable pieces, which become one ordinary MP4 on closing: a kill costs the last piece.
_PIECES = {
    "movflags": "hybrid_fragmented+delay_moov",
    "frag_duration": "1000000",
    "flush_packets": "1",
}


def write_video(path: Path, images: Iterable[Image], rate: Fraction) -> None:
    """The whole video, with its frames evenly spaced, or no file."""
    with whole_file(path) as draft, closing(VideoWriter(draft, rate)) as writer:
        for index, image in enumerate(images):
            writer.write(image, float(index / rate))


class VideoWriter:
    """Takes its size from the first frame. Frames of another size are fitted into that."""

    def __init__(self, path: Path, rate: Fraction, tick: Fraction = FILE_TICK) -> None:
        self.bytes_written = 0
        self._rate, self._tick, self._last_pts = rate, tick, -1
        self._duration = min(max(round(1 / rate / tick), 1), MAX_TICKS)
        self._size: tuple[int, int] | None = None
        self._container = av.open(path, "w", "mp4", _PIECES)
        self._stream = self._container.add_stream("libx264", rate, time_base=tick)

    def write(self, image: Image, time_s: float) -> None:
        if self._size is None:
            self._size = image.shape[1], image.shape[0]
            self._set_up(*self._size)
        planes = cv2.cvtColor(self._fitted(image, *self._size), cv2.COLOR_RGB2YUV_I420)
        frame = av.VideoFrame.from_numpy_buffer(np.asarray(planes, np.uint8), "yuv420p")
        step = min(max(round(time_s / self._tick) - self._last_pts, 1), MAX_TICKS)
        frame.pts = self._last_pts = self._last_pts + step
        frame.time_base, frame.duration = self._tick, self._duration
        packets = self._stream.encode(frame)
        self.bytes_written += sum(packet.size for packet in packets)
        self._container.mux(packets)

    def close(self) -> None:
        with self._container:
            if self._size:
                self._container.mux(self._stream.encode())

    def _set_up(self, width: int, height: int) -> None:
        codec = self._stream.cctx
        codec.width, codec.height = width + width % 2, height + height % 2  # as 4:2:0 demands
        small = width * height <= SMALL_PIXELS
        codec.options = {
            "preset": "superfast" if small else "ultrafast",
            "tune": "zerolatency",  # holds no frames back
            "crf": "23" if small else "26",
        }
        codec.thread_count = threads_for(width * height)
        codec.gop_size = max(1, round(self._rate * KEY_FRAME_S))
        codec.colorspace, codec.color_range = BT601, ColorRange.MPEG

    def _fitted(self, image: Image, width: int, height: int) -> Image:
        scale = min(width / image.shape[1], height / image.shape[0])
        image = resize(image, *(max(1, round(side * scale)) for side in image.shape[1::-1]))
        across, down = width + width % 2 - image.shape[1], height + height % 2 - image.shape[0]
        if across or down:
            bars = ((down // 2, down - down // 2), (across // 2, across - across // 2), (0, 0))
            return np.pad(image, bars)
        return image
