from collections import Counter

import numpy as np
import pytest

import foreact
from foreact.core.frame import Frame
from foreact.core.model_folder import shipped_model
from foreact.pose.estimator import PoseEstimator
from foreact.tracking.track import Track
from tests.support.videos import street
from tests.support.walks import GREY, person


@pytest.mark.parametrize("rate", [5, 30])
def test_a_crowd_shares_a_budget_in_seconds_and_nobody_starves(rate):
    estimate, turns = PoseEstimator(shipped_model("default").part("pose"), None), Counter()
    tracks = [Track(i, i + 1, box=np.array(person(30 * i, height=30 + 8 * i))) for i in range(20)]
    for index in range(5 * rate):
        for track, (pose, _) in estimate(Frame(index, index / rate, GREY), tracks, ()).items():
            track.add_pose(index / rate, pose)
            turns[track] += 1

    assert 110 <= turns.total() <= 24 * 6
    assert min(turns[track] for track in tracks) >= 3


def test_people_have_upright_joints_from_their_first_frame_unless_too_small():
    (image,) = street(1)
    result = foreact.Stream().step(image, 0)
    (tiny,) = foreact.Stream().step(image, 0, [person(300, height=15)]).actors

    points = result.to_keypoints()
    assert points.xy.shape == (len(result.actors), 17, 2)
    assert len(result.actors) >= 3
    for actor, joints in zip(result.actors, points.xy, strict=True):
        x1, y1, x2, y2 = actor.box
        shoulders, hips, ankles = (joints[first : first + 2].mean(0) for first in (5, 11, 15))
        assert x1 < hips[0] < x2
        assert y1 < shoulders[1] < hips[1] < ankles[1] < y2 + 5
    assert tiny.pose is None
