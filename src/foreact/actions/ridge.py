"""Fits the head by kernel ridge regression, which needs few clips and no tuning.

Its closed form also gives every sample a score from a fit that never saw the sample's fold. Those
scores choose the penalty and calibrate the head, so that no clip has to be held out.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from foreact.actions.config import Emphasis, RecogniserConfig
from foreact.actions.network import (
    GaussianKernel,
    KernelRidge,
    NoveltyGate,
    Scorer,
    squared_distances,
)
from foreact.core.arrays import Floats, Ints

PENALTIES = (0.02, 0.1, 0.5)
BYSTANDER_WEIGHT = 0.4
EARLY_APPEARANCE = 2.5  # times the emphasis on appearance, for the early expert
SETTLED_SHARE = 0.65  # of the longest duration of a sample's class
CHUNK = 4096  # samples whose kernel rows are in memory at once
STATISTICS_SAMPLES = 8192
NOVEL_FROM = 1.5  # a squared distance between everyday states of total variance 1
FAMILIAR_SHARE = 0.9  # of the held-out samples pass, however far that is
GATE_EXAMPLES = 128  # of each class


class _Table(NamedTuple):
    summaries: Tensor  # (N, D) float16
    widths: Ints
    actions: Tensor  # (N, A) 0 or 1
    folds: Tensor  # (N,)


def fit_scorer(
    summaries: Floats, widths: Ints, actions: Tensor, folds: Tensor, config: RecogniserConfig
) -> tuple[Scorer, Tensor]:
    """The scorer, and (N, A) each sample's held-out scores. Draws from torch's generator."""
    table = _Table(torch.from_numpy(summaries), widths, actions, folds)
    log_duration, acting = table.summaries[:, :1].float(), actions.any(1)
    duration = log_duration.exp()
    kinds = torch.cat([actions, ~acting[:, None]], 1)  # a bystander is one more kind
    is_settled = (kinds * (duration >= SETTLED_SHARE * (kinds * duration).amax(0))).any(1)
    # A longer track says more about its action; a bystander's "none" is the least certain label.
    weights = duration[:, 0].sqrt() * torch.where(acting, 1.0, BYSTANDER_WEIGHT)

    by_appearance = config.emphasis.changed({"look": EARLY_APPEARANCE * config.emphasis.look})
    early, early_scores = _fit(table, weights, by_appearance, config)
    settled, settled_scores = _fit(table, weights * is_settled, config.emphasis, config)
    scorer = Scorer(early, settled, float(log_duration[acting].max()) + math.log(SETTLED_SHARE))
    return scorer, scorer.blend(early_scores, settled_scores, log_duration)


def fit_gate(states: Floats, actions: Tensor, folds: Tensor) -> NoveltyGate:
    """From each sample's everyday state. Draws from torch's generator."""
    members = (column.nonzero()[:, 0] for column in actions.T)
    rows = torch.cat([own[torch.randperm(len(own))[:GATE_EXAMPLES]] for own in members])
    examples, actions, folds = torch.from_numpy(states)[rows].float(), actions[rows], folds[rows]
    scale = _scale(examples.std(0, correction=0), 1.0)
    examples = examples * scale
    comparable = (actions @ actions.T > 0) & (folds[:, None] != folds)
    nearest = squared_distances(examples, examples).where(comparable, math.inf).amin(1)
    nearest = nearest[nearest.isfinite()]
    limit = max(NOVEL_FROM, float(nearest.quantile(FAMILIAR_SHARE)) if len(nearest) else 0)
    return NoveltyGate(scale, examples, torch.where(actions > 0, limit, -1.0))


def _scale(spread: Tensor, variance: float) -> Tensor:
    """Factors that give these numbers that total variance."""
    # The floor keeps a nearly constant number from being blown up.
    scale = 1 / (spread + 0.3 * spread.mean() + 1e-6)
    return scale * (variance / ((spread * scale).square().sum() + 1e-6)).sqrt()


def _fit(
    table: _Table, weights: Tensor, emphasis: Emphasis, config: RecogniserConfig
) -> tuple[KernelRidge, Tensor]:
    actions, folds = table.actions, table.folds
    chosen = torch.multinomial(weights, min(config.centres, int(weights.count_nonzero())))
    kernel = _fit_kernel(table, weights > 0, chosen, emphasis, config.rank)
    points = torch.cat([kernel.project(rows.float()) for rows in table.summaries.split(CHUNK)])
    prior = kernel.to_centres(kernel.centres).double() + 1e-4 * torch.eye(len(chosen))

    parts = [(folds == fold).nonzero()[:, 0] for fold in folds.unique()]
    grams, moments = [], []
    for rows in parts:
        gram, moment = torch.zeros_like(prior), prior.new_zeros(len(chosen), actions.shape[1])
        for chunk in rows[weights[rows] > 0].split(CHUNK):
            design = kernel.to_centres(points[chunk]).double()
            weighted = design.T * weights[chunk]
            gram += weighted @ design
            moment += weighted @ actions[chunk].double()
        grams.append(gram)
        moments.append(moment)
    gram, moment = sum(grams[1:], grams[0]), sum(moments[1:], moments[0])

    held_out = torch.zeros(len(PENALTIES), *actions.shape)
    for rows, own_gram, own_moment in zip(parts, grams, moments, strict=True):
        others = (folds[chosen] != folds[rows[0]]).nonzero()[:, 0]
        rest, rest_prior = (matrix[others][:, others] for matrix in (gram - own_gram, prior))
        fits = [_solve(rest + p * rest_prior, (moment - own_moment)[others]) for p in PENALTIES]
        for chunk in rows.split(CHUNK):
            held_out[:, chunk] = kernel.to_centres(points[chunk])[:, others] @ torch.stack(fits)
    best = int(((held_out - actions).square().sum(2) @ weights).argmin())
    return KernelRidge(kernel, _solve(gram + PENALTIES[best] * prior, moment)), held_out[best]


def _solve(matrix: Tensor, right: Tensor) -> Tensor:
    return torch.cholesky_solve(right, torch.linalg.cholesky(matrix)).float()


def _fit_kernel(
    table: _Table, used: Tensor, chosen: Tensor, emphasis: Emphasis, rank: int
) -> GaussianKernel:
    """Scales summaries so that each part's share of a total variance of 1 is its emphasis."""
    rows = used.nonzero()[:, 0]
    some = table.summaries[rows[torch.randperm(len(rows))[:STATISTICS_SAMPLES]]].float()
    mean, spread = some.mean(0), some.std(0, correction=0)
    shares = np.array([share for _, share in emphasis]) * (table.widths > 0)
    parts = spread.split(table.widths.tolist())
    scale = torch.cat([*map(_scale, parts, shares / shares.sum(), strict=True)])
    basis = torch.svd_lowrank((some - mean) * scale, min(rank, *some.shape))[2]
    return GaussianKernel(mean, scale, basis, table.summaries[chosen].float())
