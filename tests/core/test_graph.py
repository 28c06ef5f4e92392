import onnxruntime as ort
import pytest
import torch

from foreact.core import graph
from foreact.core.errors import SettingError
from foreact.core.model_folder import shipped_model
from foreact.learning.export import export_graph
from foreact.learning.quantise import quantise_linear_layers

CUDA = "CUDAExecutionProvider"

pytestmark = [
    pytest.mark.skipif(CUDA in ort.get_available_providers(), reason="needs the CPU build"),
    pytest.mark.filterwarnings("ignore:Specified provider"),
]


@pytest.fixture
def data():
    return shipped_model("motion").read("forecaster.onnx")


@pytest.fixture
def listed_but_broken(monkeypatch):
    """As onnxruntime-gpu is without a driver: it lists CUDA, and its sessions end on the CPU."""
    monkeypatch.setattr(ort, "get_available_providers", lambda: [CUDA, "CPUExecutionProvider"])
    graph._warn_once.cache_clear()


@pytest.mark.parametrize(("device", "cause"), [("cuda", "no CUDA support"), ("tpu", "Unknown")])
def test_an_absent_device_is_an_error_and_nothing_is_written(cli, tmp_path, device, cause):
    assert cause in cli("run", "--device", device, "--out", tmp_path / "out", ok=False).stderr
    assert not (tmp_path / "out").exists()


def test_cuda_that_was_asked_for_and_does_not_start_is_an_error(data, listed_but_broken):
    with pytest.raises(SettingError, match="CUDA does not start"):
        graph.Graph(data, "cuda")


def test_by_default_the_cpu_takes_over_and_says_so(data, listed_but_broken, caplog, capsys):
    graph.Graph(data)

    assert "the CPU is used" in caplog.text
    assert not capsys.readouterr().out


def test_an_8_bit_encoder_is_rewritten_for_cuda_and_gives_the_same_vectors(tmp_path):
    torch.manual_seed(0)
    layer, tokens, path = torch.nn.Linear(64, 32), torch.randn(1, 5, 64), tmp_path / "a.onnx"
    export_graph(layer, path, {"tokens": []}, [[tokens]])
    quantise_linear_layers(path)

    rewritten = graph.dequantised(path)

    assert graph.QUANTISED_PRODUCT.encode() in path.read_bytes()
    assert graph.QUANTISED_PRODUCT.encode() not in rewritten
    ours, theirs = (graph.Graph(data, "cpu")(tokens.numpy())[0] for data in (rewritten, path))
    assert ours == pytest.approx(theirs, abs=0.03)
