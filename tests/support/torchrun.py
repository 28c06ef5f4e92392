"""Two real processes under torchrun. As a program, it trains two networks and reports on them."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import torch
from torch import nn

from foreact.learning import distributed
from foreact.learning.loop import fit
from foreact.learning.task import Run
from tests.support.sums import Sums


def torchrun(*arguments):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    launch = ["-m", "torch.distributed.run", "--nproc-per-node", 2, "--master-port", port]
    return subprocess.run(
        [sys.executable, *map(str, [*launch, "--master-addr", "127.0.0.1", "-m", *arguments])],
        capture_output=True,
        text=True,
        env=os.environ | ({"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {}),
        cwd=Path(__file__).parents[2],
        timeout=600,
    )


class Watched(Sums):
    """Validates on 5 samples, which two processes cannot share evenly."""

    def __init__(self, name, report):
        super().__init__()
        self.name, self.report = name, report
        self.network.insert(1, nn.BatchNorm2d(4))
        self.network[-1].bias.data += distributed.rank()  # they do not even start equal
        self.network.register_parameter("unused", nn.Parameter(torch.ones(1)))

    def batch(self, index, rng):
        self.report["batches"].append(index)
        return super().batch(index, rng)

    @torch.no_grad()
    def validate(self, network):
        self.report["trained"].append([p.flatten().tolist() for p in self.network.parameters()])
        self.report["validated"].append(state_of(network))
        return -float((network(self.inputs[:5])[:, 0] - self.targets[:5]).square().mean())


def state_of(network):
    return {name: tensor.tolist() for name, tensor in network.state_dict().items()}


def main(folder):
    report = {"batches": [], "trained": [], "validated": [], "prepared": []}

    def two_stages():
        for name in ("first", "second"):
            report["prepared"].append((folder / f"{name}.prepared").exists())
            (folder / f"{name}.prepared").touch()
            task = Watched(name, report)
            history = fit(task, Run(folder, device="cpu"))
        report["score"], report["rescored"] = history.best_score, task.validate(task.network)

    distributed.launch(two_stages, two_stages, torch.device("cpu"))
    (folder / f"{os.environ['RANK']}.json").write_text(json.dumps(report))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
