"""Videos for the evaluation report: a clip's truth, beside each model's answer."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

import numpy as np

from foreact.core.arrays import Image
from foreact.core.errors import VideoError
from foreact.data.dataset import Dataset
from foreact.evaluation.cases import Boxes, Case
from foreact.report.colours import ALERT, INK, PAPER, PEOPLE, Colour
from foreact.report.shapes import draw_box
from foreact.report.text import chip_height, fitted_chip, paste
from foreact.video.files import Images, VideoFile, open_video, survey
from foreact.video.pictures import resize, to_jpeg
from foreact.video.writer import write_video

PANEL_SIDE, TEXT_SIZE, GAP = 360, 19, 4
AROUND_S, LONGEST_S = 0.5, 8.0
TRUE, RIGHT = PEOPLE[0], PEOPLE[2]


class CaseClips:
    def __init__(self, dataset: Dataset, models: Sequence[str]) -> None:
        self._dataset, self._models = dataset, models
        self._open = lru_cache(4)(self._opened)

    def write(self, stem: Path, cases: Sequence[Case]) -> bool:
        """An MP4 and a JPEG of one clip, given each model's case. False without its video."""
        if not self._dataset.has_video(cases[0].video):
            return False  # tables and features can be scored without
        try:
            rate, pictures = self._pictures(cases)
            opening = list(islice(pictures, math.ceil(2 * AROUND_S * rate)))
            if opening:
                write_video(stem.with_suffix(".mp4"), chain(opening, pictures), rate)
                stem.with_suffix(".jpg").write_bytes(to_jpeg(opening[-1]))
        except VideoError:
            return False
        return bool(opening)

    def _opened(self, video: str) -> tuple[Images | VideoFile, Fraction, list[float]]:
        path, rate = self._dataset.video_path(video), self._dataset.open(video).rate
        source, times_s = open_video(path), survey(path)[0]
        return source, rate, [float(time_s * source.rate / rate) for time_s in times_s]

    def _pictures(self, cases: Sequence[Case]) -> tuple[Fraction, Iterator[Image]]:
        span, (source, rate, times_s) = cases[0].span, self._open(cases[0].video)
        start, stop = (
            (span.start, span.stop) if isinstance(span, range) else np.searchsorted(times_s, span)
        )
        around = math.ceil(AROUND_S * rate)
        start = max(0, int(start) - around)
        count = min(int(stop) + around - start, math.ceil(LONGEST_S * rate))
        panels = [(f"Truth: {cases[0].truth or 'nothing'}", cases[0].true_boxes, TRUE, INK)]
        for model, case in zip(self._models, cases, strict=True):
            colours = (RIGHT, INK) if case.is_right else (ALERT, PAPER)
            panels.append((f"{model}: {case.answer or 'no answer'}", case.answer_boxes, *colours))
        return rate, (
            _tiled([_panel(frame.image, frame.index, *panel) for panel in panels])
            for frame in islice(source.since(start), count)
        )


def _panel(
    image: Image, frame: int, title: str, boxes: Boxes | None, colour: Colour, ink: Colour
) -> Image:
    scale = PANEL_SIDE / max(image.shape[:2])
    width, height = (max(2, round(side * scale)) for side in image.shape[1::-1])
    picture = resize(image, width, height).copy()
    for x1, y1, x2, y2 in boxes.boxes[boxes.frames == frame] * scale if boxes else ():
        draw_box(picture, (x1, y1, x2, y2), colour, 3)
    band = np.full((chip_height(TEXT_SIZE), width, 3), colour, np.uint8)
    paste(band, fitted_chip(title, TEXT_SIZE, ink, colour, width), 0, 0)
    return np.pad(np.vstack([band, picture]), ((0, 0), (GAP // 2, GAP // 2), (0, 0)))


def _tiled(panels: list[Image]) -> Image:
    columns = len(panels) if len(panels) <= 3 else math.ceil(math.sqrt(len(panels)))
    panels += [np.zeros_like(panels[0])] * (-len(panels) % columns)
    return np.vstack([np.hstack(panels[n : n + columns]) for n in range(0, len(panels), columns)])
