from contextlib import contextmanager
from typing import NamedTuple

import pytest
import torch
from torch import nn

from foreact.core.errors import TrainingError
from foreact.core.progress import Progress
from foreact.core.settings import Schedule
from foreact.learning.loop import fit
from foreact.learning.task import Run, Task, epoch_batch

SCHEDULE = Schedule(
    steps=40, batch=4, learning_rate=0.05, warmup_steps=4, averaging=0.9, validations=4
)


class Batch(NamedTuple):
    names: list[str]
    inputs: torch.Tensor
    targets: torch.Tensor


class Sums(Task):
    name, schedule = "adder", SCHEDULE

    def __init__(self, scores=None):
        torch.manual_seed(0)
        layers = nn.Conv2d(2, 4, 2), nn.Flatten(), nn.Dropout(0.1), nn.Linear(4, 1)
        self.network = nn.Sequential(*layers).to(memory_format=torch.channels_last)
        self.inputs = torch.randn(32, 2, 2, 2)
        self.targets = self.inputs.sum((1, 2, 3))
        self.scores, self.validated = scores, []

    def batch(self, index, rng):
        rows = epoch_batch(32, 4, index, seed=0)
        return Batch([f"row {row}" for row in rows], self.inputs[rows], self.targets[rows])

    def loss(self, batch, step):
        return {"error": (self.network(batch.inputs)[:, 0] - batch.targets).square() / 4}

    def validate(self, network):
        self.validated.append(weights(network))
        return self.scores.pop(0) if self.scores else None


class StopAt(Progress):
    def __init__(self, step):
        self.step = step

    @contextmanager
    def task(self, title, total):
        def update(done, status):
            if done == self.step:
                raise KeyboardInterrupt

        yield update


def weights(network):
    return torch.cat([weight.detach().flatten() for weight in network.parameters()])


def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(tmp_path_factory):
    unbroken, resumed, folder = Sums(), Sums(), tmp_path_factory.mktemp("broken")
    history = fit(unbroken, Run(tmp_path_factory.mktemp("unbroken")))

    with pytest.raises(KeyboardInterrupt):
        fit(Sums(), Run(folder, progress=StopAt(25)))
    fit(resumed, Run(folder))

    assert len(resumed.validated) == 2  # it did not start over
    assert torch.equal(weights(resumed.network), weights(unbroken.network))
    assert history.curve[-1]["error"] < history.curve[0]["error"] / 2


def test_the_seed_decides_the_weights(tmp_path_factory):
    tasks = [Sums(), Sums(), Sums()]
    for task, seed in zip(tasks, (1, 1, 2), strict=True):
        fit(task, Run(tmp_path_factory.mktemp("run"), seed))

    first, same, other = (weights(task.network) for task in tasks)
    assert torch.equal(first, same)
    assert not torch.equal(first, other)


def test_the_weights_that_validated_best_are_kept(tmp_path):
    task = Sums(scores=[1.0, 9.0, 3.0, 2.0])

    history = fit(task, Run(tmp_path))

    assert history.best_score == 9
    assert torch.equal(weights(task.network), task.validated[1])


def test_a_loss_that_is_not_finite_names_its_sample(tmp_path):
    task = Sums()
    task.targets[17] = float("nan")

    with pytest.raises(TrainingError, match=r"error loss is not finite at step \d, on row 17\."):
        fit(task, Run(tmp_path))


def test_an_epoch_shows_each_sample_once():
    seen = [row for index in range(5, 10) for row in epoch_batch(20, 4, index, seed=3)]

    assert sorted(seen) == list(range(20))
