"""The compact head. Its weights are shared by all classes, so a few videos can train it."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from foreact.core.arrays import Floats
from foreact.steps.compact.samples import Samples
from foreact.steps.compact.statistics import Layout

TINY = 1e-9


class Scorer(nn.Module):
    """(B, classes, F) features to (B, classes, outputs) logits: linear, with an optional MLP."""

    def __init__(self, examples: Floats, outputs: int = 1, hidden: int = 0) -> None:
        super().__init__()
        width = examples.shape[-1]
        flat = torch.from_numpy(examples[:: 1 + len(examples) // 500].reshape(-1, width))
        self.mean = nn.Buffer(flat.mean(0))
        self.scale = nn.Buffer(1 / (flat.std(0, correction=0) + 0.05))
        self.paths = nn.ModuleList([_zero_linear(width, outputs)])
        if hidden:
            self.paths.append(
                nn.Sequential(nn.Linear(width, hidden), nn.ReLU(), _zero_linear(hidden, outputs))
            )

    def forward(self, features: Tensor) -> Tensor:
        features = (features - self.mean) * self.scale
        return torch.stack([path(features) for path in self.paths]).sum(0)


def _zero_linear(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    return layer


class CompactNetwork(nn.Module):
    def __init__(
        self, layout: Layout, priors: Sequence[Floats], examples: Samples, hidden: int
    ) -> None:
        """`priors` is each level's (A, G) goals of an action. `examples` scale the features."""
        super().__init__()
        self._level, self._goal_counts = layout.level, [prior.shape[1] for prior in priors]
        self.procedure_of = nn.Buffer(torch.from_numpy(np.nonzero(layout.used)[0].copy()))
        actions = layout.actions[layout.used, None] == np.arange(layout.action_count)
        self.action_of = nn.Buffer(torch.from_numpy(actions).float())
        self.steps = Scorer(examples.steps, 4, hidden)  # is next, nothing is; is now, nothing is
        # A video is only one example of its goal, which is too few for a hidden layer.
        self.procedures = Scorer(examples.procedures)
        self.goal_weight = nn.Parameter(torch.ones(4))
        if priors:
            self.priors = nn.Buffer(torch.from_numpy(np.concatenate(priors, axis=1)))
            self.goals = Scorer(examples.goal_features)
            self.implied_weight = nn.Parameter(torch.ones(len(priors)))

    def forward(
        self, steps: Tensor, procedures: Tensor, goals: Tensor | None = None
    ) -> tuple[Tensor, ...]:
        """Logits of the next action or none, of the current one or none, and of each goal."""
        direct = [] if goals is None else self.goals(goals)[..., 0].split(self._goal_counts, 1)
        procedure = self.procedures(procedures)[..., 0] + (direct[self._level] if direct else 0)
        belief = procedure.log_softmax(1)[:, self.procedure_of, None]
        logits = self.steps(steps) + self.goal_weight * belief
        outputs = [self._action_or_none(pair) for pair in logits.chunk(2, 2)]
        actions = outputs[0][:, :-1].softmax(1)
        implied = (actions @ self.priors).split(self._goal_counts, 1) if direct else []
        for level, chances in enumerate(implied):
            other = direct[level] + self.implied_weight[level] * (chances + 1e-3).log()
            outputs.append(procedure if level == self._level else other)
        return tuple(outputs)

    def _action_or_none(self, pairs: Tensor) -> Tensor:
        """(B, A + 1) log chances from each step's (B, N, 2) votes for itself and for none."""
        # Normalised apart, so that actions keep their order when none is almost sure.
        totals = pairs.logsumexp(1).log_softmax(1)
        actions = (pairs[..., 0].softmax(1) @ self.action_of + TINY).log()
        return torch.cat([actions + totals[:, :1], totals[:, 1:]], 1)
