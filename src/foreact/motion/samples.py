"""Training samples of the forecaster: a history as a stream sees it, and the true future."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from foreact.motion.augmentation import jitter_size, simulate_camera_motion
from foreact.motion.config import MotionConfig
from foreact.tracking.history import LAGS_S
from foreact.tracking.labelled import LabelledTrack
from foreact.tracking.network import half_mirrored
from foreact.tracking.simulation import TrackPool, drawn

LEAST_FUTURE_S = 0.1
FULL_FUTURE_S = 1.5
# A sample has one target between each two of these times.
TARGET_EDGES_S = np.array([0, 0.1, 0.25, 0.4, 0.55, 0.7, 0.85, 1.0, 1.15, 1.3, 1.5, 2.0, 3.0])


class Batch(NamedTuple):
    boxes: Tensor  # (B, L, 4) and
    context: Tensor  # (B, 4) as in `Histories`
    ahead_s: Tensor  # (B, H)
    true: Tensor  # (B, H, 4)
    labelled: Tensor  # (B, H)
    names: Sequence[str]


class Sampler:
    def __init__(self, datasets: Sequence[Sequence[LabelledTrack]], config: MotionConfig) -> None:
        """A data set's share of the samples goes with the root of its size. Within it, the boxes
        that teach most are drawn most: large ones, with a long future.
        """
        self._config = config
        self._pool = TrackPool([track for tracks in datasets for track in tracks])
        dataset_of = np.arange(len(datasets)).repeat(list(map(len, datasets)))[self._pool.track_of]
        self._rows = np.flatnonzero(self._pool.left_s() >= LEAST_FUTURE_S)
        odds = np.minimum(self._pool.left_s(), FULL_FUTURE_S) ** config.favour_lasting
        odds *= self._pool.sides() ** config.favour_large
        odds, dataset_of = odds[self._rows], dataset_of[self._rows]
        counts, totals = np.bincount(dataset_of), np.bincount(dataset_of, odds)
        self._odds = np.cumsum(odds * counts[dataset_of] ** 0.5 / totals[dataset_of])

    def batch(self, size: int, rng: np.random.Generator) -> Batch:
        config, pool = self._config, self._pool
        rows = self._rows[drawn(self._odds, size, rng)]
        pace = np.exp(config.pace * rng.standard_normal(size))
        ahead_s = rng.uniform(
            TARGET_EDGES_S[:-1], TARGET_EDGES_S[1:], (size, len(TARGET_EDGES_S) - 1)
        )
        boxes, facts = pool.seen(rows, pace, config.roughness, rng)
        true, labelled = pool.later(rows, ahead_s * pace[:, None])
        paths = jitter_size(np.concatenate([boxes, true], 1), facts[:, 2:], config.build, rng)
        times_s = np.hstack([-np.minimum(LAGS_S, facts[:, :1]), ahead_s])
        others, in_view = simulate_camera_motion(paths, times_s, facts[:, 2:], rng)
        # As in the labels, someone with a future stays in view.
        needed = np.hstack([np.ones(boxes.shape[:2], bool), labelled & (ahead_s <= FULL_FUTURE_S)])
        chosen = (in_view | ~needed).all(1) & (rng.random(size) < config.refilmed_share)
        paths[chosen] = others[chosen]
        labelled[chosen] &= in_view[chosen, len(LAGS_S) :]

        both, context = torch.from_numpy(paths).float(), torch.from_numpy(facts)
        both = half_mirrored(both, context, rng)
        return Batch(
            both[:, : len(LAGS_S)],
            context,
            torch.from_numpy(ahead_s).float(),
            both[:, len(LAGS_S) :],
            torch.from_numpy(labelled),
            list(map(pool.name, rows.tolist())),
        )
