"""The goal losses of Zatsarynna and Gall. Each term is a mean over its labelled samples."""

from collections.abc import Sequence

import torch.nn.functional as F
from torch import Tensor

from foreact.data.steps import NO_LABEL
from foreact.steps.config import GoalLoss

FLOOR = 1e-5  # on the implied chance of a goal
PAPER_WEIGHT = 5.0


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """(B,) each sample's share of the mean over the labelled ones; all zero when there are none."""
    errors = F.cross_entropy(logits, labels, ignore_index=NO_LABEL, reduction="none")
    return errors / (labels != NO_LABEL).sum().clamp(min=1)


def implied_goals(action_logits: Tensor, prior: Tensor) -> Tensor:
    """(B, G) log of the goal chances that (B, A) logits imply under the (A, G) prior."""
    return (action_logits.softmax(-1) @ prior).clamp(min=FLOOR).log()


def consistency_ce(action_logits: Tensor, prior: Tensor, goals: Tensor) -> Tensor:
    implied = implied_goals(action_logits, prior)
    errors = F.nll_loss(implied, goals, ignore_index=NO_LABEL, reduction="none")
    return errors / (goals != NO_LABEL).sum().clamp(min=1)


def consistency_kl(action_logits: Tensor, prior: Tensor, goal_logits: Tensor) -> Tensor:
    """The goal head's prediction stands in for the label, and takes no gradient."""
    target = goal_logits.detach().log_softmax(-1)
    return (target.exp() * (target - implied_goals(action_logits, prior))).sum(-1) / len(target)


def goal_terms(
    action_logits: Tensor,
    goal_logits: Sequence[Tensor],
    goals: Tensor,
    priors: Sequence[Tensor],
    config: GoalLoss,
    *,
    first_epoch: bool,
) -> dict[str, Tensor]:
    """The weighted (B,) terms of each level. `goals` is (B, levels); the others list the levels."""
    terms = {}
    for level, prior in enumerate(priors):
        suffix = str(level + 1) if level else ""
        if config.head:
            terms[f"goal{suffix}"] = cross_entropy(goal_logits[level], goals[:, level])
        if config.consistency == "none":
            continue
        if config.consistency == "ce":
            term = consistency_ce(action_logits, prior.to(action_logits), goals[:, level])
        else:
            term = consistency_kl(action_logits, prior.to(action_logits), goal_logits[level])
        weight = PAPER_WEIGHT / len(priors) if config.weight is None else config.weight
        terms[f"consistency{suffix}"] = term * (0.0 if first_epoch else weight)
    return terms
