"""What a video really holds: its displayed size and the time of every frame."""

import itertools
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from foreact.core.arrays import Floats, Image
from foreact.core.errors import VideoError
from foreact.video.decoding import Display, picture_stream
from foreact.video.files import VideoFile, open_video

# Their packets' timestamps are the frames' own. Any other kind has to be decoded to be counted.
_INDEXED = {"mov", "matroska", "avi", "flv", "asf"}


@dataclass(frozen=True, eq=False)
class Probe:
    path: Path
    rate: float
    size: tuple[int, int]  # as displayed
    stored_width: int  # differs from the displayed one where pixels are not square
    times_s: Floats  # of every frame
    first_stamp_s: float | None  # None where seeking cannot be trusted

    def picture(self, frame: int) -> Image:
        if self.first_stamp_s is not None:
            stamp_s = self.first_stamp_s + self.times_s[frame]
            with av.open(self.path) as container:
                stream = picture_stream(container, str(self.path))
                container.seek(round(stamp_s / float(stream.time_base or 1)), stream=stream)
                for decoded in container.decode(stream):
                    if decoded.pts is not None and abs(decoded.time - stamp_s) < 1e-4:
                        return Display(stream, str(self.path))(decoded)
                    if decoded.pts is None or decoded.time > stamp_s:
                        break
        for shown in itertools.islice(open_video(self.path), frame, None):
            return shown.image
        raise VideoError(f"{self.path}: frame {frame} cannot be decoded. Export the video again.")


def probe(path: Path, pictures_rate: float | None) -> Probe:
    """`pictures_rate` is for a folder of frames, which has no rate of its own."""
    source = open_video(path)
    size, rate = next(iter(source)).size, float(source.rate)
    if not isinstance(source, VideoFile):
        rate = pictures_rate or rate
        return Probe(path, rate, size, size[0], np.arange(source.expected_frames or 1) / rate, None)
    try:
        with av.open(path, options={"protocol_whitelist": "file"}) as container:
            stream = picture_stream(container, str(path))
            width, kind = stream.codec_context.width, container.format.name.partition(",")[0]
            stamps = _stamps(container, stream, kind == "avi") if kind in _INDEXED else []
            tick_s = float(stream.time_base or Fraction(1))
    except av.FFmpegError as error:
        raise VideoError(f"{path}: damaged ({error.strerror}). Copy or export it again.") from None
    if not stamps:
        return Probe(path, rate, size, width, np.array([frame.time_s for frame in source]), None)
    times_s = np.sort(stamps) * tick_s
    return Probe(path, rate, size, width, times_s - times_s[0], float(times_s[0]))


def _stamps(
    container: av.container.InputContainer, stream: av.VideoStream, by_order: bool
) -> list[int]:
    """Of the frames that are shown: an edit list hides some. Empty if any is in doubt."""
    stamps = []
    for number, packet in enumerate(packet for packet in container.demux(stream) if packet.size):
        stamp = packet.dts if by_order else packet.pts
        if stamp is None or not (number or packet.is_keyframe):
            return []
        if not packet.is_discard:
            stamps.append(stamp)
    return stamps
