import numpy as np
import pytest
import torch

from foreact.core.errors import SettingError
from foreact.steps.config import GoalLoss
from foreact.steps.loss import consistency_ce, consistency_kl, goal_terms
from foreact.steps.timeline import goal_given_action


@pytest.fixture(scope="module")
def oracle(shared):
    return dict(np.load(shared / "oracles/anticipation/consistency.npz"))


def test_the_prior_is_the_authors(oracle):
    prior = goal_given_action(oracle["train_action"], oracle["train_goal"], (12, 5))

    np.testing.assert_allclose(prior, oracle["goal_given_action"], atol=1e-6)


@pytest.mark.parametrize(
    ("form", "loss", "target"),
    [("ce", consistency_ce, "goal_label"), ("kl", consistency_kl, "goal_logits")],
)
def test_consistency_and_its_gradient_are_the_authors(oracle, form, loss, target):
    heads = torch.tensor(oracle["head_logits"], requires_grad=True)
    prior = torch.tensor(oracle["goal_given_action"]).float()

    total = loss(heads.sum(0), prior, torch.tensor(oracle[target])).sum()
    total.backward()

    assert total.item() == pytest.approx(oracle[f"{form}_loss"], abs=1e-5)
    np.testing.assert_allclose(heads.grad, oracle[f"{form}_grad"], atol=1e-5)


def terms_of(goal, config, first_epoch=False):
    actions, goals = torch.tensor([[1.0, 0, 0]]), torch.tensor([[0.0, 1]], requires_grad=True)
    prior = torch.tensor([[1.0, 0], [0, 1], [0, 0]])
    labels = torch.tensor([[goal]])
    return goal_terms(actions, [goals], labels, [prior], config, first_epoch=first_epoch)


def test_a_batch_without_goal_labels_costs_nothing():
    assert {name: term.item() for name, term in terms_of(-1, GoalLoss()).items()} == {
        "goal": 0,
        "consistency": 0,
    }


def test_consistency_is_off_in_the_first_epoch():
    assert terms_of(1, GoalLoss(), first_epoch=True)["consistency"].item() == 0
    assert terms_of(1, GoalLoss())["consistency"].item() == pytest.approx(5 * np.log(np.e + 2))


def test_the_kl_form_does_not_train_the_goal_head():
    assert not terms_of(1, GoalLoss(consistency="kl"))["consistency"].requires_grad


def test_the_kl_form_needs_a_goal_head():
    with pytest.raises(SettingError, match="head=true"):
        GoalLoss().changed({"consistency": "kl", "head": "false"})
