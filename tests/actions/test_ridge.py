import numpy as np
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


def test_a_class_that_wins_only_for_want_of_rivals_is_not_shown():
    scores = torch.tensor([[0.35, 0.0, 0.0], [0.8, 0.1, 0.0]])
    calibration = Calibration(3)
    calibration.biases.data += 2

    chances, shown = Head(lambda _: scores, calibration)(torch.zeros(2, 1)).unbind(1)

    assert (chances[:, 0] > 0.5).all()
    assert shown[:, 0].tolist() == [0, chances[1, 0]]
