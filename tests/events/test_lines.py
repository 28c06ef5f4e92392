import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foreact.core.frame import Frame
from foreact.core.scene import Line
from foreact.events.lines import LineMonitor
from foreact.tracking.track import Track
from tests.support.walks import GREY, person

GATE = "gate=300,400,300,200"  # looking up the picture, so its right is the picture's right


def crossings(feet_at, seconds, line=GATE, rate=10):
    """`feet_at` gives one person's feet at a time, or None while they are hidden."""
    monitor, events = LineMonitor(Line.parse(line)), []
    for index in range(round(seconds * rate)):
        feet = feet_at(index / rate)
        tracks = [] if feet is None else [Track(0, 1, box=np.array(person(*feet)))]
        events += monitor.step(Frame(index, index / rate, GREY), tracks)
    return [(event.direction, event.time) for event in events]


@pytest.mark.parametrize("rate", [1, 10, 60])
def test_a_crossing_has_its_direction_and_the_time_at_which_it_happened(rate):
    def there_and_back(time_s):
        return 380 - 80 * abs(time_s - 3), 300

    (first, at_s), (second, later_s) = crossings(there_and_back, 7, rate=rate)

    assert (first, second) == ("forward", "backward")
    assert 2 <= at_s <= 2 + 1 / rate + 1e-6 and 4 <= later_s <= 4 + 1 / rate + 1e-6


def test_swapping_the_ends_swaps_the_direction():
    assert crossings(lambda t: (244 + 50 * t, 300), 3, "gate=300,200,300,400") == [
        ("backward", 1.2)
    ]


def test_walking_round_an_end_is_no_crossing():
    assert crossings(lambda t: (245 + 50 * t, 150), 3) == []


def test_someone_who_wavers_on_the_line_crosses_once():
    rng = np.random.default_rng(0)

    def feet_at(time_s):
        return np.interp(time_s, [0, 1, 19, 20], [250, 300, 300, 350]) + rng.normal(0, 4), 300

    assert [way for way, _ in crossings(feet_at, 21)] == ["forward"]


def test_a_crossing_counts_while_hidden_or_just_before_vanishing():
    hidden = crossings(lambda t: None if 1 < t < 2 else (225 + 50 * t, 300), 4)
    vanished = crossings(lambda t: None if t > 1.2 else (245 + 50 * t, 300), 4)

    assert (hidden, vanished) == ([("forward", 2)], [("forward", 1.2)])


@settings(max_examples=20)
@given(st.lists(st.floats(200, 400), min_size=1, max_size=8))
def test_directions_alternate_on_any_path_between_the_ends(stops):
    xs = [200, *stops, 400, 400]

    found = crossings(lambda t: (np.interp(t, range(len(xs)), xs), 300), len(xs))

    assert [way for way, _ in found] == ["forward", "backward"] * (len(found) // 2) + ["forward"]
