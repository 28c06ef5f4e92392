from fractions import Fraction

import av
import numpy as np
import pytest

from foreact.video.files import open_video
from foreact.video.writer import FILE_TICK, LIVE_TICK, VideoWriter

pytestmark = pytest.mark.filterwarnings("error::DeprecationWarning")

ORANGE = (230, 120, 30)


def flat(width=64, height=48):
    return np.full((height, width, 3), ORANGE, np.uint8)


def written(path, images, times_s, rate=Fraction(25), tick=FILE_TICK):
    writer = VideoWriter(path, rate, tick)
    for image, time_s in zip(images, times_s, strict=True):
        writer.write(image, time_s)
    writer.close()
    return list(open_video(path))


@pytest.mark.parametrize(
    ("times_s", "tick"),
    [
        ([0.0], FILE_TICK),
        ([n * 1001 / 30000 for n in range(70)], FILE_TICK),
        ([0, 0.001, 0.04, 0.9, 3.5, 3.54, 7], FILE_TICK),
        ([0, 0.04, 86_400, 86_400.04], LIVE_TICK),
    ],
)
def test_each_frame_keeps_its_time(tmp_path, times_s, tick):
    frames = written(tmp_path / "a.mp4", [flat()] * len(times_s), times_s, tick=tick)
    assert [frame.time_s for frame in frames] == pytest.approx(times_s, abs=1e-9)


def test_the_file_is_what_browsers_play_and_keeps_colours(tmp_path):
    frames = written(tmp_path / "a.mp4", [flat(1280, 736)] * 3, [0, 0.04, 0.08])
    assert np.abs(frames[0].image[100, 100] - np.array(ORANGE)).max() <= 4
    with av.open(tmp_path / "a.mp4") as container:
        stream = container.streams.video[0]
        assert (stream.cctx.name, stream.cctx.pix_fmt, stream.frames) == ("h264", "yuv420p", 3)
        assert container.duration == 120_000


@pytest.mark.parametrize(("size", "padded"), [((161, 121), (162, 122)), ((1, 1), (2, 2))])
def test_an_odd_size_is_padded(tmp_path, size, padded):
    assert written(tmp_path / "a.mp4", [flat(*size)], [0])[0].size == padded


def test_a_new_size_is_fitted_into_the_first_without_stretching(tmp_path):
    image = written(tmp_path / "a.mp4", [flat(), flat(200, 300)], [0, 0.04])[1].image
    assert image.shape == (48, 64, 3)
    assert np.flatnonzero(image[24, :, 0] > 115).tolist() == list(range(16, 48))


def test_a_file_that_was_never_closed_lacks_only_its_last_second(tmp_path):
    writer = VideoWriter(tmp_path / "a.mp4", Fraction(25))
    for index in range(110):
        writer.write(flat(), index / 25)
    (tmp_path / "killed.mp4").write_bytes((tmp_path / "a.mp4").read_bytes())
    writer.close()
    assert len(list(open_video(tmp_path / "killed.mp4"))) >= 110 - 26
