"""Recognises actions from their names alone, with no training."""

from collections.abc import Sequence

import numpy as np

from foreact.actions.config import MARGIN
from foreact.actions.large.config import RIVALS
from foreact.actions.large.encoder import WITH_XCLIP, XCLIP, LargeEncoder, spoken
from foreact.actions.recogniser import Answers, worth_watching
from foreact.actions.watcher import Watcher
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
SHARPNESS = 55.0  # from likeness to log odds; the encoder's own 100 is too sure
SAME_MEANING = 0.9  # a rival this like one of the names would only take its share
FLOOR = 0.22  # a likeness below this says "none of these" even if no rival fits


class Vocabulary:
    """Turns a person's look into the chance of each name. What is left over is "none of these"."""

    def __init__(self, names: Floats, rivals: Floats) -> None:
        self._names = names
        self._rivals = rivals[(rivals @ names.T).max(1) < SAME_MEANING]

    def chances(self, look: Floats) -> Floats:
        look = look / np.linalg.norm(look)
        likeness = np.append(self._names @ look, (self._rivals @ look).max(initial=FLOOR))
        odds = np.exp(SHARPNESS * (likeness - likeness.max()))
        return odds[:-1] / odds.sum()


class WordRecogniser:
    def __init__(
        self, names: Sequence[str], device: str | None, progress: Progress, actor: str = PERSON
    ) -> None:
        self.classes = _checked(names)
        encoder = LargeEncoder(XCLIP, progress)
        vocabulary = Vocabulary(*(encoder.phrases(actor, n) for n in (self.classes, RIVALS)))
        graph = encoder.crops(device)
        self._answers = Answers(
            Watcher(WITH_XCLIP, lambda crop: graph(crop)[0], WITH_XCLIP.budget),
            lambda summary: vocabulary.chances(summary.look),
            (len(self.classes),),
        )

    def step(self, frame: Frame, tracks: Sequence[Track]) -> ActionScores:
        sightings = [each._replace(box=_roomy(each.box)) for each in worth_watching(tracks)]
        chances = self._answers.step(frame, sightings, tracks)
        return ActionScores(chances, chances)


def _roomy(box: Floats) -> Floats:
    return from_centres(centres(box), np.maximum(sizes(box), MIN_CROP_PIXELS / MARGIN))


def _checked(names: Sequence[str]) -> list[str]:
    """The names as typed, without the empty ones and the repeats."""
    kept = list({spoken(name): name for name in reversed(names) if spoken(name)}.values())[::-1]
    if not 0 < len(kept) <= MAX_NAMES:
        raise SettingError(
            f'There are {len(kept)} action names. Give 1 to {MAX_NAMES}, as in "waving,falling".'
        )
    return kept
