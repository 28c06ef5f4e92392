"""Exports X-CLIP as two graphs, of one crop and of one phrase. Both give unit vectors."""

import json
import shutil
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import XCLIPModel

from foreact.actions.config import ENCODER
from foreact.actions.large.config import PHRASES, TOKENIZER, EncoderFacts
from foreact.core.model_folder import PartRecord
from foreact.learning.export import export_graph
from foreact.learning.hub import load_network
from foreact.learning.pixels import ImageModule
from foreact.learning.quantise import quantise_linear_layers


class CropEncoder(ImageModule):
    """One (S, S, 3) uint8 crop, as a clip of one frame.

    X-CLIP's frames exchange messages in every layer, but that gains nothing on a person's crops,
    and a frame that is encoded alone never has to be encoded again.
    """

    def __init__(self, network: Any, preprocessing: dict[str, Any]) -> None:
        super().__init__(preprocessing["image_mean"], preprocessing["image_std"])
        self.vision, self.projection = network.vision_model, network.visual_projection

    def forward(self, crop: Tensor) -> Tensor:
        tokens = self.vision.pre_layernorm(self.vision.embeddings(self.normalised(crop[None])))
        layers = self.vision.encoder.layers
        for layer in layers:
            message, attention = layer.message_fc(tokens[:, :1]), layer.message_attn
            message = message + attention.out_proj(attention.v_proj(layer.message_ln(message)))
            tokens = torch.cat([tokens, message], 1)
            tokens = tokens + layer.self_attn(layer.layer_norm1(tokens))[0]
            tokens = tokens[:, :1] if layer is layers[-1] else tokens[:, :-1]
            tokens = tokens + layer.mlp(layer.layer_norm2(tokens))
        return F.normalize(self.projection(self.vision.post_layernorm(tokens))[0, 0], dim=0)


class PhraseEncoder(nn.Module):
    """The (L,) token numbers of one phrase."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.text, self.projection = network.text_model, network.text_projection

    def forward(self, numbers: Tensor) -> Tensor:
        places = torch.arange(numbers.shape[0])
        tokens = self.text.embeddings(numbers[None], places[None])
        hidden = (places[:, None] < places)[None, None] * -1e9
        for layer in self.text.encoder.layers:
            tokens = layer(tokens, hidden)
        return F.normalize(self.projection(self.text.final_layer_norm(tokens[0, -1])), dim=0)


def convert(hub_id: str, source: Path, folder: Path) -> PartRecord:
    network = load_network(XCLIPModel, source, hub_id, "an X-CLIP model")
    facts = EncoderFacts(
        crop_side=network.config.vision_config.image_size,
        max_tokens=network.config.text_config.max_position_embeddings,
    )
    generator = torch.Generator().manual_seed(0)
    phrases = [[torch.randint(100, (length,), generator=generator)] for length in (5, 9)]
    export_graph(PhraseEncoder(network), folder / PHRASES, {"numbers": [0]}, phrases, halve=True)
    shutil.copyfile(source / TOKENIZER, folder / TOKENIZER)

    shape = (facts.crop_side, facts.crop_side, 3)
    crop = torch.randint(256, shape, generator=generator, dtype=torch.uint8)
    preprocessing = json.loads((source / "preprocessor_config.json").read_bytes())
    export_graph(CropEncoder(network, preprocessing), folder / ENCODER, {"crop": []}, [[crop]])
    del network
    quantise_linear_layers(folder / ENCODER)
    return PartRecord(kind="large-encoder", settings={}, facts=facts.model_dump())
