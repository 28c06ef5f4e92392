import numpy as np
import pytest

from foreact.core.boxes import centres, sizes
from foreact.motion import augmentation
from foreact.motion.config import MotionConfig
from foreact.motion.samples import Sampler
from foreact.tracking.labelled import LabelledTrack
from tests.support.walks import SIZE, person

COUNT, TIMES_S = 500, np.linspace(0, 1.5, 16)


def refilm(box):
    paths = np.tile(box, (COUNT, len(TIMES_S), 1)).astype(float)
    times_s, picture = np.tile(TIMES_S, (COUNT, 1)), np.tile(SIZE, (COUNT, 1))
    return augmentation.simulate_camera_motion(paths, times_s, picture, np.random.default_rng(0))


def test_a_camera_that_is_left_alone_gives_the_same_boxes(monkeypatch):
    for change in ("ASIDE_M", "FURTHER", "AIM", "SPEED", "TURN"):
        monkeypatch.setattr(augmentation, change, 0)

    boxes, in_view = refilm(person(200))

    assert np.allclose(boxes, person(200)) and in_view.all()


def test_a_turn_moves_near_and_far_people_alike_and_keeps_their_shape(monkeypatch):
    for change in ("ASIDE_M", "FURTHER", "SPEED"):
        monkeypatch.setattr(augmentation, change, 0)

    (far, seen), (near, _) = refilm(person(300, height=30)), refilm(person(300, height=150))

    across = centres(far)[..., 0]
    assert across[seen] == pytest.approx(centres(near)[seen][:, 0])
    assert np.ptp(across[seen.all(1)], axis=1).max() > 100
    assert np.divide(*sizes(near[seen]).T) == pytest.approx(0.4)


def test_a_box_that_the_picture_cuts_is_never_refilmed():
    assert not refilm([0, 200, 15, 300])[1].any()


def test_every_labelled_sample_stays_in_the_picture():
    boxes = np.array([person(60 + 4 * frame) for frame in range(120)])
    sampler = Sampler([[LabelledTrack("v", "a", np.arange(120), boxes, 30, SIZE)]], MotionConfig())

    batch = sampler.batch(2000, np.random.default_rng(0))

    true = batch.true[batch.labelled].numpy()
    assert (true >= 0).all() and (true <= SIZE * 2).all() and (sizes(true) > 0).all()
    assert sizes(true)[:, 1].std() > 15  # without refilming, heights vary by 10
