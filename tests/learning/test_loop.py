from contextlib import contextmanager

import numpy as np
import pytest
import torch

from foreact.core.errors import SettingError, TrainingError
from foreact.core.progress import Progress
from foreact.learning.hardware import send_to_device
from foreact.learning.loop import fit
from foreact.learning.task import Run, epoch_batch
from tests.support.sums import Batch, Sums, weights


class StopAt(Progress):
    def __init__(self, step):
        self.step = step

    @contextmanager
    def task(self, title, total):
        def update(done, status):
            if done == self.step:
                raise KeyboardInterrupt

        yield update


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


def test_training_leaves_the_callers_arithmetic_as_it_was(tmp_path):
    fit(Sums(), Run(tmp_path))

    assert np.float32(1e-30) * np.float32(1e-10) > 0


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_an_absent_gpu_is_an_error(tmp_path):
    with pytest.raises(SettingError, match="finds no CUDA device"):
        fit(Sums(), Run(tmp_path, device="cuda"))


def test_every_tensor_of_a_nested_batch_is_sent():
    one = torch.ones(1)

    sent = send_to_device(Batch(["a"], [one, one], Batch([], one, None)), torch.device("meta"))

    assert sent.names == ["a"]
    assert all(tensor.is_meta for tensor in (*sent.inputs, sent.targets.inputs))
