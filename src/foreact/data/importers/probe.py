"""What a video really holds: its displayed size and the time of every frame."""

import itertools
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np

from foreact.core.arrays import Floats, Image
from foreact.core.errors import VideoError
from foreact.video.decoding import FrameConverter, picture_stream
from foreact.video.files import VideoFile, open_video, survey

SEEK_FROM = 100  # an earlier frame is quickly reached by playing


@dataclass(frozen=True, eq=False)
class Probe:
    path: Path
    rate: float
    size: tuple[int, int]  # as displayed
    times_s: Floats  # of every frame

    def picture(self, frame: int) -> Image:
        source = open_video(self.path)
        far = frame >= SEEK_FROM and isinstance(source, VideoFile)
        if far and (image := self._sought(float(self.times_s[frame]))) is not None:
            return image
        for shown in itertools.islice(source, frame, None):
            return shown.image
        raise VideoError(f"{self.path}: frame {frame} cannot be decoded. Export the video again.")

    def stored_size(self) -> tuple[int, int]:
        """Upright, but before its pixels are made square: the picture that CVAT shows."""
        if not isinstance(open_video(self.path), VideoFile):
            return self.size
        with av.open(self.path) as container:
            codec = picture_stream(container, str(self.path)).codec_context
            turned = self.size[1] != codec.height
            return (codec.height, codec.width) if turned else (codec.width, codec.height)

    def _sought(self, time_s: float) -> Image | None:
        """None unless seeking finds the frame of exactly that time."""
        try:
            with av.open(self.path) as container:
                stream = picture_stream(container, str(self.path))
                first = next(container.decode(stream)).pts
                if first is None or not stream.time_base:
                    return None
                wanted = first + round(time_s / stream.time_base)
                container.seek(wanted, stream=stream)
                found = next(f for f in container.decode(stream) if (f.pts or wanted + 1) >= wanted)
                return (
                    FrameConverter(stream, str(self.path))(found) if found.pts == wanted else None
                )
        except av.FFmpegError, StopIteration:
            return None


def probe(path: Path, pictures_rate: float | None) -> Probe:
    """`pictures_rate` is for a folder of frames, which has no rate of its own."""
    source, (times_s, size) = open_video(path), survey(path)
    if pictures_rate and not isinstance(source, VideoFile):
        return Probe(path, pictures_rate, size, np.arange(len(times_s)) / pictures_rate)
    return Probe(path, float(source.rate), size, np.array(times_s))
