import numpy as np
import pytest

from foreact.core.boxes import centres, iou_matrix
from foreact.core.frame import Frame
from foreact.core.model_folder import BUILTIN, load_model
from foreact.detection.compact.detector import CompactDetector
from foreact.video.files import open_video


@pytest.fixture(scope="module")
def street():
    return next(iter(open_video(BUILTIN / "sample.mp4"))).image


def watch(images, rate):
    detector = CompactDetector(load_model("default").part("detector"), None, "cpu")
    return [detector.step(Frame(i, i / rate, image)) for i, image in enumerate(images)]


def pan(image, pixels, frames):
    return [np.roll(image, pixels * index, axis=1) for index in range(frames)]


@pytest.mark.parametrize(("rate", "encoded"), [(10, 7), (20, 7), (25, 4), (30, 4), (60, 3)])
def test_at_most_22_frames_a_second_are_encoded(street, rate, encoded):
    found = watch(pan(street, 1, 7), rate)

    assert len({people.scores.tobytes() for people in found}) == encoded


def test_boxes_keep_moving_on_a_frame_that_is_not_encoded(street):
    *_, encoded, carried = watch(pan(street, 3, 4), 30)

    sure = encoded.scores >= encoded.sure
    shifts = centres(carried.boxes - encoded.boxes)[sure]
    np.testing.assert_allclose(np.median(shifts, 0), [3, 0], atol=1.5)


def test_a_cut_is_encoded_at_once(street):
    before, after = watch([street, np.zeros_like(street)], 30)

    assert (before.scores >= before.sure).any()
    assert not (after.scores >= after.sure).any()


def test_boxes_are_in_the_pixels_of_a_larger_source(street):
    (usual,), (doubled,) = watch([street], 10), watch([street.repeat(2, 0).repeat(2, 1)], 10)

    overlaps = iou_matrix(2 * usual.boxes[:3], doubled.boxes)
    assert overlaps.max(1).min() > 0.7
