import json

import pytest

from foreact.core.errors import DataError
from tests.support.labels import key, label_studio, rectangle, timeline


@pytest.fixture
def read(write, imported):
    return lambda text, **options: imported(write("export.json", text), **options)


def test_frames_count_from_one_on_the_projects_rate(read):
    region = rectangle(key(241, rate=24, enabled=False))
    made = read(label_studio(region), videos=None, fps=30, size=(160, 100))

    assert made.boxes == [("kitchen", 300, 16, 20, 48, 80, "person", "1")]


def test_enabled_governs_the_span_after_a_key(read):
    keys = key(2), key(4, (24, 20, 56, 80), enabled=False), key(7, enabled=False), key(29)
    made = read(label_studio(rectangle(*keys, labels=["stir"])))

    assert [row[1:3] for row in made.boxes] == [
        (1, 16),
        (2, 20),
        (3, 24),
        (6, 16),
        (28, 16),
        (29, 16),
    ]
    assert made.data.boxes("kitchen").interpolated.nonzero()[0].tolist() == [1, 5]


def test_filled_in_entries_change_nothing(read):
    first, last = key(1, rate=24), key(25, rate=24, enabled=False)
    filled = [key(n, rate=24, auto=True) | {"time": round(n / 24, 2)} for n in range(2, 25)]
    made = read(label_studio(rectangle(first, *filled, last)))

    assert made.boxes == read(label_studio(rectangle(first, last))).boxes
    assert [row[1] for row in made.boxes] == list(range(11))


def test_rotation_is_clockwise_about_the_top_left_corner(read):
    made = read(label_studio(rectangle(key(1, (80, 20, 120, 40), enabled=False, rotation=90))))
    assert made.boxes[0][2:6] == (60, 20, 80, 60)


def test_a_timeline_takes_its_rate_from_a_rectangle_or_asks(read):
    with pytest.raises(DataError, match="--fps"):
        read(label_studio(timeline("pour", 3, 8)))
    made = read(label_studio(timeline("pour", 3, 8), rectangle(key(5, rate=20, enabled=False))))

    assert made.segments == [("kitchen", 0.1, 0.4, "pour", None)]


def test_opinions_are_not_more_actors_and_predictions_are_not_truth(read):
    def opinion(label, **more):
        return {"result": [rectangle(key(1, enabled=False), labels=[label])], **more}

    opinions = [opinion("old"), opinion("right", ground_truth=True), opinion("new")]
    tasks = json.loads(label_studio(annotations=opinions, predictions=[opinion("guess")]))
    made = read(json.dumps([*tasks, {"data": {"clip": "other.mp4"}, "annotations": []}]))

    assert [row[6] for row in made.boxes] == ["right"]
    assert sorted(made.dropped.values()) == [1, 1, 2]
    assert made.data.videos == ["kitchen"]


def test_percent_needs_a_size(read):
    with pytest.raises(DataError, match="--size"):
        read(label_studio(rectangle(key(1))), videos=None)
