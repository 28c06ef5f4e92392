"""The forecaster, as the training loop sees it."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from foreact.learning.hardware import send_to_device
from foreact.learning.task import MuonAdamW, Task
from foreact.motion.config import COVERAGE, MotionConfig
from foreact.motion.loss import path_loss, radii, spread_loss
from foreact.motion.network import MotionNetwork
from foreact.motion.samples import Batch, Sampler
from foreact.tracking.labelled import LabelledTrack

VALIDATION_SAMPLES = 4096
SPREAD_WEIGHT = 0.02
MARGIN = 0.015  # of coverage: real tracks hold to their spreads a little less than simulated ones


class MotionTask(Task[MotionNetwork, Batch]):
    name = "forecaster"

    def __init__(
        self,
        network: MotionNetwork,
        config: MotionConfig,
        train: Sequence[Sequence[LabelledTrack]],
        val: Sequence[Sequence[LabelledTrack]],
    ) -> None:
        self.network, self.schedule = network, config.schedule
        self._sampler = Sampler(train, config)
        self._val = None
        if any(val):
            as_filmed = config.changed({"refilmed_share": 0})
            self._val = Sampler(val, as_filmed).batch(VALIDATION_SAMPLES, np.random.default_rng(0))

    def batch(self, index: int, rng: np.random.Generator) -> Batch:
        return self._sampler.batch(self.schedule.batch, rng)

    def loss(self, batch: Batch, step: int) -> dict[str, Tensor]:
        futures, spreads = self.network.one_way(batch.boxes, batch.context, batch.ahead_s)
        spread = spread_loss(futures, spreads, batch.true, batch.labelled)
        return {"path": self._path_loss(futures, batch), "spread": SPREAD_WEIGHT * spread}

    def optimizer(self) -> MuonAdamW:
        return MuonAdamW(self.network, self.network.reader, self.schedule)

    def validate(self, network: MotionNetwork) -> float | None:
        """By how many percent the error is below that of holding the last box."""
        if self._val is None:
            return None
        batch = send_to_device(self._val, network.calibration.device)
        futures = network(batch.boxes, batch.context, batch.ahead_s)[0]
        ours, still = (self._path_loss(f, batch).sum() for f in (futures, batch.boxes[:, :1]))
        return 100 * float(1 - ours / still)

    @torch.no_grad()
    def calibrate(self) -> None:
        """Scale the spreads to their promise on the validation tracks, or failing those ours."""
        batch = self._val or self._sampler.batch(VALIDATION_SAMPLES, np.random.default_rng(0))
        futures, spreads = self.network(batch.boxes, batch.context, batch.ahead_s)
        factor = radii(futures, spreads, batch.true)[batch.labelled].quantile(COVERAGE + MARGIN)
        self.network.calibration *= factor.clamp(min=0.5)

    def _path_loss(self, futures: Tensor, batch: Batch) -> Tensor:
        box_size = (batch.boxes[:, 0, 2:] - batch.boxes[:, 0, :2]).amax(1).clamp(min=1)
        # Between pixels and box sizes: near people count for more, but far ones still count.
        unit = (box_size * batch.context[:, 3]).sqrt() / 10
        return path_loss(futures, batch.true, batch.labelled, unit)
