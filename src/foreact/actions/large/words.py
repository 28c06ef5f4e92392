"""Recognises actions from their names alone, with no training."""

from collections.abc import Sequence

import numpy as np

from foreact.actions.config import MARGIN
from foreact.actions.features import FeatureExtractor, crop_encoder
from foreact.actions.large.config import BACKGROUND_ACTIONS
from foreact.actions.large.encoder import WITH_XCLIP, XCLIP, LargeEncoder, spoken
from foreact.actions.recogniser import HeldScores, likely_actors
from foreact.core.arrays import Floats
from foreact.core.boxes import centres, from_centres, sizes
from foreact.core.detections import ActionScores
from foreact.core.errors import SettingError
from foreact.core.frame import Frame
from foreact.core.progress import Progress
from foreact.core.tube import PERSON
from foreact.tracking.track import Track

MAX_NAMES = 1000
MIN_CROP_PIXELS = 96  # of the source; a smaller person is shown with more of the scene, not blurred
SHARPNESS = 55.0  # from similarity to log odds; the encoder's own 100 is too sure
SAME_MEANING = 0.9  # a background action this like a name would only take its share
FLOOR = 0.22  # a similarity below this says "none of these" even if nothing else fits


class Vocabulary:
    """Turns an appearance into the chance of each name. What is left over is "none of these"."""

    def __init__(self, names: Floats, background: Floats) -> None:
        self._names = names
        self._background = background[(background @ names.T).max(1) < SAME_MEANING]

    def chances(self, appearance: Floats) -> Floats:
        appearance = appearance / np.linalg.norm(appearance)
        similarity = np.append(
            self._names @ appearance, (self._background @ appearance).max(initial=FLOOR)
        )
        odds = np.exp(SHARPNESS * (similarity - similarity.max()))
        return odds[:-1] / odds.sum()


class WordRecogniser:
    def __init__(
        self, names: Sequence[str], device: str | None, progress: Progress, actor: str = PERSON
    ) -> None:
        self.classes = _checked(names)
        encoder = LargeEncoder(XCLIP, progress)
        vocabulary = Vocabulary(
            *(encoder.phrases(actor, n) for n in (self.classes, BACKGROUND_ACTIONS))
        )
        encode = crop_encoder(encoder.crops(device), WITH_XCLIP.crop_side)
        self._scores = HeldScores(
            FeatureExtractor(
                WITH_XCLIP, WITH_XCLIP.budget, lambda image, box: encode(image, _padded(box))
            ),
            lambda summary: vocabulary.chances(summary.appearance),
            (len(self.classes),),
        )

    def step(self, frame: Frame, tracks: Sequence[Track]) -> ActionScores:
        chances = self._scores.step(frame, likely_actors(tracks), tracks)
        return ActionScores(chances, chances)


def _padded(box: Floats) -> Floats:
    return from_centres(centres(box), np.maximum(sizes(box), MIN_CROP_PIXELS / MARGIN))


def _checked(names: Sequence[str]) -> list[str]:
    """The names as typed, without the empty ones and the repeats."""
    kept = list({spoken(name): name for name in reversed(names) if spoken(name)}.values())[::-1]
    if not 0 < len(kept) <= MAX_NAMES:
        raise SettingError(
            f'There are {len(kept)} action names. Give 1 to {MAX_NAMES}, as in "waving,falling".'
        )
    return kept
