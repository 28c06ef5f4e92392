"""Trains, scores and exports the pose network."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from foreact.core.arrays import Floats, Image
from foreact.core.boxes import areas, sizes
from foreact.core.model_folder import PartRecord
from foreact.core.skeleton import AREA_SHARE, OKS_SIGMAS
from foreact.data.keypoints import LabelledPose
from foreact.learning.export import export_graph
from foreact.learning.loop import fit
from foreact.learning.task import Run, Task
from foreact.pose.config import PoseConfig
from foreact.pose.crops import LARGE, SMALL, crop, window_around
from foreact.pose.network import STRIDE, Maps, PoseNetwork
from foreact.pose.samples import Batch, Proposal, Sampler

SCORED_HEIGHT, SCORED_JOINTS = 64, 6
BIAS_RATE_SHARE = 0.25


def train_pose(
    network: PoseNetwork,
    train: Sequence[LabelledPose],
    val: Sequence[LabelledPose],
    proposals: Sequence[Proposal],
    config: PoseConfig,
    run: Run,
    folder: Path,
) -> PartRecord:
    """Fine-tune `network`, all but its finest layers, and write `pose.onnx` into `folder`."""
    network.stem.requires_grad_(False)
    network.stages[0].requires_grad_(False)
    history = fit(_PoseTask(network, Sampler(train, proposals, config), val, config), run)
    crops = [[torch.randint(256, (h, w, 3), dtype=torch.uint8)] for w, h in (LARGE[0], SMALL[1])]
    export_graph(network, folder / "pose.onnx", {"crop": [0, 1]}, crops, halve=True)
    return history.record("pose", config, "oks")


def mean_oks(estimate: Callable[[Image], Floats], people: Sequence[LabelledPose]) -> float:
    """Object keypoint similarity in percent, given each large and well labelled person's box."""
    scores = []
    for photo, box, joints in people:
        labelled, window = joints[:, 2] > 0, window_around(box)
        if sizes(box).max() >= SCORED_HEIGHT and labelled.sum() >= SCORED_JOINTS:
            found = estimate(crop(photo.image(0), window))[:, :2] * window.step + window.corner
            errors = np.square(found - joints[:, :2]).sum(1) / (AREA_SHARE * areas(box))
            scores.append(np.exp(-errors / (2 * OKS_SIGMAS**2))[labelled].mean())
    return 100 * float(np.mean(scores))


def pose_loss(maps: Maps, batch: Batch) -> dict[str, Tensor]:
    """Each term is (B,). A joint's score learns the similarity of its own best guess."""
    labelled = batch.labelled / batch.labelled.sum().clamp(min=1)
    distances = torch.cdist(batch.joints, maps.cells[None]).square()
    near = (-distances / (2 * (0.9 * STRIDE) ** 2)).softmax(-1)
    heat = -(near * maps.logits.log_softmax(-1)).sum(-1)
    weights, cells = near.topk(9)
    places = maps.places.gather(2, cells[..., None].expand(-1, -1, -1, 2))
    offset = (weights * (places - batch.joints[:, :, None]).abs().sum(-1)).sum(-1) / STRIDE
    joints, logits = maps.best()
    errors = (joints.detach() - batch.joints).square().sum(-1) / batch.areas[:, None]
    similarity = (-errors / (2 * errors.new_tensor(OKS_SIGMAS).clamp(min=0.12) ** 2)).exp()
    score = F.binary_cross_entropy_with_logits(
        logits, similarity * batch.labelled, reduction="none"
    )
    person = F.binary_cross_entropy_with_logits(maps.person, batch.person, reduction="none")
    return {
        "heat": (heat * labelled).sum(1),
        "offset": 0.5 * (offset * labelled).sum(1),
        "score": score.mean(1) * batch.judged / len(score),
        "person": person / len(person),
    }


class _PoseTask(Task[PoseNetwork, Batch]):
    name = "joints"
    half_precision = True

    def __init__(
        self,
        network: PoseNetwork,
        sampler: Sampler,
        val: Sequence[LabelledPose],
        config: PoseConfig,
    ) -> None:
        self.network, self.schedule = network, config.schedule
        self._sampler, self._val = sampler, val

    def batch(self, index: int, rng: np.random.Generator) -> Batch:
        return self._sampler.batch(rng)

    def loss(self, batch: Batch, step: int) -> dict[str, Tensor]:
        maps = self.network.maps(batch.crops)
        with torch.autocast(batch.crops.device.type, enabled=False):
            return pose_loss(maps, batch)

    def optimizer(self) -> torch.optim.Optimizer:
        rate, learnt = self.schedule.learning_rate, self.network.parameters()
        weights = [weight for weight in learnt if weight.requires_grad]
        groups: list[dict[str, Any]] = [
            {"params": [weight for weight in weights if weight.ndim > 1]},
            {"params": [bias for bias in weights if bias.ndim == 1], "lr": rate * BIAS_RATE_SHARE},
        ]
        return torch.optim.AdamW(groups, rate, weight_decay=self.schedule.weight_decay, fused=True)

    def validate(self, network: PoseNetwork) -> float:
        def estimate(picture: Image) -> Floats:
            pose: Tensor = network(torch.from_numpy(picture).to(network.mean.device))[0]
            return pose.cpu().numpy()

        return mean_oks(estimate, self._val)
