"""The paper's 207M-parameter TempAgg beside its plain formula in eager PyTorch.

With `train`, instead: the peak memory of two training steps at batch 64.
"""

import resource
import sys
import tempfile
from pathlib import Path

import torch

from benchmarks.timing import times_s
from foreact.core.graph import Graph
from foreact.learning.export import export_graph
from foreact.learning.hardware import tuned_cpu
from foreact.steps.config import GoalLoss
from foreact.steps.tempagg.config import TempAggConfig
from foreact.steps.tempagg.network import Summed, TempAgg
from foreact.steps.tempagg.training import Batch, loss_terms
from tests.support.plain_attention import use_plain_formula

CLASSES, GOALS = {"action": 1064, "verb": 17, "noun": 90}, [161, 30]


@torch.no_grad()
def speed(network: TempAgg, snippets: torch.Tensor) -> None:
    one = snippets[:1]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "anticipator.onnx"
        export_graph(Summed(network.eval()), path, {"snippets": []}, [[one]])
        graph = Graph(path.read_bytes(), "cpu")
    streamed = min(times_s(lambda graph=graph: graph(one.numpy()), 8))
    del graph
    eager = min(times_s(lambda: network(one), 4))
    batched = min(times_s(lambda: network(snippets), 2))
    use_plain_formula(network)
    plain_one = min(times_s(lambda: network(one), 3))
    plain_batch = min(times_s(lambda: network(snippets), 1))
    print(f"batch 1, plain formula: {1e3 * plain_one:.0f} ms")
    print(
        f"batch 1, in a stream (ONNX Runtime): {1e3 * streamed:.0f} ms, {plain_one / streamed:.1f}x"
    )
    print(f"batch 1, PyTorch: {1e3 * eager:.0f} ms, {plain_one / eager:.1f}x")
    print(f"batch 64, plain formula: {plain_batch:.1f} s")
    print(f"batch 64, PyTorch: {batched:.2f} s, {plain_batch / batched:.1f}x")


def training(network: TempAgg, snippets: torch.Tensor) -> None:
    optimizer = torch.optim.AdamW(network.parameters(), 1e-4, weight_decay=0, fused=True)
    labels = torch.zeros(len(snippets), 3, dtype=torch.long)
    batch = Batch(snippets, labels, labels[:, :2], [])
    priors = [torch.full((CLASSES["action"], count), 1 / count) for count in GOALS]
    # The training loop also holds a copy of the weights that validated best.
    best = [weight.detach().clone() for weight in network.parameters()]

    def step() -> None:
        terms = loss_terms(network(snippets), batch, CLASSES, priors, GoalLoss(), first_epoch=False)
        sum(term.sum() for term in terms.values()).backward()
        optimizer.step()
        optimizer.zero_grad()

    step_s = min(times_s(step, 2))
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    weights_gb = sum(weight.nbytes for weight in best) / 1e9
    print(f"training step at batch 64: {step_s:.1f} s, peak {peak_gb:.1f} GB", end="")
    print(
        f" (floor: {5 * weights_gb:.1f} GB of weights, gradients, Adam's moments and best weights)"
    )


@tuned_cpu()  # for the plain formula too
def main() -> None:
    network, snippets = TempAgg(2048, CLASSES, GOALS, TempAggConfig()), torch.rand(64, 18, 2048)
    (training if "train" in sys.argv[1:] else speed)(network, snippets)


if __name__ == "__main__":
    main()
