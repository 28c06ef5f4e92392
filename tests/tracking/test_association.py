import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from foreact.tracking.association import best_pairs


@settings(max_examples=300)
@given(st.integers(0, 9), st.integers(0, 9), st.floats(0.1, 1), st.booleans(), st.integers(0, 999))
def test_the_pairing_is_worth_as_much_as_scipys(rows, columns, density, ties, seed):
    rng = np.random.default_rng(seed)
    worth = rng.integers(1, 4, (rows, columns)) if ties else rng.random((rows, columns))
    worth = worth * (rng.random((rows, columns)) < density)

    pairs = best_pairs(
        {
            row: {c: v for c, v in enumerate(values) if v}
            for row, values in enumerate(worth.tolist())
        }
    )

    assert len(set(pairs.values())) == len(pairs)
    best = worth[linear_sum_assignment(worth, maximize=True)].sum()
    assert sum(worth[pair] for pair in pairs.items()) == pytest.approx(best)
