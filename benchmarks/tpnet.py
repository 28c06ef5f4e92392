"""The published two-stream VGG16 TPnet in a stream, against both frames encoded in eager PyTorch.

The weights are random. Our time includes the flow, decoding the boxes and tracking; PyTorch's is
the network alone.
"""

import tempfile
from itertools import islice
from pathlib import Path

import torch

import foreact
from benchmarks.timing import times_s
from foreact.core.cores import thread_count
from foreact.core.model_folder import BUILTIN, Manifest, PartRecord
from foreact.detection.tpnet.config import TpnetConfig
from foreact.detection.tpnet.network import TpnetNetwork
from foreact.detection.tpnet.training import KIND, export_network
from foreact.video.files import open_video
from foreact.video.pictures import resize

CLASSES = [f"class{index}" for index in range(21)]
REPEATS = 4


def main() -> None:
    torch.set_num_threads(thread_count())
    config = TpnetConfig(pretrained=False)
    network = TpnetNetwork(config, len(CLASSES)).eval()
    part = PartRecord(kind=KIND, settings=config.model_dump(), classes=CLASSES)
    frames = iter(list(islice(open_video(BUILTIN / "sample.mp4"), REPEATS)))
    with tempfile.TemporaryDirectory() as name:
        export_network(network, Path(name))
        Manifest(preset="tpnet", seed=0, data=[], parts={"detector": part}).save(Path(name))
        stream = foreact.Stream(name, device="cpu")

    def step() -> None:
        frame = next(frames)
        stream.step(resize(frame.image, 320, 240), frame.time_s)

    pair = [torch.stack([images, images]) for images in network.example()]
    with torch.inference_mode():
        eager_s = min(times_s(lambda: network.heads(*network.maps(pair)), REPEATS))
    ours_s = min(times_s(step, REPEATS))
    print(f"{sum(p.numel() for p in network.parameters()) / 1e6:.1f}M parameters")
    print(f"eager PyTorch, both frames, {thread_count()} threads: {1000 * eager_s:.0f} ms a frame")
    print(f"Stream.step: {1000 * ours_s:.0f} ms a frame, {eager_s / ours_s:.2f} times as fast")


if __name__ == "__main__":
    main()
