"""Frozen encoders that are small enough to ship. Each turns one (S, S, 3) crop into a vector."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from foreact.actions.config import ENCODER, RecogniserConfig
from foreact.core.progress import QUIET, Progress
from foreact.learning.export import export_graph
from foreact.learning.hub import fetch, load_network, timm_model
from foreact.learning.pixels import ImageModule
from foreact.learning.quantise import quantise_linear_layers

IMAGENET_MEAN, IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class TimmEncoder(ImageModule):
    def __init__(self, config: RecogniserConfig) -> None:
        trunk: Any = timm_model(config.encoder, pretrained=config.pretrained, num_classes=0)
        super().__init__(trunk.pretrained_cfg["mean"], trunk.pretrained_cfg["std"])
        self.trunk = trunk

    def forward(self, crop: Tensor) -> Tensor:
        maps = self.trunk.forward_features(self.normalised(crop[None]))
        vector = self.trunk.forward_head(maps, pre_logits=True)[0]
        if maps.ndim == 4 and maps.shape[1] == self.trunk.num_features:
            # The middle of the map is the person; the whole of it is mostly the scene.
            rows, columns = int(maps.shape[2]), int(maps.shape[3])
            middle = maps[
                0, :, rows // 7 : rows - rows // 7, 2 * columns // 7 : columns - 2 * columns // 7
            ]
            vector = torch.cat([vector, middle.mean((1, 2))])
        return vector.sign() * vector.abs().sqrt()


class DinoEncoder(ImageModule):
    """DINOv2's class token, the top, middle and bottom of the person, and what is beside them."""

    first: Tensor
    places: Tensor
    regions: Tensor

    def __init__(self, config: RecogniserConfig, progress: Progress = QUIET) -> None:
        from transformers import Dinov2Model

        super().__init__(IMAGENET_MEAN, IMAGENET_SPREAD)
        source = fetch(config.encoder, ("config.json", "model.safetensors"), progress)
        network = load_network(Dinov2Model, source, config.encoder, "DINOv2")
        embeddings, patch = network.embeddings, network.config.patch_size
        self.patches = embeddings.patch_embeddings.projection
        self.layers, self.norm = network.encoder.layer, network.layernorm
        # People are narrow, so the crop's rim is not worth its tokens.
        rows, columns = (max(4, round(config.crop_side * s / patch)) for s in (0.91, 0.73))
        starts = ((config.crop_side - count * patch) // 2 for count in (rows, columns))
        self._window = [
            slice(s, s + n * patch) for s, n in zip(starts, (rows, columns), strict=True)
        ]
        with torch.no_grad():
            tokens = torch.zeros(1, 1 + rows * columns, network.config.hidden_size)
            places = embeddings.interpolate_pos_encoding(tokens, rows * patch, columns * patch)
            self.register_buffer("first", places[:, :1] + embeddings.cls_token)
            self.register_buffer("places", places[:, 1:].clone())
        region = torch.full((rows, columns), 4)
        region[:, columns // 4 : -(columns // 4)] = 1 + (3 * torch.arange(rows) // rows)[:, None]
        members = torch.arange(5)[:, None] == nn.functional.pad(region.flatten(), (1, 0))
        self.register_buffer("regions", members / members.sum(1, keepdim=True))

    def forward(self, crop: Tensor) -> Tensor:
        pixels = self.normalised(crop[tuple(self._window)][None])
        tokens = self.patches(pixels).flatten(2).transpose(1, 2)
        tokens = torch.cat([self.first, tokens + self.places], 1)
        for layer in self.layers:
            tokens = layer(tokens)
        return (self.regions @ self.norm(tokens)[0]).flatten()


def is_small_encoder(name: str) -> bool:
    return _is_dino(name) or not ("/" in name or Path(name).is_dir())


def export_encoder(config: RecogniserConfig, folder: Path, progress: Progress = QUIET) -> None:
    torch.manual_seed(0)
    crop = torch.randint(256, (config.crop_side, config.crop_side, 3), dtype=torch.uint8)
    path, dino = folder / ENCODER, _is_dino(config.encoder)
    network = DinoEncoder(config, progress) if dino else TimmEncoder(config)
    export_graph(network, path, {"crop": []}, [[crop]], halve=not dino)
    if dino:
        quantise_linear_layers(path)


def _is_dino(name: str) -> bool:
    return "/dinov2" in Path(name).as_posix()
