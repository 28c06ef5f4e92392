"""The recogniser's head, on each track's summary."""

import torch
from torch import Tensor, nn

SHARPNESS = 0.6  # of the kernel, on summaries of total variance 1
RESEMBLES = 0.45  # the raw score from which a class may be shown


class GaussianKernel(nn.Module):
    """A Gaussian kernel between summaries and the centres, which lie in a principal subspace."""

    mean: Tensor
    scale: Tensor
    basis: Tensor
    centres: Tensor

    def __init__(self, mean: Tensor, scale: Tensor, basis: Tensor, examples: Tensor) -> None:
        super().__init__()
        for name, value in (("mean", mean), ("scale", scale), ("basis", basis)):
            self.register_buffer(name, value)
        self.register_buffer("centres", (examples - mean) * scale @ basis)

    def forward(self, summaries: Tensor) -> Tensor:
        return self.to_centres(self.project(summaries))

    def project(self, summaries: Tensor) -> Tensor:
        return (summaries - self.mean) * self.scale @ self.basis

    def to_centres(self, points: Tensor) -> Tensor:
        return (-SHARPNESS * squared_distances(points, self.centres)).exp()


class KernelRidge(nn.Module):
    """(B, D) summaries to (B, A) raw scores, near 0 for no and 1 for yes."""

    weights: Tensor

    def __init__(self, kernel: GaussianKernel, weights: Tensor) -> None:
        super().__init__()
        self.kernel = kernel
        self.register_buffer("weights", weights)

    def forward(self, summaries: Tensor) -> Tensor:
        return self.kernel(summaries) @ self.weights


class Scorer(nn.Module):
    """A glimpse is judged by appearance and a long track by motion: one fit suits neither."""

    def __init__(self, early: KernelRidge, settled: KernelRidge, settled_from: float) -> None:
        """`settled_from` is the log of the duration seen at which the settled expert takes over."""
        super().__init__()
        self.early, self.settled, self._settled_from = early, settled, settled_from

    def forward(self, summaries: Tensor) -> Tensor:
        return self.blend(self.early(summaries), self.settled(summaries), summaries[:, :1])

    def blend(self, early: Tensor, settled: Tensor, log_duration: Tensor) -> Tensor:
        return early + (settled - early) * (1 + log_duration - self._settled_from).clamp(0, 1)


class Calibration(nn.Module):
    """From raw class scores and the duration seen, each class's own logit. Several may be high."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.tensor([8.0, -2.0, 0.0, 0.0, 0.0, 0.0, -3.0]))
        self.biases = nn.Parameter(torch.zeros(classes))

    def forward(self, scores: Tensor, log_duration: Tensor) -> Tensor:
        """scores (B, A); log_duration (B, 1)."""
        strength = (10 * scores.clamp(-1, 1.2)).exp()
        runner_up = ((strength.sum(1, keepdim=True) - strength).relu() + 1).log() / 10
        own, against, both, duration, own_duration, against_duration, bias = self.weights.unbind()
        return (
            scores * (own + own_duration * log_duration + both * runner_up)
            + runner_up * (against + against_duration * log_duration)
            + (duration * log_duration + bias + self.biases)
        )


class NoveltyGate(nn.Module):
    """(B, D) summaries to (B, A): whether the everyday network's state, their last part, is near
    one of the class's examples. Unlike the other parts, it changes little with the camera.
    """

    scale: Tensor
    examples: Tensor
    limits: Tensor

    def __init__(self, scale: Tensor, examples: Tensor, limits: Tensor) -> None:
        """examples (N, W), scaled; limits (N, A) on the squared distance, negative for no class."""
        super().__init__()
        for name, value in (("scale", scale), ("examples", examples), ("limits", limits)):
            self.register_buffer(name, value)

    def forward(self, summaries: Tensor) -> Tensor:
        states = summaries[:, -self.scale.numel() :] * self.scale
        distances = squared_distances(states, self.examples)
        return (self.limits - distances[:, :, None]).amax(1) > 0


def squared_distances(points: Tensor, others: Tensor) -> Tensor:
    lengths = points.square().sum(1, keepdim=True) + others.square().sum(1)
    return lengths - 2 * nn.functional.linear(points, others)


class Head(nn.Module):
    """(B, D) summaries to (B, 2, A): each class's chance, and the same where it may be shown.

    The chances assume one of the classes that training had. People mostly do something else, and
    then the least unlike class wins with a low raw score or, among few classes, a small lead.
    """

    exclusive: Tensor

    def __init__(
        self,
        scorer: Scorer,
        calibration: Calibration,
        actions: Tensor,
        min_lead: float,
        gate: NoveltyGate | None = None,
    ) -> None:
        """`actions` (N, A) are the labels. Classes that were done at once need no lead."""
        super().__init__()
        self.scorer, self.calibration, self._min_lead = scorer, calibration, min_lead
        self.gate = gate
        self.register_buffer("exclusive", (actions.T @ actions == 0).float())

    def forward(self, summaries: Tensor) -> Tensor:
        scores = self.scorer(summaries)
        chances = self.calibration(scores, summaries[:, :1]).sigmoid()
        lead = scores - (scores[:, None] * self.exclusive).amax(2)
        shown = (scores >= RESEMBLES) & (lead >= self._min_lead)
        if self.gate:
            shown = shown & self.gate(summaries)
        return torch.stack([chances, chances * shown], 1)
