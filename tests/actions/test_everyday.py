import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from foreact.actions.everyday.config import STEPS, EverydayConfig
from foreact.actions.everyday.network import EverydayNetwork, split_answers
from foreact.actions.everyday.samples import UNKNOWN, batch_of
from foreact.actions.everyday.training import train_everyday
from foreact.core.graph import Graph
from foreact.core.model_folder import shipped_model
from foreact.data.figures.behaviour import simulate
from foreact.data.figures.body import CLEARANCE, Action
from foreact.data.figures.camera import film
from foreact.learning.task import Run


@pytest.fixture(scope="module")
def batch():
    rng = np.random.default_rng(1)
    return batch_of([simulate(14, rng) for _ in range(150)], rng, splice=False)


def last_window(batch):
    return [part[:, -STEPS:] for part in batch[1:4]] + [batch.picture]


@settings(max_examples=25)
@given(st.integers(0, 2**32))
def test_figures_keep_their_bones_stay_above_the_floor_and_can_be_filmed(seed):
    rng = np.random.default_rng(seed)
    motion = simulate(10, rng)
    seen = film(motion, rng)

    thigh = motion.joints[:, [11, 13]]
    lengths = np.linalg.norm(thigh[:, 0] - thigh[:, 1], axis=1)
    aloft = thigh[..., 2].min(1) > CLEARANCE * 1.11  # the floor flattens what would pierce it
    assert lengths[aloft] == pytest.approx(lengths.max(), abs=0.001)
    assert motion.joints[..., 2].min() > -0.01
    assert np.isfinite(seen.poses).all()
    assert (seen.boxes[:, 2:] > seen.boxes[:, :2]).all()


def test_the_simulator_shows_every_action(batch):
    assert set(batch.now.unique().tolist()) == {UNKNOWN, *Action}


def test_a_stream_answers_as_training_does_and_neither_sees_ahead(batch):
    torch.manual_seed(0)
    network = EverydayNetwork(16, len(Action))
    with torch.no_grad():
        every = network.every_moment(*batch[1:5])
        earlier = network.every_moment(*(part[:, :50] for part in batch[1:4]), batch.picture)
        now = network(*last_window(batch))[0]

    assert torch.allclose(every[:, :50], earlier, atol=1e-4)
    assert torch.allclose(split_answers(every[:, -1])[0].softmax(-1), now, atol=1e-4)


def test_the_shipped_network_names_new_figures_wherever_they_are_in_the_picture(batch):
    graph, known = shipped_model("default").graph("everyday", None), batch.now[:, -1] != UNKNOWN
    boxes, poses, ages_s, picture = (part.numpy() for part in last_window(batch))

    now = graph(boxes, poses, ages_s, picture)[0]

    assert (now.argmax(1) == batch.now[:, -1].numpy())[known].mean() > 0.7
    assert graph(boxes + 300, poses, ages_s, picture + 300)[0] == pytest.approx(now, abs=0.02)


def test_training_exports_a_graph_that_has_learnt(batch, tmp_path, monkeypatch):
    monkeypatch.setattr("foreact.actions.everyday.training.VAL_MOTIONS", 10)
    changes = {"width": 16, "motions": 40, "steps": 40, "batch": 8, "warmup_steps": 2}
    config = EverydayConfig().changed(changes | {"validations": 2})

    record = train_everyday([], [], config, Run(tmp_path), tmp_path)

    assert record.curve[-1]["now"] < record.curve[0]["now"]
    now = Graph(tmp_path / "everyday.onnx", None)(*(p.numpy() for p in last_window(batch)))[0]
    assert now.shape == (150, len(record.classes) + 1)
