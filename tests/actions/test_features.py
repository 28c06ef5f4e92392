import cv2
import numpy as np
import pytest

from foreact.actions.config import Budget, RecogniserConfig
from foreact.actions.features import FeatureExtractor
from foreact.actions.flow_features import FLOW_GAP_S, FlowSample, describe_flow, summarise_flow
from foreact.actions.track_features import summarise_joints
from foreact.core.frame import Frame
from foreact.core.skeleton import MIRRORED
from foreact.tracking.track import Track

CONFIG = RecogniserConfig(crop_side=32)
TEXTURE = cv2.GaussianBlur(
    np.random.default_rng(0).integers(256, size=(200, 400, 3), dtype="u1"), (0, 0), 2
)
BOX = np.array([100.0, 60, 140, 160])


def extractor_of(crops=None):
    """With the default budget. The box of each encoded crop is added to `crops`."""
    crops = [] if crops is None else crops
    return FeatureExtractor(CONFIG, Budget(), lambda image, box: crops.append(box) or np.zeros(4))


def people(count):
    return [Track(key, score=1, acting=1) for key in range(count)]


def step(extractor, tracks, time_s, shift=0):
    for track in tracks:
        track.place(time_s, BOX + track.key + [shift, 0, shift, 0])
    return extractor.step(Frame(0, time_s, np.roll(TEXTURE, shift, axis=1)), tracks)


@pytest.mark.parametrize("rate", [30, 29.97])
def test_a_crowd_shares_the_budget_and_everyone_gets_a_turn(rate):
    extractor, crowd = extractor_of(crops := []), people(50)

    answers = [step(extractor, crowd, round(index / rate, 3)) for index in range(480)]

    assert len(crops) == 480 * Budget().looks_a_frame
    assert max(map(len, answers)) == 1
    assert set().union(*answers) == set(crowd)


@pytest.mark.parametrize("rate", [1, 2, 5, 12.5, 25, 60])
def test_the_budget_is_in_seconds(rate):
    extractor, crowd = extractor_of(crops := []), people(10)

    for index in range(int(8 * rate) + 1):
        step(extractor, crowd, index / rate)

    assert len(crops) == pytest.approx(8 * 30 * Budget().looks_a_frame, abs=1)


def test_four_people_at_two_frames_a_second_are_answered_within_two_seconds():
    extractor, four = extractor_of(), people(4)

    answers = [step(extractor, four, index / 2) for index in range(4)]

    assert set().union(*answers) == set(four)


def test_an_unlikely_actor_does_not_starve_beside_likely_ones():
    extractor, crowd = extractor_of(), people(4)
    crowd[-1].acting = 0

    answers = [step(extractor, crowd, index / 10) for index in range(25)]

    assert crowd[-1] in set().union(*answers)


def test_someone_who_left_is_forgotten():
    extractor, (track,) = extractor_of(), people(1)
    step(extractor, [track], 0)
    assert track in extractor

    step(extractor, [], 10)

    assert track not in extractor


def motion_of_a_pan(rate, speed):
    extractor, (track,), last = extractor_of(), people(1), None
    for index in range(rate + 1):
        last = step(extractor, [track], index / rate, round(speed * index / rate)).get(track, last)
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
    extractor, tracks = extractor_of(), people(1)

    answers = [step(extractor, tracks, index / 30) for index in range(2)]

    assert list(map(len, answers)) == [0, 1]


def joints_summary(poses, box=BOX):
    track = Track(0, box=box)
    for index, pose in enumerate(poses):
        track.add_pose(index / 10, pose)
    return np.concatenate(summarise_joints(track))


@pytest.mark.parametrize("count", [1, 2, 9])
def test_a_summary_of_joints_ignores_mirror_place_and_size(count):
    poses = np.random.default_rng(count).random((count, 17, 3)) * [40, 100, 1]

    plain = joints_summary(poses)

    elsewhere = poses[:, MIRRORED] * [-2, 2, 1] + [300, 7, 0]
    np.testing.assert_allclose(joints_summary(elsewhere, 2 * BOX), plain, atol=1e-5)
    assert not np.allclose(joints_summary(poses * [1, -1, 1]), plain, atol=0.1)
    assert np.array_equal(joints_summary([]), np.zeros_like(plain))
