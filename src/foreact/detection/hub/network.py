"""Exports a `transformers` object detector."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AutoImageProcessor, AutoModelForObjectDetection

from foreact.core.errors import ModelError, TrainingError
from foreact.core.model_folder import BUILTIN, PartRecord
from foreact.detection.hub.config import GRAPH, KIND, HubConfig, HubFacts
from foreact.learning.export import export_graph
from foreact.learning.hub import load_network
from foreact.learning.pixels import ImageModule
from foreact.video.files import open_video
from foreact.video.pictures import resize

# A softmax with a "nothing" class is much surer of itself than one sigmoid for each class.
SURE_OF_SOFTMAX, SURE_OF_SIGMOID = 0.85, 0.45
TRACED_SIZES = ((320, 256), (224, 352))
FIXED_SIZE = (640, 480)  # for a network that cannot be traced for all sizes at once


class QueryDetector(ImageModule):
    """One (H, W, 3) uint8 picture to (Q, C) scores and (Q, 4) centres and sizes, as shares."""

    def __init__(self, network: Any, processor: Any) -> None:
        levels = np.array([[0.0] * 3, [1.0] * 3])
        if processor.do_normalize:
            levels[0], levels[1] = processor.image_mean, processor.image_std
        white = 255 * (processor.rescale_factor if processor.do_rescale else 1)
        super().__init__(*(levels / white).tolist())
        self.network, self.classes = network, len(network.config.id2label)

    def raw(self, image: Tensor) -> Any:
        return self.network(pixel_values=self.normalised(image[None]))

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        found = self.raw(image)
        logits = found.logits[0]
        scores = logits.softmax(1) if logits.shape[1] > self.classes else logits.sigmoid()
        return scores, found.pred_boxes[0]


def convert(hub_id: str, source: Path, folder: Path) -> PartRecord:
    network = load_network(AutoModelForObjectDetection, source, hub_id, "an object detector")
    processor = AutoImageProcessor.from_pretrained(source, trust_remote_code=False)
    queries = QueryDetector(network, processor)
    picture = next(iter(open_video(BUILTIN / "sample.mp4"))).image

    def export(*sizes: tuple[int, int]) -> None:
        examples = [[torch.tensor(resize(picture, *size))] for size in sizes]
        inputs = {"image": [0, 1] if len(sizes) > 1 else []}
        path = folder / f"{GRAPH}.onnx"
        export_graph(queries, path, inputs, examples, halve=True, unordered=True)

    size = (processor.size.width, processor.size.height) if processor.size.height else None
    if size is None:
        size = FIXED_SIZE
        with suppress(Exception):  # tracer and runtime share no error class
            export(*TRACED_SIZES)
            size = None
    try:
        if size:
            export(size)
    except (TrainingError, RuntimeError, ValueError) as error:
        raise ModelError(
            f"{hub_id}: cannot be exported to ONNX ({str(error).splitlines()[0][:100]}). "
            "Name another detector, or run this one yourself and pass its boxes as --detections."
        ) from None
    with torch.no_grad():
        columns = queries.raw(torch.tensor(resize(picture, *size or TRACED_SIZES[0]))).logits
    facts = HubFacts(
        hub_id=hub_id,
        labels=[label for _, label in sorted(network.config.id2label.items())],
        sure=SURE_OF_SOFTMAX if columns.shape[2] > queries.classes else SURE_OF_SIGMOID,
        size=size,
    )
    return PartRecord(kind=KIND, settings=HubConfig().model_dump(), facts=facts.model_dump())
