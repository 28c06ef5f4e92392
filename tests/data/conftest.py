import itertools
from types import SimpleNamespace

import numpy as np
import pytest

from foreact.data.dataset import Dataset
from foreact.jobs.import_ import import_labels
from tests.support.labels import BOX_HEADER, FRAMES, HEIGHT, RATE, SEGMENT_HEADER, WIDTH
from tests.support.videos import write_video


@pytest.fixture(scope="session")
def videos(tmp_path_factory):
    """A folder with kitchen.mp4, whose frame n has the grey level 8 n."""
    folder = tmp_path_factory.mktemp("videos")
    images = [np.full((HEIGHT, WIDTH, 3), 8 * n, np.uint8) for n in range(FRAMES)]
    write_video(folder / "kitchen.mp4", images, RATE)
    return folder


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / "in" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def imported(tmp_path, videos):
    """Imports, by default with the kitchen video, and reads the data set back."""
    numbers = itertools.count()

    def run(*paths, **options):
        out = tmp_path / f"data{next(numbers)}"
        summary = import_labels(*paths, out=out, **{"videos": videos, **options})
        data = Dataset(out)
        boxes = data.box_table.select(BOX_HEADER).rows() if data.has_boxes else []
        segments = data.segment_table.select(SEGMENT_HEADER).rows() if data.has_segments else []
        return SimpleNamespace(
            data=data, summary=summary, boxes=boxes, segments=segments, dropped=summary.dropped
        )

    return run
