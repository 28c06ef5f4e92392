"""Runs TPnet's graphs on pairs of a stream's recent frames."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from foreact.core.arrays import Floats, Image
from foreact.core.frame import Frame
from foreact.core.model_folder import Part
from foreact.detection.tpnet.config import FLOWS, TpnetConfig
from foreact.detection.tpnet.flow_images import FlowImages, stacked
from foreact.detection.tpnet.priors import priors_of
from foreact.video.pictures import resize, shrink_to


class Guesses(NamedTuple):
    """What the P priors say about one pair of frames."""

    frames: tuple[int, ...]  # the pair, or the one frame of a single-frame detector
    chances: Floats  # (C+1, P), background first
    codes: Floats  # (P, K, 4)
    priors: Floats  # (P, 4)


@dataclass
class _Seen:
    index: int
    picture: Image
    flows: list[Image]  # the last few, up to the one that ends here
    maps: list[Floats] | None = None  # made when a pair first needs them


class Pairs:
    """Keeps the last Δ + 1 frames, and encodes each at most once."""

    def __init__(self, part: Part, device: str | None) -> None:
        self._config = part.config(TpnetConfig)
        self._encode, self._heads = (part.model.graph(n, device) for n in ("encoder", "heads"))
        self._recent: deque[_Seen] = deque(maxlen=self._config.timing.gap + 1)
        self._dis = FlowImages()
        self._guesses: Guesses | None = None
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
        self._recent.append(_Seen(frame.index, picture, flows))
        self._guesses = None

    def newest(self) -> Guesses:
        """The pair that ends on the newest frame. The first frame is paired with itself."""
        if self._guesses is None:
            pair = [self._recent[0], self._recent[-1]][: self._config.timing.frames]
            maps = [self._maps(seen) for seen in pair]
            # Under late fusion, the first codes are those of the RGB network.
            chances, codes, *_ = self._heads(*(features for each in maps for features in each))
            priors = priors_of(tuple(features.shape[-1] for features in maps[0]))
            self._guesses = Guesses(tuple(s.index for s in pair), chances[0], codes[0], priors)
        return self._guesses

    def _maps(self, seen: _Seen) -> list[Floats]:
        if seen.maps is None:
            side = self._config.side
            inputs = (
                resize(seen.picture, side, side) if name == "rgb" else stacked(seen.flows, side)
                for name in self._config.modalities
            )
            seen.maps = self._encode(*(image[None] for image in inputs))
        return seen.maps
