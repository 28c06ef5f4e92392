"""A feature file as the source of a stream."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np

from foreact.core.arrays import Floats
from foreact.core.errors import DataError, ModelError
from foreact.core.model_folder import Part
from foreact.data.features import FeatureInfo, info_beside, read_features, read_info
from foreact.steps.config import StepsFacts


class FeatureFile:
    """Rows with their times. Without a `features.json` they are taken to be as in training."""

    def __init__(self, path: Path, anticipator: Part | None) -> None:
        if anticipator is None:
            raise ModelError(f"{path}: a feature file needs a steps model. Name one with --model.")
        facts = anticipator.facts(StepsFacts)
        self._features, self._info = read_features(path), facts.features
        model = f"the model {anticipator.model.folder}"
        if described := info_beside(path):
            self._info = check_same_features(described, facts.features, model)
            self._features = self._features.narrowed(self._info, facts.features)
        self._features.check(facts.width, f"the rows of {model}")
        self.rate = Fraction(self._info.rate).limit_denominator(1001)
        self.expected_frames = int(self._features.present.sum())

    def __iter__(self) -> Iterator[tuple[Floats, float]]:
        rows = np.flatnonzero(self._features.present)
        for row, time_s in zip(rows, self._info.time_of(rows).tolist(), strict=True):
            yield self._features.rows[row], time_s


def check_same_features(path: Path, wanted: FeatureInfo, whose: str) -> FeatureInfo:
    """The `features.json` at `path`, which must name the encoder and the rate that `whose` has."""
    info = read_info(path)
    if not info.same_encoder(wanted.encoder):
        raise DataError(
            f"{path}: these features are from {info.encoder}, but {whose} has {wanted.encoder}. "
            "Use features from that encoder, or train a model on these."
        )
    if not np.isclose(info.rate, wanted.rate):
        raise DataError(
            f"{path}: {info.rate:g} rows a second, but {whose} has {wanted.rate:g}. "
            "Use features at that rate, or train a model on these."
        )
    if wanted.grid and info.grid != wanted.grid:
        raise DataError(
            f"{path}: these features lack the grid and the motion that {whose} has. "
            "Make them again from the videos, with `foreact extract --overwrite`."
        )
    return info
