"""The shipped forecaster, through a stream."""

import numpy as np
import pytest

from foreact.core.boxes import centres
from tests.support.walks import person, watch


def last_future(boxes_at, rate=30, **options):
    return watch(lambda t: [boxes_at(t)], 2, rate, **options)[-1].actors[0].future


@pytest.mark.parametrize("velocity", [(80, 0), (-50, 25), (0, -40)])
def test_a_walk_carries_on_alike_at_7_30_and_60_frames_a_second(velocity):
    def walk(time_s):
        return person(300 + velocity[0] * time_s, 300 + velocity[1] * time_s)

    ends = np.array([last_future(walk, rate)[-1].box for rate in (7, 30, 60)])

    moved = np.hypot(*velocity)
    assert np.abs(centres(ends) - centres(np.array(walk(3)))).max() < 0.15 * moved
    assert np.ptp(ends, axis=0).max() < 0.1 * moved


@pytest.mark.parametrize("height", [60, 350])
def test_someone_who_stays_put_stays_put_despite_noise(height):
    rng, box = np.random.default_rng(0), np.array(person(320, 420, height))

    future = last_future(lambda t: box + rng.normal(0, 0.02 * height, 4), rate=10)

    assert np.abs(future[-1].box - box).max() < 0.08 * height


def test_spreads_grow_with_the_time_and_with_the_noise():
    rng = np.random.default_rng(0)
    clean, noisy = (
        np.array(
            [
                f.spread
                for f in last_future(lambda t, n=n: person(99 + 60 * t) + rng.normal(0, n, 4))
            ]
        )
        for n in (0, 5)
    )

    assert (np.diff(clean, axis=0) > 0).all()
    assert (noisy[0] > clean[0]).all()


def test_the_longest_horizon_gives_proper_boxes():
    future = last_future(lambda t: person(300, 300, 200 - 60 * t), rate=5, horizon=60)

    boxes = np.array([each.box for each in future])
    assert future[-1].time == 62
    assert np.isfinite(boxes).all() and (boxes[:, 2:] > boxes[:, :2]).all()
