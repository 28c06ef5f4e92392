import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreact.core.boxes import from_centres, iou, suppress
from foreact.detection.tpnet.inference import select
from foreact.detection.tpnet.priors import SSD300_GRIDS, UNMATCHED, decode, encode, match, priors_of

PRIORS = priors_of(SSD300_GRIDS)
seeds = st.integers(0, 2**32 - 1)


def random_boxes(rng, *shape):
    return from_centres(rng.uniform(0, 1, (*shape, 2)), rng.uniform(0.02, 0.9, (*shape, 2)))


def test_the_priors_are_those_of_ssd300():
    root = np.sqrt(2)
    shapes = [(30, 30), (np.sqrt(1800),) * 2, (30 * root, 30 / root), (30 / root, 30 * root)]

    assert len(PRIORS) == 8732
    assert 300 * PRIORS[:4] == pytest.approx(np.array([(4, 4, *shape) for shape in shapes]))
    assert 300 * PRIORS[4, :2] == pytest.approx([12, 4])
    assert 300 * PRIORS[-1] == pytest.approx([150, 150, 264 / root, 300])


@given(seeds)
def test_decoding_undoes_encoding(seed):
    rng = np.random.default_rng(seed)
    boxes, priors = random_boxes(rng, 5, 4), rng.choice(PRIORS, 5)

    assert decode(encode(boxes, priors), priors) == pytest.approx(boxes, abs=1e-6)


def test_a_code_is_in_tenths_of_the_prior_and_fifths_of_a_log_size():
    code = encode(np.array([[[0.4, 0.3, 0.8, 0.7]]]), np.array([[0.5, 0.5, 0.2, 0.4]]))

    assert code.ravel() == pytest.approx([5, 0, 5 * np.log(2), 0])


@given(seeds, st.integers(1, 4))
def test_each_actor_gets_its_best_prior_and_the_others_need_half_a_mean_overlap(seed, actors):
    rng = np.random.default_rng(seed)
    tubes = random_boxes(rng, actors, 1) + rng.normal(0, 0.03, (actors, 2, 1))
    tubes = np.concatenate([tubes, tubes[:1]])  # two actions at once
    corners = from_centres(PRIORS[:, :2], PRIORS[:, 2:])
    overlaps = iou(tubes[:, :, None], corners).mean(1)

    found = match(tubes, PRIORS)

    assert set(found) == {UNMATCHED, *range(actors + 1)}
    assert (found[overlaps.argmax(1)] != UNMATCHED).all()
    plain = np.where(overlaps.max(0) >= 0.5, overlaps.argmax(0), UNMATCHED)
    assert (found != plain).sum() <= len(tubes)


@given(seeds)
def test_candidates_are_what_suppression_leaves_of_each_class_alone(seed):
    rng = np.random.default_rng(seed)
    priors, scores = PRIORS[-200:], rng.random((3, 200)) ** 4 * [[1], [0], [0.02]]
    codes = rng.normal(0, 1, (200, 3, 4))
    tubes = decode(codes, priors)[:, :2]

    found = select(scores, codes, priors, 2, 0.01, 10)

    for label, own in enumerate(scores):
        best = np.argsort(-own)[: min(50, (own > 0.01).sum())]
        kept = suppress(iou(tubes[best, None], tubes[best]).mean(-1), own[best], 0.45)[:10]
        assert set(found.priors[found.labels == label]) == set(best[kept])
