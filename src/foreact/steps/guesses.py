"""From chances to the names that a result shows."""

from collections.abc import Sequence

import numpy as np

from foreact.core.arrays import Floats
from foreact.core.results import Guess

SHOWN = 5


def top_guesses(names: Sequence[str], chances: Floats) -> tuple[Guess, ...]:
    """The five likeliest, best first. Ties go to the lower class, as in the metrics."""
    best = np.argsort(-chances, kind="stable")[:SHOWN]
    return tuple(Guess(names[index], round(float(chances[index]), 4)) for index in best)
