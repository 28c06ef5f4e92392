import cv2
import numpy as np
import pytest

from foreact.actions.config import Budget, RecogniserConfig
from foreact.actions.flow_features import FLOW_GAP_S, describe_flow
from foreact.actions.watcher import Sighting, Watcher
from foreact.core.frame import Frame

CONFIG = RecogniserConfig(crop_side=32)
TEXTURE = cv2.GaussianBlur(
    np.random.default_rng(0).integers(256, size=(200, 400, 3), dtype="u1"), (0, 0), 2
)
BOX = np.array([100.0, 60, 140, 160])


def test_a_crowd_shares_the_budget_and_everyone_gets_a_turn():
    crops = []
    watcher = Watcher(CONFIG, lambda crop: crops.append(crop) or np.zeros(4), Budget())
    crowd = [Sighting(key, BOX + key, 1.0) for key in range(50)]

    answers = [watcher.step(Frame(i, i / 30, TEXTURE), crowd) for i in range(240)]

    assert len(crops) == 240 * Budget().looks_a_frame
    assert max(map(len, answers)) == 1
    assert set().union(*answers) == set(range(50))


def test_someone_who_left_is_forgotten():
    watcher = Watcher(CONFIG, lambda crop: np.zeros(4), Budget())
    watcher.step(Frame(0, 0, TEXTURE), [Sighting(7, BOX, 1.0)])
    assert watcher.knows(7)

    watcher.step(Frame(1, 10, TEXTURE), [])

    assert not watcher.knows(7)


def motion_of_a_pan(rate, speed):
    watcher, last = Watcher(CONFIG, lambda crop: np.zeros(4), Budget()), None
    for index in range(rate + 1):
        shift = round(speed * index / rate)
        box = BOX + np.array([shift, 0, shift, 0])
        frame = Frame(index, index / rate, np.roll(TEXTURE, shift, axis=1))
        last = watcher.step(frame, [Sighting(0, box, 1.0)]).get(0, last)
    return last.motion


@pytest.mark.parametrize("rate", [10, 60])
def test_motion_is_measured_in_seconds(rate):
    usual = motion_of_a_pan(30, speed=60)

    off_by = np.linalg.norm(motion_of_a_pan(rate, speed=60) - usual)

    assert off_by < np.linalg.norm(motion_of_a_pan(30, speed=120) - usual) / 2


def test_flow_histograms_are_the_same_in_a_mirror():
    flow = cv2.GaussianBlur(
        np.random.default_rng(1).normal(0, 30, (64, 64, 2)).astype("f4"), (0, 0), 4
    )
    flow[:, :8] = flow[:, -8:] = 0

    plain = describe_flow(flow, BOX, FLOW_GAP_S)
    mirrored = describe_flow(flow[:, ::-1] * np.float32([-1, 1]), BOX, FLOW_GAP_S)
    upside_down = describe_flow(flow[::-1] * np.float32([1, -1]), BOX, FLOW_GAP_S)

    for ours, theirs, other in zip(plain[:3], mirrored[:3], upside_down[:3], strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)
        assert not np.allclose(ours, other, atol=1e-2)
