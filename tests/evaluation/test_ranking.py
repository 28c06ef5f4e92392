import numpy as np
import polars as pl
import pytest

from foreact.evaluation.ranking import (
    Ranking,
    accuracy,
    class_recalls,
    fuse_views,
    hits,
    marginal,
    mean_recall,
)
from foreact.evaluation.steps import score_segments

KINDS = ("action", "verb", "noun")


@pytest.fixture(scope="module")
def oracle(shared):
    return dict(np.load(shared / "oracles/anticipation/recall.npz"))


@pytest.fixture(scope="module")
def table(oracle):
    rows = oracle["row_segment"]
    return pl.DataFrame(
        {
            "recording": "scene",
            "view": np.arange(len(rows)).astype(str),
            "start": rows,
            "end": rows + 1,
            "tail": oracle["is_tail"][rows].astype(bool),
            "unseen": oracle["is_unseen"][rows].astype(bool),
            **{kind: oracle[f"{kind}_label"][rows].astype(str) for kind in KINDS},
        }
    )


def names(oracle, kind):
    return [str(label) for label in range(oracle[f"{kind}_logits"].shape[1])]


def near(oracle, name):
    return pytest.approx(float(oracle[f"expected_{name}"]), abs=1e-9)


def test_views_and_subsets_score_as_the_authors_code_does(oracle, table):
    rankings = {kind: Ranking(names(oracle, kind), oracle[f"{kind}_logits"]) for kind in KINDS}

    scores = {key: score / 100 for key, score in score_segments(table, rankings).items()}

    for kind in KINDS:
        assert scores[f"{kind}_recall@5"] == near(oracle, f"per_view_{kind}_top5")
        assert scores[f"multi_view_{kind}_recall@5"] == near(oracle, f"multi_view_{kind}_top5")
        for subset in ("tail", "unseen"):
            wanted = near(oracle, f"multi_view_{kind}_top5_{subset}")
            assert scores[f"multi_view_{subset}_{kind}_recall@5"] == wanted


def test_without_their_own_heads_verbs_and_nouns_add_up_the_fused_actions(oracle, table):
    actions = {"action": Ranking(names(oracle, "action"), oracle["action_logits"])}
    parts = {kind: (names(oracle, kind), oracle[f"action_to_{kind}"]) for kind in KINDS[1:]}

    scores = score_segments(table, actions, parts)

    for kind, (classes, of_action) in parts.items():
        wanted = near(oracle, f"multi_view_{kind}_top5_marginal")
        assert scores[f"multi_view_{kind}_recall@5"] / 100 == wanted
        chances = marginal(oracle["fused_action_logits"], of_action, len(classes))
        np.testing.assert_allclose(chances, oracle[f"marginal_{kind}_probs"], atol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_top_one_and_the_head_subset_are_the_authors(oracle, kind):
    logits, labels, rows = oracle[f"{kind}_logits"], oracle[f"{kind}_label"], oracle["row_segment"]
    fused, head = fuse_views(logits, rows), ~oracle["is_tail"].astype(bool)

    assert mean_recall(logits, labels[rows], 1) == near(oracle, f"per_view_{kind}_top1")
    assert mean_recall(fused, labels, 1) == near(oracle, f"multi_view_{kind}_top1")
    assert mean_recall(fused[head], labels[head]) == near(oracle, f"multi_view_{kind}_top5_head")


def test_ignored_rows_class_subsets_and_plain_accuracy_are_the_authors(oracle):
    logits, labels = oracle["action_logits"], oracle["action_label"][oracle["row_segment"]]
    some = [r for c, r in class_recalls(logits, labels, 5).items() if c in oracle["class_subset"]]
    ignoring = mean_recall(logits, np.where(oracle["row_ignored"], -1, labels))

    assert np.mean(some) == near(oracle, "per_view_action_top5_class_subset")
    assert ignoring == near(oracle, "per_view_action_top5_ignoring")
    assert accuracy(logits, labels, 5) == near(oracle, "per_view_action_top5_accuracy")


def test_ties_go_to_the_lower_class_and_no_answer_never_hits():
    scores = np.array([[0.0, 0, 0]] * 4 + [[-np.inf] * 3])

    assert hits(scores, np.array([0, 1, 2, 3, 0]), 2).tolist() == [True, True, False, False, False]


def test_a_verb_without_an_action_has_no_chance():
    assert marginal(np.zeros((1, 2)), np.array([0, 2]), 3).tolist() == [[0.5, 0, 0.5]]
