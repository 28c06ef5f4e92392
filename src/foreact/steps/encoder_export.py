"""Makes the ONNX graph of a pretrained `timm` encoder, with its preprocessing inside."""

import tempfile
from pathlib import Path
from typing import Any

import timm
import torch
import torch.nn.functional as F
from torch import Tensor

from foreact.data.features import Grid
from foreact.learning.export import export_graph
from foreact.learning.hub import timm_model
from foreact.learning.pixels import ImageModule

CELLS = 14  # a stride of 16 in a picture of 224 pixels
MAX_CHANNELS = 96  # wider maps are projected, to bound the size of a row


def export_encoder(name: str) -> tuple[bytes, int, Grid | None]:
    """The graph from one square RGB picture to its features, the picture's side, and its grid.

    A network that does not give its intermediate maps has no grid.
    """
    network = _Encoder(timm_model(name.removeprefix("timm/"), pretrained=True, num_classes=0))
    pictures = torch.randint(256, (1, network.side, network.side, 3), dtype=torch.uint8)
    grid = network.add_grid(pictures)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "encoder.onnx"
        export_graph(network, path, {"image": []}, [list(pictures)])
        return path.read_bytes(), network.side, grid


class _Encoder(ImageModule):
    def __init__(self, trunk: Any) -> None:
        wanted = timm.data.resolve_model_data_config(trunk)  # type: ignore[attr-defined, no-untyped-call]
        super().__init__(wanted["mean"], wanted["std"])
        self.trunk, self.side = trunk.eval(), int(wanted["input_size"][-1])
        self._stage: int | None = None
        self._resized = False
        self._projection: Tensor | None = None

    @torch.no_grad()
    def add_grid(self, pictures: Tensor) -> Grid | None:
        """Choose the deepest map that still has `CELLS` cells a side."""
        if not hasattr(self.trunk, "forward_intermediates"):
            return None
        maps = self.trunk.forward_intermediates(self.normalised(pictures))[1]
        sides = [min(stage.shape[-1], CELLS) for stage in maps]
        self._stage = max(range(len(maps)), key=lambda stage: (sides[stage], stage))
        channels, _, side = maps[self._stage].shape[1:]
        self._resized = side != CELLS
        if channels > MAX_CHANNELS:
            seeded = torch.Generator().manual_seed(0)
            self._projection = torch.randn(channels, MAX_CHANNELS, generator=seeded) / channels**0.5
        return Grid(cells=CELLS, channels=min(channels, MAX_CHANNELS))

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        """The (D,) pooled features, then the (cells, cells, channels) grid."""
        pictures = self.normalised(image[None])
        if self._stage is None:
            return (self.trunk(pictures)[0],)
        last, maps = self.trunk.forward_intermediates(pictures)
        grid = maps[self._stage]
        if self._resized:
            grid = F.interpolate(grid, (CELLS, CELLS), mode="bilinear")
        grid = grid[0].permute(1, 2, 0)
        if self._projection is not None:
            grid = grid @ self._projection
        return self.trunk.forward_head(last)[0], grid
