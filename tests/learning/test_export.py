import pytest
import torch
from torch import nn

from foreact.core.errors import TrainingError
from foreact.learning.export import export_graph, load_weights


def network():
    return nn.Sequential(nn.Conv2d(32, 32, 3), nn.BatchNorm2d(32), nn.ReLU())


@pytest.mark.parametrize("halve", [False, True])
def test_weights_come_back_from_the_graph(tmp_path, halve):
    torch.manual_seed(0)
    trained, blank, path = network(), network(), tmp_path / "graph.onnx"
    examples = [[torch.randn(1, 32, side, 8)] for side in (6, 9)]

    export_graph(trained, path, {"maps": [2]}, examples, halve=halve)
    load_weights(blank, path.read_bytes())

    torch.testing.assert_close(blank.state_dict(), trained.state_dict(), rtol=0, atol=0)
    assert (path.stat().st_size < 3 * 32 * 32 * 9) == halve


def test_a_graph_that_disagrees_with_pytorch_is_not_written(tmp_path):
    class Branching(nn.Module):
        def forward(self, values):
            return values + 1 if values.sum() > 0 else values * 5  # a trace keeps one branch

    examples = [[torch.ones(3)], [-torch.ones(3)]]
    with pytest.raises(TrainingError, match="disagrees with PyTorch"):
        export_graph(Branching(), tmp_path / "graph.onnx", {"values": []}, examples)

    assert not list(tmp_path.iterdir())
