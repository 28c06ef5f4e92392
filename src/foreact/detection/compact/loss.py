"""The compact detector's loss. Every term is split by picture."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from foreact.detection.compact.config import STRIDE
from foreact.detection.compact.network import Found

CELLS_A_PERSON = 9
GOOD_IOU = 0.5


class Targets(NamedTuple):
    """The people of B pictures, padded to G each."""

    boxes: Tensor  # (B, G, 4)
    present: Tensor  # (B, G) bool
    acting: Tensor  # (B, G) bool: does a labelled action
    shifts: Tensor  # (B, G, K, 4) to the earlier, past and future boxes; NaN where unlabelled
    judged: Tensor  # (B, N, 2) bool: the cells where no label means "no", for each logit


class Assignment(NamedTuple):
    """The P cells that learn a person's box."""

    picture: Tensor  # (P,)
    person: Tensor  # (P,)
    cell: Tensor  # (P,)
    quality: Tensor  # (P,) the score that the cell should give
    earned: Tensor  # (B, N, 2) for every cell, the squared IoU of its box if that is a good one


def finding_loss(found: Found, targets: Targets, lenient: bool) -> dict[str, Tensor]:
    """Quality focal loss on both scores, and GIoU loss on the boxes of the assigned cells.

    `lenient` lets an unassigned cell with a good box score too. Otherwise a large person, who has
    hundreds of such cells, could never score as high as a small one.
    """
    picture, person, cell, quality, earned = assign(found, targets)
    wanted = torch.zeros_like(found.logits)
    wanted[picture, cell, 0] = quality
    wanted[picture, cell, 1] = quality * targets.acting[picture, person]
    counted = torch.ones_like(wanted)
    if lenient:
        counted[(wanted == 0) & (earned > 0)] = 0.5
        wanted = wanted.maximum(earned)
    focal = F.binary_cross_entropy_with_logits(found.logits, wanted, reduction="none")
    focal = focal * (found.logits.sigmoid() - wanted).square()
    focal = focal * counted * (targets.judged | (wanted > 0))
    _, giou = overlap(found.boxes[picture, cell], targets.boxes[picture, person])
    # A floor under the weight lets boxes learn before any of them fits.
    weight = quality.clamp(min=0.1)
    total = weight.sum().clamp(min=1)
    box = focal.new_zeros(len(focal)).index_add(0, picture, weight * (1 - giou))
    person_term, actor_term = (focal.sum(1) / total).unbind(-1)
    return {"person": person_term, "actor": actor_term, "box": 2 * box / total}


@torch.no_grad()
def assign(found: Found, targets: Targets) -> Assignment:
    """Give each person the cells inside their box that already fit best, by √score × IoU⁴."""
    picture, person = targets.present.nonzero(as_tuple=True)
    truth = targets.boxes[picture, person][:, None]
    centre, half = (truth[..., :2] + truth[..., 2:]) / 2, (truth[..., 2:] - truth[..., :2]) / 2
    inside = ((found.cells - centre).abs() <= half.clamp(min=STRIDE / 2)).all(-1)
    iou = overlap(found.boxes[picture], truth)[0] * inside
    good = iou.square() * (iou >= GOOD_IOU)
    good = torch.stack([good, good * targets.acting[picture, person, None]], -1)
    earned = torch.zeros_like(found.logits)
    earned.scatter_reduce_(0, picture[:, None, None].expand_as(good), good, "amax")
    fit = (found.logits[picture, :, 0].sigmoid().sqrt() * iou**4 + 1e-20) * inside
    fit, cell = fit.topk(CELLS_A_PERSON)
    iou = iou.gather(1, cell)
    # The best cell is asked for the best IoU and the others for less, so that one stands out.
    quality = iou.amax(1, keepdim=True) * (fit / fit[:, :1].clamp(min=1e-30)).pow(0.25)
    place = picture[:, None] * len(found.cells) + cell
    best = iou.new_zeros(found.logits[..., 0].numel())
    best.scatter_reduce_(0, place.flatten(), iou.flatten(), "amax")
    row, rank = ((fit > 0) & (iou >= best[place])).nonzero(as_tuple=True)
    return Assignment(picture[row], person[row], cell[row, rank], quality[row, rank], earned)


def moving_loss(shifts: Tensor, boxes: Tensor, true_shifts: Tensor) -> dict[str, Tensor]:
    """Mean corner error of the micro-tube's earlier box, and of the past and future boxes.

    shifts, true_shifts (B, G, K, 4) pixels, the latter NaN where unlabelled; boxes (B, G, 4).
    """
    # Measured in box sizes, so that near actors do not drown out far ones.
    size = (boxes[..., 2:] - boxes[..., :2]).mean(-1).clamp(min=2 * STRIDE)[..., None]
    labelled = ~true_shifts.isnan().any(-1)
    errors = (shifts - true_shifts.nan_to_num()).abs().mean(-1) / size * labelled
    return {
        "tube": 4 * errors[..., 0].sum(1) / labelled[..., 0].sum().clamp(min=1),
        "future": errors[..., 1:].sum((1, 2)) / labelled[..., 1:].sum().clamp(min=1),
    }


def overlap(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """IoU and generalised IoU of boxes that broadcast."""
    (ax1, ay1, ax2, ay2), (bx1, by1, bx2, by2) = a.unbind(-1), b.unbind(-1)
    shared = (ax2.minimum(bx2) - ax1.maximum(bx1)).relu() * (
        ay2.minimum(by2) - ay1.maximum(by1)
    ).relu()
    union = (ax2 - ax1) * (ay2 - ay1) + (bx2 - bx1) * (by2 - by1) - shared
    hull = (ax2.maximum(bx2) - ax1.minimum(bx1)) * (ay2.maximum(by2) - ay1.minimum(by1))
    iou = shared / union
    return iou, iou - (hull - union) / hull
