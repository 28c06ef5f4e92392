import numpy as np
import pytest
import torch

from foreact.actions.config import RecogniserConfig
from foreact.actions.network import Calibration, Head
from foreact.actions.ridge import fit_scorer

FILMS, EACH, WIDTHS = 120, 6, np.array([4] * 5 + [0] * 3)


def films_of_three_classes(cue):
    """Each film has its own looks, and its samples are watched for longer and longer."""
    rng = np.random.default_rng(0)
    films = np.arange(FILMS).repeat(EACH)
    classes = rng.integers(3, size=FILMS)[films]
    summaries = rng.normal(size=(FILMS, WIDTHS.sum()))[films] + rng.normal(0, 0.05, (len(films), 1))
    summaries[:, 0] = np.log(np.tile(np.linspace(0.15, 1.5, EACH), FILMS))
    summaries[:, -3:] += cue * np.eye(3)[classes]
    torch.manual_seed(0)
    actions, folds = torch.eye(3)[classes], torch.from_numpy(films % 5)
    scorer, held_out = fit_scorer(
        summaries.astype(np.float16), WIDTHS, actions, folds, RecogniserConfig()
    )
    seen = scorer(torch.from_numpy(summaries).float())
    return [(scores.argmax(1).numpy() == classes).mean() for scores in (seen, held_out)]


def test_held_out_scores_are_at_chance_when_only_the_film_tells_the_class():
    seen, held_out = films_of_three_classes(cue=0)

    assert seen > 0.9
    assert held_out < 0.5


def test_held_out_scores_find_a_real_cue():
    assert films_of_three_classes(cue=5)[1] > 0.9


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([0.8, 0.1, 0.0], [0]),
        ([0.4, 0.0, 0.0], []),  # it only wins
        ([0.6, 0.4, 0.0], []),  # it lies between two classes
        ([0.0, 0.9, 0.8], [1, 2]),  # these two were labelled together
    ],
)
def test_a_class_is_shown_only_with_a_high_score_and_a_clear_lead(scores, expected):
    labels = torch.tensor([[1.0, 0, 0], [0, 1, 0], [0, 1, 1]])
    calibration = Calibration(3)
    calibration.biases.data += 2
    head = Head(lambda _: torch.tensor([scores]), calibration, labels, RecogniserConfig().min_lead)

    chances, shown = head(torch.zeros(1, 1))[0]

    assert chances.max() > 0.5
    assert shown.nonzero()[:, 0].tolist() == expected
