"""Training pairs: two frames, their flow stacks, and what each prior should say."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple, cast

import cv2
import numpy as np
import torch
from torch import Tensor

from foreact.core.arrays import Floats, Image, Ints
from foreact.core.progress import Progress
from foreact.data.boxes import NO_TRACK
from foreact.data.dataset import Dataset
from foreact.data.footage import Footage, load_footage
from foreact.data.splits import Split
from foreact.detection.tpnet.augmentation import (
    WHOLE,
    View,
    centres_inside,
    photometric_distortion,
    random_view,
)
from foreact.detection.tpnet.config import FLOWS, Timing, TpnetConfig
from foreact.detection.tpnet.flow_images import FlowImages, published_flow, stacked
from foreact.detection.tpnet.loss import IGNORED
from foreact.detection.tpnet.priors import encode, match
from foreact.video.pictures import shrink_to

# Colour is not subsampled: in a flow image, every channel is a measurement.
_FLOW_JPEG = [
    cv2.IMWRITE_JPEG_QUALITY,
    95,
    cv2.IMWRITE_JPEG_SAMPLING_FACTOR,
    cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444,
]


@dataclass(frozen=True, eq=False)
class Clip:
    rgb: Footage
    flow: Footage | None  # the flow that ends on each frame


class Pair(NamedTuple):
    clip: Clip
    frame: int  # the first of the two
    labels: Ints  # (G,) classes from 1, or IGNORED
    boxes: Floats  # (G, K, 4) source pixels, on the timing's offsets; NaN where there is none


class Batch(NamedTuple):
    names: list[str]
    images: list[Tensor]  # for each modality (frames, B, side, side, channels) uint8
    labels: Tensor  # (B, P) each prior's class: 0 for background, or IGNORED
    codes: Tensor  # (N, K, 4) of the N priors with a class, in order; NaN where there is no box


def load_clips(
    dataset: Dataset, split: Split, part: str, config: TpnetConfig, progress: Progress
) -> list[Clip]:
    span_of = partial(split.span, part)
    footage = load_footage(dataset, getattr(split, part), config.kept_side, progress, span_of)
    if "flow" not in config.modalities:
        return [Clip(rgb, None) for rgb in footage]
    clips, dis = [], FlowImages()
    for rgb in progress.over(footage, "Preparing the flow", len(footage)):
        flows: Iterable[tuple[int, Image]]
        if config.flow == "published":
            video = rgb.name.removeprefix(f"{dataset.name}/")
            flows = zip(range(1, len(rgb.times_s)), published_flow(dataset, video), strict=False)
        else:
            pairs = pairwise((frame, rgb.image(frame)) for frame in rgb.jpegs)
            flows = ((f, dis.between(a, b)) for (e, a), (f, b) in pairs if f == e + 1)
        jpegs = {f: _compressed(flow, config.kept_side) for f, flow in flows if f in rgb.jpegs}
        clips.append(Clip(rgb, replace(rgb, jpegs=jpegs)))
    return clips


def _compressed(flow: Image, max_side: int) -> Image:
    bgr = cv2.cvtColor(shrink_to(flow, max_side), cv2.COLOR_RGB2BGR)
    return cast(Image, cv2.imencode(".jpg", bgr, _FLOW_JPEG)[1])


def pairs_of(clip: Clip, classes: Sequence[str], timing: Timing, drop: bool) -> list[Pair]:
    """Those in which every actor has both boxes; with `drop`, the past and future ones too."""
    rows, usable = clip.rgb.labels, set(clip.rgb.frames.tolist())
    numbers = np.array([classes.index(n) + 1 if n in classes else IGNORED for n in rows.names], int)
    labels = np.where(rows.ignore, IGNORED, numbers[rows.labels])
    keys = list(zip(rows.frames.tolist(), rows.tracks.tolist(), labels.tolist(), strict=True))
    row_of = {key: row for row, key in enumerate(keys) if key[0] in usable and key[1] != NO_TRACK}
    places = [
        [row_of.get((frame + offset, *who), -1) if offset else row for offset in timing.offsets]
        for row, (frame, *who) in enumerate(keys)
    ]
    boxes = np.vstack([rows.boxes, np.full(4, np.nan)])[
        np.array(places, int).reshape(-1, len(timing.offsets))
    ]
    boxes[labels == IGNORED] = rows.boxes[labels == IGNORED, None]
    broken = np.isnan(boxes[:, : None if drop else timing.frames]).any((1, 2))
    pairs = []
    for frame in sorted(frame for frame in usable if frame + timing.gap in usable):
        first, second = rows.rows_on(frame), rows.rows_on(frame + timing.gap)
        if not broken[first].any() and (labels[first] > 0).sum() == (labels[second] > 0).sum():
            pairs.append(Pair(clip, frame, labels[first], boxes[first]))
    return pairs


class Sampler:
    def __init__(self, config: TpnetConfig, priors: Floats) -> None:
        self._config, self._priors = config, priors
        self._offsets = config.timing.offsets[: config.timing.frames]

    def batch(self, pairs: Sequence[Pair], rng: np.random.Generator | None) -> Batch:
        """Augmented, unless there is no `rng`."""
        images, labels, codes = zip(*(self._sample(pair, rng) for pair in pairs), strict=True)
        return Batch(
            [f"{pair.clip.rgb.name} frame {pair.frame}" for pair in pairs],
            [torch.from_numpy(np.stack(each, 1)) for each in zip(*images, strict=True)],
            torch.from_numpy(np.stack(labels)),
            torch.from_numpy(np.concatenate(codes).astype(np.float32)),
        )

    def _sample(
        self, pair: Pair, rng: np.random.Generator | None
    ) -> tuple[list[list[Image]], Ints, Floats]:
        side, seen, video = self._config.side, len(self._offsets), pair.clip.rgb
        frames = [pair.frame + offset for offset in self._offsets]
        pictures = [video.image(frame) for frame in frames]
        height, width = pictures[0].shape[:2]
        boxes = pair.boxes * video.scale / [width, height, width, height]
        view = random_view(boxes[pair.labels > 0, :seen], width / height, rng) if rng else WHOLE

        images = []
        if "rgb" in self._config.modalities:
            images.append(
                [
                    view.picture(p, side)
                    for p in (photometric_distortion(pictures, rng) if rng else pictures)
                ]
            )
        if "flow" in self._config.modalities and pair.clip.flow:
            images.append(_flow_stacks(pair.clip.flow, frames, view, side))

        stays = centres_inside(boxes[:, :seen], view.window)
        boxes = view.boxes(boxes[stays])
        boxes[:, :seen] = boxes[:, :seen].clip(0, 1)
        actors = match(boxes[:, :seen], self._priors)
        labels = np.r_[pair.labels[stays], 0][actors]  # UNMATCHED picks the background
        return images, labels, encode(boxes[actors[labels > 0]], self._priors[labels > 0])


def _flow_stacks(flow: Footage, frames: list[int], view: View, side: int) -> list[Image]:
    wanted = [[f for f in range(last - FLOWS + 1, last + 1) if f in flow.jpegs] for last in frames]
    moved = {f: view.flow(flow.image(f), side) for f in {f for stack in wanted for f in stack}}
    return [stacked([moved[f] for f in stack], side) for stack in wanted]
