"""The recogniser in a stream: what each track is doing."""

from collections.abc import Callable, Sequence

import numpy as np

from foreact.actions.config import Features, RecogniserConfig
from foreact.actions.features import FeatureExtractor, Summary, crop_encoder
from foreact.core.arrays import Floats
from foreact.core.detections import ActionScores
from foreact.core.frame import Frame
from foreact.core.model_folder import Part
from foreact.core.settings import Settings
from foreact.tracking.track import Track

ACTING_SHARE = 0.7  # of the likeliest actor's score: an unshown track below this is passed over


class RecogniserFacts(Settings):
    min_height: float  # of the picture's. No one much smaller than any in training gets an action
    model_labelled_videos: int = 0  # training videos whose boxes the detector supplied
    features: Features = "looks"  # that the head reads


def likely_actors(tracks: Sequence[Track]) -> list[Track]:
    least = ACTING_SHARE * max((track.acting for track in tracks), default=0)
    return [track for track in tracks if track.id or track.acting >= least]


class HeldScores:
    """Each person's newest scores, which hold until their next summary."""

    def __init__(
        self,
        extractor: FeatureExtractor,
        score: Callable[[Summary], Floats],
        shape: tuple[int, ...],
    ) -> None:
        self._extractor, self._score, self._shape = extractor, score, shape
        self._newest: dict[Track, Floats] = {}

    def step(self, frame: Frame, actors: Sequence[Track], tracks: Sequence[Track]) -> Floats:
        """A row for each of `tracks`; zeros for those who have none yet. `actors` get new ones."""
        summaries = self._extractor.step(frame, actors)
        self._newest = {t: old for t, old in self._newest.items() if t in self._extractor}
        self._newest |= {track: self._score(summary) for track, summary in summaries.items()}
        scores = np.zeros((len(tracks), *self._shape), np.float32)
        for row, track in zip(scores, tracks, strict=True):
            row[:] = self._newest.get(track, 0)
        return scores


class TrackRecogniser:
    def __init__(self, part: Part, device: str | None) -> None:
        config, facts = part.config(RecogniserConfig), part.facts(RecogniserFacts)
        encode, everyday = None, None
        if facts.features != "joints":
            encode = crop_encoder(part.model.graph("crop_encoder", device), config.crop_side)
        if facts.features != "looks":
            everyday = part.model.graph("everyday", device, small=True)
        head = part.model.graph("action_head", device, small=True)
        self.classes, self._min_height = part.record.classes, facts.min_height
        self._extractor = FeatureExtractor(config, config.budget, encode, everyday)
        self._scores = HeldScores(
            self._extractor,
            lambda summary: head(np.concatenate(summary)[None])[0][0],
            (2, len(self.classes)),
        )

    def step(self, frame: Frame, tracks: Sequence[Track]) -> ActionScores:
        min_height = self._min_height * frame.size[1]
        actors = [
            track
            for track in likely_actors(tracks)
            if track.box[3] - track.box[1] >= min_height or track in self._extractor
        ]
        chances = self._scores.step(frame, actors, tracks)
        return ActionScores(chances[:, 0], chances[:, 1])
