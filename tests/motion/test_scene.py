"""What a stream learns of its own scene, and forecasts on the ground."""

import numpy as np
import pytest

from foreact.core.boxes import feet
from foreact.core.ground import Ground
from tests.core.test_scene import FLOOR
from tests.support.walks import person, watch


def test_a_corner_that_everyone_takes_is_foreseen():
    def corner(time_s):
        return person(140 + 80 * min(time_s, 2.5), 300 - 80 * max(time_s - 2.5, 0))

    # Someone new every 9 s, seen for 4 of them.
    results = watch(
        lambda t: [corner(t % 9)] * int(t % 9 < 4), 9 * 8 + 4, rate=5, models=["motion"]
    )

    first, last = (
        np.hypot(*feet(np.subtract(results[frame].actors[0].future[-1].box, corner(3.4))))
        for frame in (12, 8 * 45 + 12)
    )
    assert first > 70
    assert last < first / 2


def test_on_the_ground_someone_who_walks_up_to_the_camera_speeds_up_in_the_picture():
    ground = Ground.of(FLOOR)

    def walk(time_s):
        place = ground.to_pixels(np.array([1.0, 5 - 2.0 * time_s]))
        return person(*place, 110 * ground.nearness(place))

    in_pixels, in_metres = (
        watch(lambda t: [walk(t)], 1.8, models=["motion"], ground=given)[-1]
        .actors[0]
        .future[-1]
        .box
        for given in (None, FLOOR)
    )

    def miss_m(box):
        return np.hypot(*ground.to_metres(feet(np.array(box))) - [1, -0.6])

    assert miss_m(in_metres) < min(0.25, miss_m(in_pixels))
    assert in_metres[3] - in_metres[1] == pytest.approx(walk(2.8)[3] - walk(2.8)[1], rel=0.1)
