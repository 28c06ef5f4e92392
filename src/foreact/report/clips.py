"""The seconds around an alert, cut from pictures that are held in memory."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple, cast

import cv2
import numpy as np

from foreact.core.arrays import Image
from foreact.core.writing import whole_file
from foreact.report.retention import ROUTINE
from foreact.video.writer import LIVE_TICK, VideoWriter

AROUND_S = 5.0
HELD_S = AROUND_S + 3.0  # an event may be timed before the frame that settles it
LONGEST_S = 30.0  # alerts that overlap share a clip up to this length
PIECE_S = 60.0  # of an unbroken recording


class Picture(NamedTuple):
    time_s: float
    jpeg: bytes


@dataclass(eq=False)
class _Clip:
    name: str
    start_s: float
    end_s: float
    pictures: list[Picture]


class Clipper:
    """For one camera. `save` gets each finished clip. With `name_piece`, all video is kept too."""

    def __init__(
        self,
        save: Callable[[str, list[Picture]], None],
        name_piece: Callable[[], str] | None = None,
    ) -> None:
        self._save, self._name_piece, self._lock = save, name_piece, threading.RLock()
        self._held: deque[Picture] = deque()
        self._clips: list[_Clip] = []
        self._piece: _Clip | None = None

    def add(self, picture: Picture) -> None:
        time_s = picture.time_s
        with self._lock:
            self._held.append(picture)
            while len(self._held) > 1 and self._held[1].time_s < time_s - HELD_S:
                self._held.popleft()
            if self._name_piece and self._piece not in self._clips:
                self._piece = _Clip(self._name_piece(), time_s, time_s + PIECE_S, [])
                self._clips.append(self._piece)
            for clip in self._clips:
                clip.pictures.append(picture)
            self._finish([clip for clip in self._clips if time_s >= clip.end_s])

    def keep(self, name: str, time_s: float) -> str | None:
        """The name of the clip that will show that moment: this one, or an earlier alert's."""
        start_s, end_s = time_s - AROUND_S, time_s + AROUND_S
        with self._lock:
            # A picture stands until the next, so the one before the start belongs to the clip.
            before = [p for p in self._held if start_s - 1.5 <= p.time_s <= start_s][-1:]
            pictures = before + [p for p in self._held if p.time_s > start_s]
            for clip in self._clips:
                fits = clip.start_s <= start_s and end_s - clip.start_s <= LONGEST_S
                lasts = ROUTINE in name or ROUTINE not in clip.name  # those are removed first
                if fits and lasts and clip is not self._piece:
                    clip.end_s = max(clip.end_s, end_s)
                    return clip.name
            if not pictures:
                return None
            self._clips.append(_Clip(name, start_s, end_s, pictures))
            return name

    def flush(self) -> None:
        """No more pictures may come, so save the clips as they are."""
        with self._lock:
            self._finish(list(self._clips))

    def restart(self) -> None:
        """Times will start again from 0."""
        with self._lock:
            self.flush()
            self._held.clear()

    def _finish(self, clips: list[_Clip]) -> None:
        for clip in clips:
            self._clips.remove(clip)
            self._save(clip.name, clip.pictures)


def write_clip(path: Path, pictures: Sequence[Picture]) -> None:
    with whole_file(path) as draft, closing(VideoWriter(draft, Fraction(10), LIVE_TICK)) as writer:
        for time_s, jpeg in pictures:
            image = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)
            writer.write(cast(Image, image), time_s - pictures[0].time_s)
