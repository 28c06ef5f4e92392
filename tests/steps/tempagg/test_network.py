import re

import numpy as np
import pytest
import torch

from foreact.steps.config import GoalLoss
from foreact.steps.tempagg import attention
from foreact.steps.tempagg.config import TempAggConfig
from foreact.steps.tempagg.network import TempAgg
from foreact.steps.tempagg.training import Batch, loss_terms
from tests.support.plain_attention import plain_formula

KINDS = ["action", "verb", "noun"]


def our_name(name):
    name = re.sub(r"(action|verb|noun)_head", r"heads.\1", name)
    name = re.sub(r"(scale|goal_head)(\d)", r"\1s.\2", name)
    return re.sub(r"branch(\d)", r"branches.\1", name)


@pytest.fixture(scope="module")
def oracle(shared):
    with np.load(shared / "oracles/anticipation/tiny_model.npz") as file:
        return {name: torch.from_numpy(array) for name, array in file.items()}


@pytest.fixture
def tiny(oracle):
    config = TempAggConfig(latent=8, hidden=7)
    network = TempAgg(10, {"action": 13, "verb": 4, "noun": 6}, [5, 3], config).eval()
    network.load_state_dict({our_name(n[2:]): w for n, w in oracle.items() if n.startswith("w.")})
    return network


def assert_near(ours, theirs):
    torch.testing.assert_close(ours, theirs.to(ours), atol=1e-4, rtol=0)


def test_every_block_and_head_gives_what_the_authors_code_does(oracle, tiny):
    seen = {}
    for name, module in tiny.named_modules():
        module.register_forward_hook(lambda _, __, out, name=name: seen.update({name: out}))

    logits = tiny(oracle["input"])

    for kind, branches in zip(KINDS, logits.branches, strict=True):
        assert_near(branches, oracle[f"out.{kind}_heads"])
    for level, goal in enumerate(logits.goals):
        assert_near(goal, oracle[f"out.goal{level}"])
    inner = [name for name in oracle if name.startswith("mid.")]
    assert len(inner) == 20
    for name in inner:
        block, _, output = our_name(name[4:]).rpartition(".")
        pair = dict(zip(("recent", "context"), seen[block], strict=True))
        assert_near(pair.get(output, seen.get(f"{block}.{output}")), oracle[name])


def test_the_loss_terms_are_the_authors(oracle, tiny):
    labels = torch.stack([oracle[f"label.{kind}"] for kind in KINDS], 1).long()
    goals = torch.stack([oracle["label.goal0"], oracle["label.goal1"]], 1).long()
    counts = [oracle[f"counts.goal{level}"].float() for level in (0, 1)]
    priors = [count / count.sum(1, keepdim=True).clamp(min=1) for count in counts]
    batch = Batch(oracle["input"], labels, goals, [])

    terms = loss_terms(tiny(batch.snippets), batch, KINDS, priors, GoalLoss(), first_epoch=False)

    for kind in KINDS:
        assert_near(terms[kind].sum(), oracle[f"loss.{kind}"])
    for level, suffix in enumerate(["", "2"]):
        assert_near(terms[f"goal{suffix}"].sum(), oracle[f"loss.goal{level}"])
        assert_near(terms[f"consistency{suffix}"].sum() / 2.5, oracle[f"loss.consistency{level}"])
    assert_near(sum(term.sum() for term in terms.values()), oracle["loss.total"])


@pytest.mark.parametrize(
    ("width", "classes", "goals", "wanted"),
    [
        (2048, [1064, 17, 90], [161, 30], [207_387_276, 329_889, 61_470]),
        (512, [778], [180], [61_072_488, 368_820]),
    ],
    ids=["assembly101", "coin"],
)
def test_the_papers_settings_have_the_papers_parameters(width, classes, goals, wanted):
    with torch.device("meta"):
        network = TempAgg(width, dict(zip(KINDS, classes, strict=False)), goals, TempAggConfig())

    parts = [network.branches, *network.goal_heads]
    assert [sum(weight.numel() for weight in part.parameters()) for part in parts] == wanted


@pytest.mark.parametrize("values_at_once", [1, 2 * 9, 25 * 9, 2**20])
def test_the_fast_block_has_the_plain_formulas_values_and_gradients(monkeypatch, values_at_once):
    monkeypatch.setattr(attention, "VALUES_AT_ONCE", values_at_once)
    torch.manual_seed(0)
    block = attention.NonLocal(2, 5, 9, 12, dropout=0).double()
    for weight in block.parameters():
        torch.nn.init.normal_(weight, std=0.5)
    x, y = (torch.randn(5, count, 9).double().add(1).requires_grad_() for count in (2, 5))
    pull = torch.randn(5, 2, 9).double()

    fast, plain = (
        (out, torch.autograd.grad(out, [x, y, *block.parameters()], pull))
        for out in (block(x, y), plain_formula(block, x, y))
    )

    torch.testing.assert_close(fast, plain, atol=1e-10, rtol=0)


def test_training_keeps_no_large_array_for_a_sample():
    block = attention.NonLocal(2, 5, 256, 64, dropout=0)
    kept = []

    def note(tensor):
        kept.append(tensor.numel())
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        block(torch.randn(32, 2, 256), torch.randn(32, 5, 256))

    assert max(kept) < 32 * 64 * 64


def test_the_named_settings_differ_as_the_papers_do():
    assembly, coin = (TempAggConfig(paper=paper) for paper in ("assembly101", "coin"))

    assert (assembly.goal_loss.weight, assembly.has_part_heads) == (None, True)
    assert (coin.goal_loss.weight, coin.has_part_heads) == (0.5, False)
    assert (assembly.least_seen_s, TempAggConfig().least_seen_s) == (2, 0)
