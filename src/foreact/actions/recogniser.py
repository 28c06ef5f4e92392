"""The recogniser in a stream: what each track is doing."""

from collections.abc import Callable, Sequence

import numpy as np

from foreact.actions.config import RecogniserConfig
from foreact.actions.watcher import Sighting, Summary, Watcher
from foreact.core.arrays import Floats
from foreact.core.detections import ActionScores
from foreact.core.frame import Frame
from foreact.core.model_folder import Part
from foreact.core.settings import Settings
from foreact.tracking.track import Track

RIVAL_SHARE = 0.7  # of the likeliest actor's score: an unshown track below this is not watched


class RecogniserFacts(Settings):
    min_height: float  # of the picture's. No one much smaller than any in training gets an action
    model_labelled_videos: int = 0  # training videos whose boxes the detector supplied


def worth_watching(tracks: Sequence[Track]) -> list[Sighting]:
    rival = RIVAL_SHARE * max((track.acting for track in tracks), default=0)
    return [Sighting(t.key, t.box, t.acting * t.score) for t in tracks if t.id or t.acting >= rival]


class Answers:
    """Each watched person's newest answer, which holds until their next summary."""

    def __init__(
        self, watcher: Watcher, answer: Callable[[Summary], Floats], shape: tuple[int, ...]
    ) -> None:
        self._watcher, self._answer, self._shape = watcher, answer, shape
        self._newest: dict[int, Floats] = {}

    def step(self, frame: Frame, watched: Sequence[Sighting], tracks: Sequence[Track]) -> Floats:
        """One answer for each track; zeros for those who have none yet."""
        summaries = self._watcher.step(frame, watched)
        self._newest = {key: old for key, old in self._newest.items() if self._watcher.knows(key)}
        self._newest |= {key: self._answer(summary) for key, summary in summaries.items()}
        answers = np.zeros((len(tracks), *self._shape), np.float32)
        for row, track in zip(answers, tracks, strict=True):
            row[:] = self._newest.get(track.key, 0)
        return answers


class TrackRecogniser:
    def __init__(self, part: Part, device: str | None) -> None:
        config = part.config(RecogniserConfig)
        encoder = part.model.graph("crop_encoder", device)
        head = part.model.graph("action_head", device, small=True)
        self.classes = part.record.classes
        self._min_height = part.facts(RecogniserFacts).min_height
        self._watcher = Watcher(config, lambda crop: encoder(crop)[0], config.budget)
        self._answers = Answers(
            self._watcher,
            lambda summary: head(np.concatenate(summary)[None])[0][0],
            (2, len(self.classes)),
        )

    def step(self, frame: Frame, tracks: Sequence[Track]) -> ActionScores:
        watcher, min_height = self._watcher, self._min_height * frame.size[1]
        likely = worth_watching(tracks)
        large = [s for s in likely if s.box[3] - s.box[1] >= min_height or watcher.knows(s.key)]
        chances = self._answers.step(frame, large, tracks)
        return ActionScores(chances[:, 0], chances[:, 1])
