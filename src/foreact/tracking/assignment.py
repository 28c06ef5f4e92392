"""The best one-to-one pairing. It is written out because importing SciPy's takes longer than
the rest of a run's start, and because only a few pairs are ever possible.
"""

import heapq
from collections.abc import Mapping


def best_pairs(worth: Mapping[int, Mapping[int, float]]) -> dict[int, int]:
    """The column of each paired row, with the greatest sum of `worth[row][column]`.

    Rows and columns count from 0, and any may stay unpaired. This is the Hungarian method: each
    row in turn takes the cheapest path of exchanges that ends at a free column.
    """
    # A row's own negative column stands for staying unpaired.
    options = {row: {**columns, ~row: 0.0} for row, columns in worth.items()}
    column_of: dict[int, int] = {}
    row_of: dict[int, int] = {}
    prices: dict[int, float] = {}
    for first in options:
        reached: dict[int, tuple[float, int]] = {}  # column: the path's cost, and from which row
        queue: list[tuple[float, int, int]] = []
        row, base = first, 0.0
        while True:
            for column, value in options[row].items():
                heapq.heappush(queue, (base + prices.get(column, 0) - value, column, row))
            while queue[0][1] in reached:
                heapq.heappop(queue)
            cost, column, row = heapq.heappop(queue)
            reached[column] = cost, row
            if column not in row_of:
                break
            row = row_of[column]
            base = cost + options[row][column] - prices.get(column, 0)
        for passed, (its_cost, _) in reached.items():
            prices[passed] = prices.get(passed, 0) + cost - its_cost
        while True:
            row = row_of[column] = reached[column][1]
            column_of[row], column = column, column_of.get(row, column)
            if row == first:
                break
    return {row: column for row, column in column_of.items() if column >= 0}
