import cv2
import numpy as np
import pytest

import foreact
from foreact.report.blur import Blur
from foreact.video.files import open_video
from tests.support.videos import street, write_video

PICTURES = street(4)


@pytest.fixture(scope="module")
def people():
    stream = foreact.Stream()
    results = [stream.step(image, index / 10) for index, image in enumerate(PICTURES)]
    assert len(results[-1].actors) >= 3
    return results[-1].actors


def detail(image, box, rows=(0, 1)):
    x1, y1, x2, y2 = map(round, box)
    top, bottom = (y1 + round(share * (y2 - y1)) for share in rows)
    return float(np.abs(cv2.Laplacian(image[top:bottom, x1:x2], cv2.CV_32F)).mean())


def covered(mode, pictures=PICTURES, given=None, **options):
    stream = foreact.Stream(**options)
    blur = Blur(mode, stream, given=given is not None)
    for index, image in enumerate(pictures):
        stream.step(image, index / 10, given)
        last = blur.cover(image, index / 10)
    return last


@pytest.mark.parametrize("options", [{}, {"masks": "0,0,768,576"}, {"given": []}])
def test_people_are_covered_even_where_they_are_not_reported(people, options):
    image = covered("people", **options)

    for actor in people:
        assert detail(image, actor.box) < 0.1 * detail(PICTURES[-1], actor.box)
    assert (image == PICTURES[-1]).all(2).mean() > 0.5


def test_faces_covers_each_head_and_less_than_people_does(people):
    faces, whole = covered("faces"), covered("people")

    for actor in people:
        head = actor.box, (0, 0.2)
        assert detail(faces, *head) < 0.15 * detail(PICTURES[-1], *head)
    assert (faces != PICTURES[-1]).sum() < 0.9 * (whole != PICTURES[-1]).sum()


def test_someone_whom_the_detector_loses_stays_covered(people):
    noise = np.random.default_rng(0).integers(100, 140, PICTURES[0].shape, np.uint8)

    image = covered("faces", PICTURES + [noise] * 9)

    assert all(detail(image, actor.box) < 0.1 * detail(noise, actor.box) for actor in people)


def test_a_run_writes_only_covered_pictures_and_the_same_results(tmp_path, people):
    video = write_video(tmp_path / "street.mp4", PICTURES, rate=10)
    plain, blurred = (foreact.run(video, out=tmp_path / str(b), blur=b) for b in (None, "people"))

    assert (plain / "predictions.jsonl").read_text() == (blurred / "predictions.jsonl").read_text()
    before, after = ([*open_video(run / "annotated.mp4")][-1].image for run in (plain, blurred))
    for actor in people:  # dark clothes on a light street; the overlay is on both
        x1, y1, x2, y2 = map(round, actor.box)
        assert (after[y1:y2, x1:x2].max(2) < 50).sum() < 0.5 * (
            before[y1:y2, x1:x2].max(2) < 50
        ).sum()
    with pytest.raises(foreact.ForeactError, match="Did you mean 'faces'"):
        foreact.run(video, out=tmp_path / "typo", blur="face")
