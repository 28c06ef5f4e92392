"""Makes the ONNX graph of a pretrained `timm` encoder, with its preprocessing inside."""

import tempfile
from pathlib import Path

import timm
import torch
from torch import Tensor, nn

from foreact.learning.export import export_graph
from foreact.learning.hub import timm_model
from foreact.learning.pixels import ImageModule


def export_encoder(name: str) -> tuple[bytes, int]:
    """The graph from one square RGB picture to its row, and the picture's side."""
    network = _Encoder(timm_model(name.removeprefix("timm/"), pretrained=True, num_classes=0))
    pictures = torch.randint(256, (1, network.side, network.side, 3), dtype=torch.uint8)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "encoder.onnx"
        export_graph(network, path, {"image": []}, [list(pictures)])
        return path.read_bytes(), network.side


class _Encoder(ImageModule):
    def __init__(self, trunk: nn.Module) -> None:
        wanted = timm.data.resolve_model_data_config(trunk)  # type: ignore[attr-defined, no-untyped-call]
        super().__init__(wanted["mean"], wanted["std"])
        self.trunk, self.side = trunk, int(wanted["input_size"][-1])

    def forward(self, image: Tensor) -> Tensor:
        row: Tensor = self.trunk(self.normalised(image[None]))
        return row[0]
