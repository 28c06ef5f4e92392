"""Training pictures for the compact detector: mosaics of frames seen by a drifting camera."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from foreact.core import boxes as box_math
from foreact.core.arrays import Bools, Floats, Image
from foreact.core.tube import PERSON
from foreact.data.boxes import NO_TRACK
from foreact.data.footage import Footage
from foreact.detection.compact.config import GAP_RANGE_S, PADDING, STRIDE, DetectorConfig
from foreact.detection.compact.loss import Targets
from foreact.detection.compact.selection import GREY
from foreact.video.pictures import resize

MIN_HEIGHT = 10  # pixels; smaller people are neither taught nor held against the network
MIN_VISIBLE = 0.3  # of a box's area, likewise


@dataclass(frozen=True)
class Pool:
    """One data set's training videos."""

    videos: Sequence[Footage]
    has_actions: bool
    shows_everyone: bool  # whether whoever has no box is known not to be a person


class Batch(NamedTuple):
    names: list[str]
    images: Tensor  # (B, H, W, 3) uint8
    earlier: Tensor  # (P, H, W, 3) the frames before the first P images
    gaps_s: Tensor  # (P,)
    targets: Targets


class _People(NamedTuple):
    boxes: Floats  # (G, 4)
    acting: Bools  # (G,)
    ignore: Bools  # (G,)
    shifts: Floats  # (G, K, 4)


