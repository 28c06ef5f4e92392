import numpy as np
import torch
from transformers import Dinov2Config, Dinov2Model

from foreact.actions.config import ENCODER, RecogniserConfig
from foreact.actions.encoders import IMAGENET_MEAN, IMAGENET_SPREAD, export_encoder
from foreact.core.graph import Graph


def test_the_dino_graph_gives_the_tokens_of_the_hub_network_in_8_bits(tmp_path):
    torch.manual_seed(0)
    shape = Dinov2Config(hidden_size=32, num_hidden_layers=2, num_attention_heads=2, image_size=56)
    network = Dinov2Model(shape).eval()
    network.save_pretrained(tmp_path / "dinov2-tiny")
    crop = np.random.default_rng(0).integers(256, size=(154, 154, 3), dtype=np.uint8)

    export_encoder(RecogniserConfig(encoder=str(tmp_path / "dinov2-tiny")), tmp_path)
    parts = Graph((tmp_path / ENCODER).read_bytes())(crop)[0].reshape(5, 32)

    pixels = (crop[7:147, 21:133] / 255 - IMAGENET_MEAN) / IMAGENET_SPREAD
    with torch.no_grad():
        tokens = network(torch.tensor(pixels).float().permute(2, 0, 1)[None])[0][0].numpy()
    top_of_person = tokens[1:].reshape(10, 8, 32)[:4, 2:6].mean((0, 1))
    np.testing.assert_allclose(parts[:2], [tokens[0], top_of_person], atol=0.03)
