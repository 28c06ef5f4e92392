"""Fits the head by kernel ridge regression, which needs few clips and no tuning.

Its closed form also gives every sample a score from a fit that never saw the sample's fold. Those
scores choose the penalty and calibrate the head, so that no clip has to be held out.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from foreact.actions.config import RecogniserConfig
from foreact.actions.network import Likeness
from foreact.core.arrays import Floats, Ints

PENALTIES = (0.003, 0.015, 0.08)
BYSTANDER_WEIGHT = 0.4
CHUNK = 4096  # samples whose kernel rows are in memory at once
STATISTICS_SAMPLES = 8192


class Ridge(NamedTuple):
    likeness: Likeness
    weights: Tensor  # (centres, A)
    held_out: Tensor  # (N, A) each sample's scores from the fit without its fold


def fit_ridge(
    summaries: Floats, widths: Ints, actions: Tensor, folds: Tensor, config: RecogniserConfig
) -> Ridge:
    """summaries (N, D); actions (N, A) 0 or 1; folds (N,) from 0. Draws from torch's generator."""
    halves = torch.from_numpy(summaries)
    # A longer watch says more about its action; a bystander's "none" is the least certain label.
    worth = halves[:, 0].float().exp().sqrt() * torch.where(actions.any(1), 1.0, BYSTANDER_WEIGHT)
    chosen = torch.multinomial(worth.square(), min(config.centres, len(worth)))
    likeness = _likeness(halves, chosen, widths, config)
    prior = likeness.among_centres().double() + 1e-4 * torch.eye(len(chosen))

    parts = [(folds == fold).nonzero()[:, 0] for fold in folds.unique()]
    grams, moments = [], []
    for rows in parts:
        gram, moment = torch.zeros_like(prior), prior.new_zeros(len(chosen), actions.shape[1])
        for chunk in rows.split(CHUNK):
            kernel = likeness(halves[chunk].float()).double()
            weighted = kernel.T * worth[chunk]
            gram += weighted @ kernel
            moment += weighted @ actions[chunk].double()
        grams.append(gram)
        moments.append(moment)
    gram, moment = sum(grams[1:], grams[0]), sum(moments[1:], moments[0])

    held_out = torch.zeros(len(PENALTIES), *actions.shape)
    for rows, own_gram, own_moment in zip(parts, grams, moments, strict=True):
        others = (folds[chosen] != folds[rows[0]]).nonzero()[:, 0]
        rest, rest_prior = ((m)[others][:, others] for m in (gram - own_gram, prior))
        fits = [_solve(rest + p * rest_prior, (moment - own_moment)[others]) for p in PENALTIES]
        for chunk in rows.split(CHUNK):
            held_out[:, chunk] = likeness(halves[chunk].float())[:, others] @ torch.stack(fits)
    best = int(((held_out - actions).square().sum(2) @ worth).argmin())
    return Ridge(likeness, _solve(gram + PENALTIES[best] * prior, moment), held_out[best])


def _solve(matrix: Tensor, right: Tensor) -> Tensor:
    return torch.cholesky_solve(right, torch.linalg.cholesky(matrix)).float()


def _likeness(halves: Tensor, chosen: Tensor, widths: Ints, config: RecogniserConfig) -> Likeness:
    """Scales summaries so that each part's share of a total variance of 1 is its emphasis."""
    some = halves[torch.randperm(len(halves))[:STATISTICS_SAMPLES]].float()
    mean, spread = some.mean(0), some.std(0, correction=0)
    shares = np.array([share for _, share in config.emphasis]) * (widths > 0)
    scales = []
    for part, share in zip(spread.split(widths.tolist()), shares / shares.sum(), strict=True):
        # The floor keeps a nearly constant number from being blown up.
        scale = 1 / (part + 0.3 * part.mean() + 1e-6)
        scales.append(scale * (share / ((part * scale).square().sum() + 1e-6)).sqrt())
    scale = torch.cat(scales)
    basis = torch.svd_lowrank((some - mean) * scale, min(config.rank, *some.shape))[2]
    return Likeness(mean, scale, basis, halves[chosen].float())
