"""The compact detector, as the training loop sees it."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from foreact.detection.compact.config import DetectorConfig
from foreact.detection.compact.loss import finding_loss, moving_loss
from foreact.detection.compact.network import DetectorNetwork
from foreact.detection.compact.samples import Batch, Pool, Sampler
from foreact.detection.compact.selection import padded, select_people
from foreact.evaluation.tubes.average_precision import Scene, box_ap
from foreact.learning.task import Task

VALIDATION_FRAMES = 300  # for each data set
BOX_NOISE = 0.04  # in box sizes: the mover is given detected boxes, not true ones


class DetectorTask(Task[DetectorNetwork, Batch]):
    name = "detector"
    half_precision = True

    def __init__(
        self,
        network: DetectorNetwork,
        config: DetectorConfig,
        train: Sequence[Pool],
        val: Sequence[Pool],
    ) -> None:
        self.network, self.schedule = network, config.schedule
        self._trunk_rate = config.schedule.learning_rate * config.trunk_rate_share
        self._lenient_from = config.strict_share * config.schedule.steps
        self._sampler = Sampler(train, config)
        self._val = [pool for pool in val if pool.videos]

    def batch(self, index: int, rng: np.random.Generator) -> Batch:
        return self._sampler.batch(rng)

    def loss(self, batch: Batch, step: int) -> dict[str, Tensor]:
        finder, paired = self.network.finder, len(batch.earlier)
        found = finder(batch.images)
        with torch.no_grad():
            earlier = finder.encode(batch.earlier)[0]
        kept, earlier = found.kept[:paired].float(), finder.keep(earlier).float()
        with torch.autocast(kept.device.type, enabled=False):
            boxes = batch.targets.boxes[:paired]
            size = (boxes[..., 2:] - boxes[..., :2]).repeat(1, 1, 2)
            noisy = boxes + BOX_NOISE * size * torch.randn_like(boxes)
            shifts = self.network.mover(kept, earlier, noisy, batch.gaps_s)
            moving = moving_loss(shifts, boxes, batch.targets.shifts[:paired])
            unpaired = boxes.new_zeros(len(batch.images) - paired)
            moving = {name: torch.cat([term, unpaired]) for name, term in moving.items()}
            return finding_loss(found, batch.targets, step >= self._lenient_from) | moving

    def optimizer(self) -> torch.optim.Optimizer:
        groups: dict[tuple[float, float], list[Tensor]] = {}
        for name, parameter in self.network.named_parameters():
            if parameter.requires_grad:
                rate = self._trunk_rate if ".trunk." in name else self.schedule.learning_rate
                decay = self.schedule.weight_decay if parameter.ndim > 1 else 0.0
                groups.setdefault((rate, decay), []).append(parameter)
        return torch.optim.AdamW(
            [
                {"params": p, "lr": rate, "weight_decay": decay}
                for (rate, decay), p in groups.items()
            ],
            fused=True,
        )

    def validate(self, network: DetectorNetwork) -> float | None:
        """AP at IoU 0.5 in percent, averaged over the data sets."""
        scores = [box_ap(_scenes(network, pool)) for pool in self._val]
        return 100 * float(np.mean(scores)) if scores else None


def _scenes(network: DetectorNetwork, pool: Pool) -> Iterator[Scene]:
    frames = [(video, int(frame)) for video in pool.videos for frame in video.frames]
    for video, frame in frames[:: 1 + len(frames) // VALIDATION_FRAMES]:
        image = torch.from_numpy(padded(video.image(frame))).to(network.finder.mean.device)
        found = network.finder(image[None])
        scores = found.logits[0].sigmoid().cpu().numpy()
        cells, boxes = select_people(scores[:, 0], found.boxes[0].cpu().numpy())
        rows = video.labels.rows_on(frame)
        yield Scene(
            boxes / video.scale,
            scores[cells, 0 if pool.shows_everyone else 1],
            video.labels.boxes[rows],
            video.labels.ignore[rows],
        )