class _Picture:
    """A canvas that is filled tile by tile."""

    def __init__(self, height: int, width: int, paired: bool) -> None:
        self.images = np.empty((1 + paired, height, width, 3), np.uint8)
        self.judged = np.zeros((height // STRIDE, width // STRIDE, 2), bool)
        self.people: list[_People] = []
        self.names: list[str] = []
        self.gap_s = 0.0


class Sampler:
    def __init__(self, pools: Sequence[Pool], config: DetectorConfig) -> None:
        self._pools, self._config = pools, config
        # A video is worth the root of its length, since its frames are much alike.
        worth = [np.sqrt([len(video.frames) for video in pool.videos]) for pool in pools]
        self._video_odds = [np.cumsum(each) / each.sum() for each in worth]
        counts = np.array([len(pool.videos) for pool in pools]) ** 0.6
        self._pool_odds = counts / counts.sum()

    def batch(self, rng: np.random.Generator) -> Batch:
        side = self._config.canvas // PADDING * PADDING
        stretch = PADDING * int(rng.choice([1, 1, 0, -1]))
        size = self._config.schedule.batch
        pools = [self._pools[i] for i in rng.choice(len(self._pools), size, p=self._pool_odds)]
        pools.sort(key=lambda pool: not pool.has_actions)  # real motion is paired first
        paired = max(1, round(size * self._config.paired_share))
        pictures = [_Picture(side - stretch, side + stretch, i < paired) for i in range(size)]
        for picture, pool in zip(pictures, pools, strict=True):
            self._fill(picture, pool, rng)
        return Batch(
            [", ".join(picture.names) for picture in pictures],
            torch.from_numpy(np.stack([picture.images[0] for picture in pictures])),
            torch.from_numpy(np.stack([picture.images[1] for picture in pictures[:paired]])),
            torch.tensor([picture.gap_s for picture in pictures[:paired]]).clamp(*GAP_RANGE_S),
            _targets(pictures),
        )

    def _fill(self, picture: _Picture, pool: Pool, rng: np.random.Generator) -> None:
        height, width = picture.images.shape[1:3]
        whole = pool.has_actions or rng.random() < 0.4
        xs = [0, width] if whole else _cuts(width, rng)
        for x1, x2 in pairwise(xs):
            ys = [0, height] if whole or rng.random() < 0.4 else _cuts(height, rng)
            for y1, y2 in pairwise(ys):
                odds = self._video_odds[self._pools.index(pool)]
                video = pool.videos[min(int(np.searchsorted(odds, rng.random())), len(odds) - 1)]
                self._paint(picture, (x1, y1, x2, y2), video, pool, rng)

    def _paint(
        self,
        picture: _Picture,
        tile: tuple[int, int, int, int],
        video: Footage,
        pool: Pool,
        rng: np.random.Generator,
    ) -> None:
        frame = int(rng.choice(video.frames))
        before = frame - int(rng.choice([1, 1, 2, 3, 4]))
        if before not in video.jpegs:
            before = frame
        gap_s = float(video.times_s[frame] - video.times_s[before])
        picture.gap_s = picture.gap_s or gap_s or float(rng.uniform(1 / 30, 1 / 7))
        offsets_s = np.array([-picture.gap_s, *self._config.offsets_s])
        people = _people_on(video, frame, before, offsets_s)

        image = video.image(frame)
        x1, y1, x2, y2 = tile
        corner, room = np.array([x1, y1]), np.array([x2 - x1, y2 - y1])
        scale, shift = _placement(image, people.boxes[~people.ignore], room, pool.has_actions, rng)
        drift = rng.normal(0, [50, 15]) * (
            rng.random() < (0.25 if gap_s else 0.8)
        )  # pixels a second
        colours = _colour_change(rng)
        for canvas, shown, time_s in zip(
            picture.images, (frame, before), (0, offsets_s[0]), strict=False
        ):
            source = image if shown == frame else video.image(shown)
            canvas[y1:y2, x1:x2] = cv2.transform(
                _warp(source, scale, shift + drift * time_s, room), colours
            )

        order = [2, 1, 0, 3] if scale[0] < 0 else [0, 1, 2, 3]
        boxes = (people.boxes * np.tile(scale, 2) + np.tile(shift, 2))[:, order]
        shifts = (people.shifts * np.tile(scale, 2))[..., order] + np.tile(drift, 2) * offsets_s[
            :, None
        ]
        seen = box_math.clip(boxes, *room)
        taught = box_math.areas(seen) >= MIN_VISIBLE * box_math.areas(boxes)
        taught &= (box_math.sizes(seen) >= [2, MIN_HEIGHT]).all(1) & ~people.ignore
        seen += np.tile(corner, 2)
        picture.judged[_cells(np.array(tile))] = pool.shows_everyone, pool.has_actions
        for box in seen[~taught & (box_math.areas(seen) > 0)]:
            picture.judged[_cells(box)] = False
        for box in seen[taught]:
            picture.judged[_cells(box)] = True, pool.has_actions
        picture.people.append(
            _People._make(field[taught] for field in people._replace(boxes=seen, shifts=shifts))
        )
        picture.names.append(f"{video.name} frame {frame}")


def _people_on(video: Footage, frame: int, before: int, offsets_s: Floats) -> _People:
    """The frame's people in the kept picture's pixels, with the shifts to their other boxes."""
    labels, times_s = video.labels, video.times_s
    on_frame = labels.rows_on(frame)
    # Two actions at once are two rows with one box.
    rows = on_frame.start + np.unique(labels.boxes[on_frame], axis=0, return_index=True)[1]
    boxes = labels.boxes[rows]
    shifts = np.full((len(rows), len(offsets_s), 4), 0.0 if len(times_s) == 1 else np.nan)
    if len(times_s) > 1:
        wanted_s = times_s[frame] + offsets_s
        others = np.interp(wanted_s, times_s, np.arange(len(times_s)), -1, -1).round().astype(int)
        others[0] = before
        for slot, other in enumerate(others if before != frame else []):
            there = labels.rows_on(other)
            same = labels.tracks[rows, None] == labels.tracks[there]
            who, row = (same & (labels.tracks[there] != NO_TRACK)).nonzero()
            shifts[who, slot] = labels.boxes[there][row] - boxes[who]
    acting = np.array([labels.names[label] != PERSON for label in labels.labels[rows]], bool)
    return _People(boxes * video.scale, acting, labels.ignore[rows], shifts * video.scale)


def _placement(
    image: Image, boxes: Floats, room: Floats, gentle: bool, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """A random scale (negative in x for a mirror) and shift that put the image on a tile."""
    size = np.array(image.shape[1::-1], float)
    filling = float(np.sqrt(room.prod() / size.prod()))
    zoom = np.exp(rng.uniform(np.log(0.7), np.log(1.3 if gentle else 1.9)))
    scale = filling * zoom * np.exp(rng.uniform(-0.12, 0.12) * np.array([1, -1]))
    slack = room - size * scale
    shift = slack * rng.uniform(-0.1, 1.1, 2)
    if len(boxes) and rng.random() < 0.6:
        someone = box_math.centres(boxes[rng.integers(len(boxes))]) * scale
        aimed = np.clip(room * rng.uniform(0.25, 0.75, 2) - someone, np.minimum(slack, 0), 0)
        shift = np.where(slack < 0, aimed, shift)
    if rng.random() < 0.5:
        scale[0], shift[0] = -scale[0], room[0] - shift[0]
    return scale, shift


def _warp(image: Image, scale: Floats, shift: Floats, room: Floats) -> Image:
    height, width = image.shape[:2]
    if abs(scale).max() < 0.6:
        image = resize(image, max(1, width // 2), max(1, height // 2))
        scale = scale * [width / image.shape[1], height / image.shape[0]]
    # OpenCV measures to pixel centres, and boxes to pixel edges.
    matrix = np.column_stack([np.diag(scale), shift + (scale - 1) / 2])
    warped = cv2.warpAffine(image, matrix, (int(room[0]), int(room[1])), borderValue=(GREY,) * 3)
    return np.asarray(warped, np.uint8)


def _colour_change(rng: np.random.Generator) -> Floats:
    """A (3, 4) matrix that changes saturation, white balance, contrast and brightness."""
    saturation = 0.0 if rng.random() < 0.05 else rng.uniform(0.5, 1.4)
    mix = saturation * np.eye(3) + (1 - saturation) / 3
    gain = rng.uniform(0.65, 1.35) * rng.uniform(0.92, 1.08, (3, 1))
    return np.column_stack([gain * mix, (1 - gain) * 80 + rng.uniform(-25, 25)])


def _cuts(length: int, rng: np.random.Generator) -> list[int]:
    return [0, round(length * rng.uniform(0.3, 0.7) / STRIDE) * STRIDE, length]


def _cells(box: Floats) -> tuple[slice, slice]:
    x1, y1, x2, y2 = box / STRIDE
    return slice(int(y1), int(np.ceil(y2))), slice(int(x1), int(np.ceil(x2)))


def _targets(pictures: Sequence[_Picture]) -> Targets:
    everyone = [_People(*map(np.concatenate, zip(*p.people, strict=True))) for p in pictures]
    shape = (len(pictures), max(1, *(len(people.boxes) for people in everyone)))
    boxes = np.zeros((*shape, 4), np.float32)
    present, acting = np.zeros(shape, bool), np.zeros(shape, bool)
    shifts = np.full((*shape, *everyone[0].shifts.shape[1:]), np.nan, np.float32)
    for index, people in enumerate(everyone):
        rows = index, slice(len(people.boxes))
        boxes[rows], present[rows] = people.boxes, True
        acting[rows], shifts[rows] = people.acting, people.shifts
    judged = np.stack([picture.judged.reshape(-1, 2) for picture in pictures])
    return Targets(*map(torch.from_numpy, (boxes, present, acting, shifts, judged)))
