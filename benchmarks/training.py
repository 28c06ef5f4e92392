"""Training the compact detector: the share of a step spent loading, alone and under torchrun."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import foreact
from benchmarks.timing import real_data
from foreact.core.progress import QUIET
from foreact.data.footage import load_footage
from foreact.detection.compact.config import DetectorConfig
from foreact.detection.compact.network import DetectorNetwork
from foreact.detection.compact.samples import Batch, Pool
from foreact.detection.compact.task import DetectorTask
from foreact.learning import distributed, hardware
from foreact.learning.loop import fit
from foreact.learning.task import Run

WARM_UP, STEPS = 10, 30
CONFIG = DetectorConfig().changed({"steps": WARM_UP + STEPS + 1, "validations": 1})
ONE_IN = 25  # of the training videos; a batch costs the same however many there are


class Timed(DetectorTask):
    """Notes when each batch is begun and when it is ready."""

    def __init__(self) -> None:
        network = DetectorNetwork(CONFIG)
        network.freeze(network.finder.trunk, 3, CONFIG.canvas, CONFIG.frozen_stride)
        super().__init__(network, CONFIG, [pool("jhmdb"), pool("people")], [])
        self.times_s: list[tuple[float, float]] = []

    def batch(self, index: int, rng: np.random.Generator) -> Batch:
        started_at, batch = time.perf_counter(), super().batch(index, rng)
        self.times_s.append((started_at, time.perf_counter()))
        return batch


def pool(name: str) -> Pool:
    dataset = foreact.Dataset(real_data(name))
    footage = load_footage(dataset, dataset.split().train[::ONE_IN], CONFIG.max_side, QUIET)
    return Pool(footage, bool(dataset.actions), not dataset.actions)


def measure() -> None:
    task = Timed()
    with tempfile.TemporaryDirectory() as folder:
        fit(task, Run(Path(folder)))
    starts, ends = np.array(task.times_s[WARM_UP:]).T
    step_s, loading_s = np.diff(starts).mean(), (ends - starts).mean()
    print(
        f"{distributed.world_size()} × {CONFIG.schedule.batch} pictures a step: "
        f"{1000 * step_s:.0f} ms, "
        f"{distributed.world_size() * CONFIG.schedule.batch / step_s:.0f} pictures/s; "
        f"loading {1000 * loading_s:.0f} ms, the network {1 - loading_s / step_s:.0%}",
        flush=True,
    )


if __name__ == "__main__":
    distributed.launch(measure, measure, hardware.device_for(None))
    if "once" not in sys.argv:
        launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
        subprocess.run([*launch, "-m", "benchmarks.training", "once"], check=True)
