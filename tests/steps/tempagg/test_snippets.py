import numpy as np
import pytest

from foreact.steps.tempagg.config import TempAggConfig
from foreact.steps.tempagg.snippets import Snippets

SNIPPETS = Snippets(TempAggConfig(), 30)


@pytest.fixture(scope="module")
def oracle(shared):
    return dict(np.load(shared / "oracles/anticipation/snippets.npz"))


def test_bounds_and_maxima_are_the_authors(oracle):
    rows = oracle["features"]
    cases = zip(oracle["last_frame"], oracle["bounds"], oracle["pooled"], strict=True)
    for last, bounds, pooled in cases:
        assert np.array_equal(np.concatenate(SNIPPETS.bounds(last)), bounds)
        assert np.array_equal(SNIPPETS.pool(rows, np.ones(len(rows), bool), last), pooled)


@pytest.mark.parametrize("case", [1, 2, 3])
def test_missing_frames_are_skipped_as_the_authors_do(oracle, case):
    pooled = SNIPPETS.pool(
        oracle["features"], oracle["gap_present"], oracle["gap_last_frame"][case]
    )

    assert np.array_equal(pooled, oracle["gap_pooled"][case])


def test_trailing_empty_snippets_copy_the_last_one_with_rows():
    rows = np.arange(1, 202, dtype=np.float32)[:, None]

    pooled = SNIPPETS.pool(rows, np.arange(201) < 80, 200)

    assert pooled[:, 0].tolist() == [57, 80, 80, 80, 80] + [80] * 5 + [0] * 8
