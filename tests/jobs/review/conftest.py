import numpy as np
import pytest

from foreact.core.results import Event, Result
from tests.support.browser import MARKUP
from tests.support.made_runs import walker, write_run
from tests.support.videos import write_video


@pytest.fixture
def run(tmp_path):
    """Six seconds. Person 1 walks, does something unnamed and falls; person 2 does one thing."""

    def result(frame):
        time_s, doing = frame / 10, ["walk", None, "fall"][frame // 20]
        actors = [walker(1, time_s, speed=10, action=doing)]
        actors += [walker(2, time_s, x=200, speed=0, action=MARKUP)] * (frame < 30)
        events = (Event("fall", None, 1, frame, time_s),) * (frame == 45)
        return Result(frame, time_s, tuple(actors), events=events)

    images = [np.full((240, 320, 3), 4 * frame, np.uint8) for frame in range(60)]
    video = write_video(tmp_path / "hall.mp4", images, rate=10)
    return write_run(tmp_path / "run", map(result, range(60)), path=str(video))
