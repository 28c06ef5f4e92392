"""TPnet's three loss terms."""

import torch
from torch import Tensor
from torch.nn import functional as F

IGNORED = -1  # the label of a prior on someone whose action is not known
NEGATIVES_A_POSITIVE = 3


def tpnet_loss(
    logits: Tensor, codes: Tensor, labels: Tensor, true_codes: Tensor, frames: int
) -> dict[str, Tensor]:
    """Each term by sample (B,), over the batch's N positive priors.

    logits (B, P, C+1); codes (B, P, K, 4), the micro-tube's `frames` boxes first; labels (B, P);
    true_codes (N, K, 4), NaN where an actor has no past or future box.
    """
    positive = labels > 0
    taught = positive | _hard_negatives(logits.detach().float(), labels)
    errors = F.cross_entropy(logits[taught].float(), labels[taught], reduction="none")
    guessed = codes[positive].float()
    # A missing box is made equal to its guess, which leaves neither loss nor gradient.
    wanted = torch.where(true_codes.isnan(), guessed.detach(), true_codes)
    misses = F.smooth_l1_loss(guessed, wanted, reduction="none").sum(-1)

    def by_sample(values: Tensor, priors: Tensor) -> Tensor:
        totals = values.new_zeros(len(labels)).index_add(0, priors.nonzero()[:, 0], values)
        return totals / max(len(guessed), 1)

    return {
        "class": by_sample(errors, taught),
        "tube": by_sample(misses[:, :frames].sum(1), positive),
        "future": by_sample(misses[:, frames:].sum(1), positive),
    }


def _hard_negatives(logits: Tensor, labels: Tensor) -> Tensor:
    """(B, P) the background priors that are most wrong. A pair with nobody in it has some too."""
    wrongness = (logits.logsumexp(-1) - logits[..., 0]).masked_fill(labels != 0, -1)
    counts = NEGATIVES_A_POSITIVE * (labels > 0).sum(1, keepdim=True).clamp(min=1)
    worst = wrongness.topk(min(int(counts.max()), labels.shape[1])).indices
    chosen = torch.arange(worst.shape[1], device=labels.device) < counts
    return torch.zeros_like(labels, dtype=torch.bool).scatter(1, worst, chosen) & (labels == 0)
