"""The best one-to-one pairing, by `lap`: SciPy's import takes longer than a run's start."""

from collections.abc import Mapping

import lap
import numpy as np


def best_pairs(worth: Mapping[int, Mapping[int, float]]) -> dict[int, int]:
    """The column of each paired row, with the greatest sum of the positive `worth[row][column]`.

    Rows and columns count from 0, and any may stay unpaired.
    """
    if not (pairs := [(row, column) for row in worth for column in worth[row]]):
        return {}
    costs = np.zeros(np.max(pairs, 0) + 1)
    costs[tuple(np.transpose(pairs))] = [-worth[row][column] for row, column in pairs]
    columns = lap.lapjv(costs, extend_cost=True, return_cost=False)[0].tolist()
    return {row: column for row, column in pairs if columns[row] == column}
