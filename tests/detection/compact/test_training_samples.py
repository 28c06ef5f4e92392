import numpy as np
import pytest
import torch

from foreact.core.progress import QUIET
from foreact.data.dataset import Dataset
from foreact.data.footage import load_footage
from foreact.detection.compact.config import DetectorConfig
from foreact.detection.compact.loss import finding_loss, moving_loss
from foreact.detection.compact.network import DetectorNetwork
from foreact.detection.compact.samples import Pool, Sampler
from tests.support.blocks import write_blocks

CONFIG = DetectorConfig(trunk="test_resnet", pretrained=False, canvas=160, paired_share=1)


@pytest.fixture(scope="module")
def blocks(tmp_path_factory):
    return Dataset(write_blocks(tmp_path_factory.mktemp("blocks"), clips=4))


def batch_of(dataset, videos, shows_everyone=True):
    pool = Pool(load_footage(dataset, videos, 512, QUIET), True, shows_everyone)
    return Sampler([pool], CONFIG).batch(np.random.default_rng(0))


def contrast_at_edges(image, box):
    """How much brighter the box's inner rim is than its outer one, on its weakest side."""
    grey = image.float().mean(-1)
    x1, y1, x2, y2 = box.round().int().tolist()
    if min(x1, y1) < 5 or x2 > grey.shape[1] - 5 or y2 > grey.shape[0] - 5:
        return None
    rows, columns = grey[:, x1:x2].mean(1), grey[y1:y2].mean(0)
    sides = [(rows, y1, 1), (rows, y2 - 1, -1), (columns, x1, 1), (columns, x2 - 1, -1)]
    return min(float(line[edge + 3 * way] - line[edge - 3 * way]) for line, edge, way in sides)


def test_boxes_and_micro_tubes_follow_the_augmented_pictures(blocks):
    batch = batch_of(blocks, ["take0", "take1", "take2", "take3"])
    boxes, earlier = batch.targets.boxes[:, 0], batch.targets.shifts[:, 0, 0]
    paired = ~earlier.isnan().any(1)

    now = [contrast_at_edges(*pair) for pair in zip(batch.images, boxes, strict=True)]
    pairs = zip(batch.earlier[paired], (boxes + earlier)[paired], strict=True)
    before = [contrast_at_edges(*pair) for pair in pairs]

    for contrasts in (now, before):
        inside = [contrast for contrast in contrasts if contrast is not None]
        assert len(inside) >= 6
        assert min(inside) > 10
    assert earlier[paired].abs().max() > 6  # or boxes that stood still would pass


def test_missing_past_and_future_boxes_are_masked_out_of_the_loss(blocks):
    true_shifts = batch_of(blocks, ["take0"]).targets.shifts
    missing = true_shifts.isnan()
    shifts = torch.ones_like(true_shifts).requires_grad_()

    terms = moving_loss(shifts, torch.tensor([0.0, 0, 20, 40]).expand(16, 1, 4), true_shifts)
    sum(term.sum() for term in terms.values()).backward()

    assert missing.any()
    assert (shifts.grad[missing] == 0).all()
    assert (shifts.grad[~missing] != 0).all()


@pytest.mark.parametrize("shows_everyone", [True, False])
def test_a_frame_without_boxes_is_a_negative_unless_its_people_are_unlabelled(
    blocks, shows_everyone
):
    batch = batch_of(blocks, ["empty"], shows_everyone)
    found = DetectorNetwork(CONFIG).finder(batch.images)

    terms = finding_loss(found, batch.targets, lenient=True)

    assert (terms["person"].sum() > 0) == shows_everyone
    assert terms["actor"].sum() > 0
    assert terms["box"].sum() == 0
