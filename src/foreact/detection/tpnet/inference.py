"""Runs TPnet's graphs on pairs of a stream's recent frames, and selects the candidates."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foreact.core.arrays import Floats, Image, Ints
from foreact.core.boxes import iou
from foreact.core.frame import Frame
from foreact.core.model_folder import Part
from foreact.detection.tpnet.config import FLOWS, TpnetConfig
from foreact.detection.tpnet.flow_images import FlowImages, stacked
from foreact.detection.tpnet.priors import decode, priors_of
from foreact.video.pictures import resize, shrink_to

BEFORE_NMS = 50
NMS_IOU = 0.45


class PairOutput(NamedTuple):
    """What the P priors say about one pair of frames."""

    frames: tuple[int, ...]  # the pair, or the one frame of a single-frame detector
    probs: Floats  # (C+1, P), background first
    codes: Floats  # (P, K, 4)
    priors: Floats  # (P, 4)


@dataclass
class _CachedFrame:
    index: int
    picture: Image
    flows: list[Image]  # the last few, up to the one that ends here
    maps: list[Floats] | None = None  # made when a pair first needs them


class PairInference:
    """Keeps the last Δ + 1 frames, and encodes each at most once."""

    def __init__(self, part: Part, device: str | None) -> None:
        self._config = part.config(TpnetConfig)
        self._encode, self._heads = (part.model.graph(n, device) for n in ("encoder", "heads"))
        self._recent: deque[_CachedFrame] = deque(maxlen=self._config.timing.gap + 1)
        self._dis = FlowImages()
        self._output: PairOutput | None = None
        self.given_flow: Iterator[Image] | None = None  # in place of DIS, from the second frame on

    def add(self, frame: Frame) -> None:
        config, flows = self._config, []
        picture = shrink_to(frame.image, config.kept_side).copy()  # a camera may reuse its buffer
        if self._recent and "flow" in config.modalities:
            last = self._recent[-1]
            flow = (
                next(self.given_flow)
                if self.given_flow
                else self._dis.between(last.picture, picture)
            )
            flows = [*last.flows[1 - FLOWS :], resize(flow, config.side, config.side)]
        self._recent.append(_CachedFrame(frame.index, picture, flows))
        self._output = None

    def newest(self) -> PairOutput:
        """The pair that ends on the newest frame. The first frame is paired with itself."""
        if self._output is None:
            pair = [self._recent[0], self._recent[-1]][: self._config.timing.frames]
            maps = [self._maps(cached) for cached in pair]
            # Under late fusion, the first codes are those of the RGB network.
            probs, codes, *_ = self._heads(*(features for each in maps for features in each))
            priors = priors_of(tuple(features.shape[-1] for features in maps[0]))
            self._output = PairOutput(tuple(s.index for s in pair), probs[0], codes[0], priors)
        return self._output

    def _maps(self, cached: _CachedFrame) -> list[Floats]:
        if cached.maps is None:
            side = self._config.side
            inputs = (
                resize(cached.picture, side, side) if name == "rgb" else stacked(cached.flows, side)
                for name in self._config.modalities
            )
            cached.maps = self._encode(*(image[None] for image in inputs))
        return cached.maps


class Candidates(NamedTuple):
    priors: Ints  # (N,)
    labels: Ints  # (N,) the row of scores that each was chosen by
    scores: Floats  # (N,)
    boxes: Floats  # (N, K, 4) in shares of the picture's sides


def select(
    scores: Floats, codes: Floats, priors: Floats, frames: int, min_score: float, most: int
) -> Candidates:
    """For each row of `scores` (C, P), the `most` best priors that suppression leaves.

    `codes` is (P, K, 4), and two micro-tubes overlap by the mean IoU of their first `frames` boxes.
    """
    labels = np.flatnonzero(scores.max(1) > min_score)
    rows, scores = np.arange(len(labels)), scores[labels]
    best = np.argpartition(scores, -min(BEFORE_NMS, len(priors)))[:, -BEFORE_NMS:]
    left = scores[rows[:, None], best]
    boxes = decode(codes[best.ravel()], priors[best.ravel()]).reshape(*best.shape, *codes.shape[1:])
    # (frames, C, 50, 4), with the corners outermost in memory, where NumPy compares them fastest.
    tubes = np.moveaxis(boxes[:, :, :frames].transpose(3, 2, 0, 1).copy(), 0, -1)
    kept = np.zeros(best.shape, bool)
    for _ in range(most):  # every class takes its next best at once
        picks = left.argmax(1)
        if not (found := left[rows, picks] > min_score).any():
            break
        kept[rows[found], picks[found]] = True
        left[iou(tubes, tubes[:, rows, picks, None]).mean(0) > NMS_IOU] = 0
        left[rows, picks] = 0
    chosen = kept.nonzero()[0]
    return Candidates(best[kept], labels[chosen], scores[chosen, best[kept]], boxes[kept])
