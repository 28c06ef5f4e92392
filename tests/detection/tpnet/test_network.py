import numpy as np
import pytest
import torch

from foreact.core.errors import SettingError
from foreact.detection.tpnet.config import TpnetConfig
from foreact.detection.tpnet.loss import IGNORED, tpnet_loss
from foreact.detection.tpnet.network import TpnetNetwork
from foreact.detection.tpnet.priors import SSD300_GRIDS
from foreact.detection.tpnet.transfer import start_from

TINY = TpnetConfig(trunk="test_convnext", pretrained=False, side=64, width=16)


def test_the_published_model_has_its_56_million_parameters():
    network = TpnetNetwork(TpnetConfig(pretrained=False), 21)

    assert round(sum(p.numel() for p in network.parameters()) / 1e6, 1) == 56.1
    assert network.grids == SSD300_GRIDS


@pytest.mark.parametrize(
    ("changes", "offsets"),
    [
        ({}, [0, 1, -4, 5]),
        ({"variant": "AMTnet"}, [0, 1]),
        ({"variant": "053"}, [0, 1, 5, 10, 15]),
        ({"variant": 453, "gap": "2", "future_step": 3}, [0, 2, -4, 3, 6, 9]),
        ({"variant": "ssd"}, [0]),
    ],
)
def test_a_variant_is_one_setting(changes, offsets):
    assert TpnetConfig().changed(changes).timing.offsets == offsets


def test_warm_heads_answer_as_the_single_frame_stage_does_on_the_nearer_frame():
    config = TINY.changed({"streams": "rgb", "warm_heads": True})
    single, paired = TpnetNetwork(config.single_frame(), 3).eval(), TpnetNetwork(config, 3).eval()
    frames = torch.stack([single.example()[0], single.example()[0]])

    start_from(paired, single, same_classes=True)

    with torch.no_grad():
        ((logits, codes),) = paired.heads.raw(*paired.maps([frames]))
        first, second = (single.heads.raw(*single.maps([frame[None]]))[0] for frame in frames)
    assert torch.allclose(logits, (first[0] + second[0]) / 2, atol=1e-4)
    assert torch.allclose(codes, torch.cat([first[1], second[1]] * 2, 2), atol=1e-4)
    with pytest.raises(SettingError, match="streams=rgb"):
        start_from(TpnetNetwork(TINY, 3), single, same_classes=True)


def test_the_loss_takes_three_hard_negatives_and_skips_missing_and_ignored_boxes():
    labels = torch.tensor([[1, IGNORED, 0, 0, 0, 0, 0]])
    logits = torch.stack([torch.zeros(7), torch.tensor([0.0, 9, 1, 2, 3, 0.5, -1])], -1)[None]
    codes = torch.zeros(1, 7, 4, 4, requires_grad=True)
    true_codes = torch.tensor([0.5, 2, np.nan, 3])[None, :, None].expand(1, 4, 4)

    terms = tpnet_loss(logits, codes, labels, true_codes, frames=2)
    sum(terms.values()).backward()

    assert terms["class"].item() == pytest.approx(np.log(2) + np.log1p(np.exp([1, 2, 3])).sum())
    assert (terms["tube"].item(), terms["future"].item()) == (4 * (0.125 + 1.5), 4 * 2.5)
    assert codes.grad[0, 0, :, 0].tolist() == [-0.5, -1, 0, -1]
