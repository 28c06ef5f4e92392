"""Trains TPnet in its two stages, and writes and reads its graphs."""

from collections.abc import Sequence
from pathlib import Path

import torch

from foreact.core.model_folder import Part, PartRecord
from foreact.detection.tpnet.config import TpnetConfig
from foreact.detection.tpnet.network import TpnetNetwork
from foreact.detection.tpnet.samples import Clip
from foreact.detection.tpnet.task import TpnetTask
from foreact.detection.tpnet.transfer import start_from
from foreact.learning.export import export_graph, load_weights
from foreact.learning.loop import fit
from foreact.learning.task import Run

KIND = "tpnet"


def train_tpnet(
    train: Sequence[Clip],
    val: Sequence[Clip],
    classes: list[str],
    config: TpnetConfig,
    run: Run,
    folder: Path,
    start: Part | None = None,
) -> PartRecord:
    """Write the graphs into `folder`. A `start` takes the place of the single-frame stage."""
    torch.manual_seed(run.seed)
    staged = start is None and config.timing.gap > 0 and config.first_stage > 0
    fresh = config.changed({"pretrained": False}) if start or staged else config
    task = TpnetTask(TpnetNetwork(fresh, len(classes)), classes, train, val, run.seed)
    if start:
        start_from(task.network, load_network(start), start.record.classes == classes)
    elif staged:
        single = TpnetNetwork(config.single_frame(), len(classes))
        fit(TpnetTask(single, classes, train, val, run.seed), run)
        start_from(task.network, single, same_classes=True)
    history = fit(task, run)
    export_network(task.network, folder)
    return history.record(KIND, config, "negated loss").model_copy(update={"classes": classes})


def export_network(network: TpnetNetwork, folder: Path) -> None:
    images, config = network.example(), network.config
    inputs: dict[str, list[int]] = {name: [] for name in config.modalities}
    export_graph(network.encoder, folder / "encoder.onnx", inputs, [images])
    with torch.no_grad():
        maps = [each.clone() for each in network.encoder(*images) * config.timing.frames]
    inputs = {f"map{index}": [] for index in range(len(maps))}
    export_graph(network.heads, folder / "heads.onnx", inputs, [maps])


def load_network(part: Part) -> TpnetNetwork:
    config = part.config(TpnetConfig).changed({"pretrained": False})
    network = TpnetNetwork(config, len(part.record.classes))
    load_weights(network.encoder, part.model.read("encoder.onnx"))
    load_weights(network.heads, part.model.read("heads.onnx"))
    return network
