import cv2
import numpy as np
import pytest

from foreact.actions.config import Budget, RecogniserConfig
from foreact.actions.flow_features import FLOW_GAP_S, FlowSample, describe_flow, summarise_flow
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

    answers = [watcher.step(Frame(i, i / 30, TEXTURE), crowd) for i in range(480)]

    assert len(crops) == 480 * Budget().looks_a_frame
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


def summary_of(flows):
    samples = [describe_flow(np.ascontiguousarray(flow), BOX, FLOW_GAP_S) for flow in flows]
    return summarise_flow(FlowSample(*map(np.array, zip(*samples, strict=True))))


def random_flows(count):
    noise = np.random.default_rng(1).normal(0, 30, (count, 64, 64, 2)).astype("f4")
    flows = np.array([cv2.GaussianBlur(each, (0, 0), 4) for each in noise])
    flows[:, :, :8] = flows[:, :, -8:] = 0
    return flows


@pytest.mark.parametrize("count", [1, 2, 9])
def test_a_summary_of_flow_is_the_same_in_a_mirror(count):
    flows = random_flows(count)

    plain = summary_of(flows)

    mirrored = summary_of(flows[:, :, ::-1] * np.float32([-1, 1]))
    np.testing.assert_allclose(np.concatenate(plain), np.concatenate(mirrored), atol=2e-3)
    upside_down = summary_of(flows[:, ::-1] * np.float32([1, -1]))
    assert not np.allclose(plain.pattern, upside_down.pattern, atol=1e-2)


def test_rhythm_tells_shaking_from_going_there_and_back():
    flow = random_flows(1)[0]

    shaking = summary_of([flow, -flow] * 4)
    there_and_back = summary_of([flow] * 4 + [-flow] * 4)

    np.testing.assert_allclose(shaking.coupling, there_and_back.coupling, atol=2e-3)
    at_lag_one = slice(24)
    assert shaking.rhythm[at_lag_one].max() < 0 < there_and_back.rhythm[at_lag_one].min()


def test_a_newcomer_is_answered_on_their_second_frame():
    watcher = Watcher(CONFIG, lambda crop: np.zeros(4), Budget())

    answers = [watcher.step(Frame(i, i / 30, TEXTURE), [Sighting(0, BOX, 1.0)]) for i in range(2)]

    assert list(map(len, answers)) == [0, 1]
