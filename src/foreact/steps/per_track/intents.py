"""A steps model that reads tracks, in a stream."""

from collections.abc import Sequence

from foreact.core.arrays import Floats
from foreact.core.frame import Frame
from foreact.core.model_folder import Part
from foreact.core.results import Intent, top_guesses
from foreact.steps.per_track.config import IntentNames
from foreact.tracking.history import Histories, histories_of
from foreact.tracking.track import Track


class TrackIntents:
    def __init__(self, part: Part, device: str | None) -> None:
        names = part.facts(IntentNames)
        self.classes = {"now": names.actions, "next": names.actions, **names.goals}
        self._graph = part.model.graph("intent", device, small=True)

    def step(self, frame: Frame, tracks: Sequence[Track]) -> list[Intent]:
        chances = self.chances(histories_of(tracks, frame.size)) if tracks else {}
        kinds = [kind for kind in Intent._fields if kind in chances]
        return [
            Intent(**{kind: top_guesses(self.classes[kind], chances[kind][row]) for kind in kinds})
            for row in range(len(tracks))
        ]

    def chances(self, histories: Histories) -> dict[str, Floats]:
        """(N, classes) by kind. A model that was trained without goal heads gives no goals."""
        return dict(zip(self.classes, self._graph(*histories), strict=False))
