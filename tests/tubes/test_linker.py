import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreact.core.tube import Tube
from foreact.tubes.linked_tubes import LinkedTubes
from foreact.tubes.linker import Linker, Step
from tests.support.tubes import sliding


def step_of(tubes, first, last, ahead=()):
    """Perfect micro-tubes of the actors who are on both frames."""
    there = [tube for tube in tubes if tube.start <= first and last < tube.stop]

    def boxes(frames):
        found = [tube.boxes[frame - tube.start] for tube in there for frame in frames]
        return np.array(found).reshape(len(there), len(frames), 4)

    labels = np.array(["ab".index(tube.label) for tube in there], int)
    scores = np.array([tube.score for tube in there])
    return Step((first, last), ahead, labels, scores, boxes([first, last]), boxes(ahead))


def linked(steps, frames, *, trimmed=False, ahead=0):
    linker = Linker(trimmed)
    for step in steps:
        linker.add(step)
    return LinkedTubes(linker, "ab", frames, ahead, (1000, 1000), 5.0).tubes()


def same(found, wanted):
    return len(found) == len(wanted) and all(
        any(
            (a.label, a.start, a.stop) == (b.label, b.start, b.stop)
            and np.allclose(a.boxes, b.boxes)
            for a in found
        )
        for b in wanted
    )


actors = st.tuples(
    st.sampled_from("ab"),
    st.integers(0, 5),
    st.integers(9, 15),
    st.floats(0.6, 1),
    st.floats(0, 1),
)


@given(st.lists(actors, max_size=4), st.integers(1, 4))
def test_actors_who_come_and_go_are_given_back_at_any_gap(actors, gap):
    tubes = [
        sliding(label, start * gap, steps * gap + 1, score, 150 * place, speed)
        for place, (label, start, steps, score, speed) in enumerate(actors)
    ]
    steps = [step_of(tubes, first, first + gap) for first in range(0, 20 * gap, gap)]

    assert same(linked(steps, 20 * gap + 1), tubes)


@pytest.mark.parametrize(("missed", "spans"), [(2, [(0, 40)]), (3, [(0, 16), (18, 40)])])
def test_three_missed_steps_end_a_tube_and_fewer_are_filled_in(missed, spans):
    tube = sliding("a", 0, 40, speed=1)
    steps = [step_of([] if 15 <= t < 15 + missed else [tube], t, t + 1) for t in range(39)]

    assert same(linked(steps, 40), [sliding("a", a, b - a, speed=1) for a, b in spans])


def test_the_stronger_tube_takes_the_higher_score_and_not_the_closer_box():
    strong, weak = sliding("a", 0, 3, 0.9), sliding("a", 0, 3, 0.6, x=20)
    swapped = [sliding("a", 0, 4, 0.7), sliding("a", 0, 4, 0.8, x=20)]
    steps = [step_of([strong, weak], 0, 1), step_of([strong, weak], 1, 2), step_of(swapped, 2, 3)]

    first, second = linked(steps, 4, ahead=1)

    assert first.boxes[:, 0].tolist() == [10, 10, 15, 20]
    assert second.boxes[:, 0].tolist() == [20, 20, 15, 10]


def test_an_idle_stretch_is_cut_out_and_a_short_dip_is_not():
    scores = [0.9] * 20 + [0.1] * 20 + [0.9] * 10 + [0.1] * 3 + [0.9] * 10
    steps = [step_of([sliding("a", 0, 64, score)], t, t + 1) for t, score in enumerate(scores)]

    spans = [(tube.start, tube.stop) for tube in linked(steps, 64)]

    assert np.array(spans) == pytest.approx(np.array([(0, 20), (40, 64)]), abs=1)


def test_in_a_trimmed_video_a_late_fragment_spans_it_and_ranks_low():
    steps = [step_of([sliding("a", 15, 16, speed=1)], t, t + 1) for t in range(30)]

    (tube,) = linked(steps, 31, trimmed=True)

    assert (tube.start, tube.stop, tube.score) == (0, 31, 0.5)
    assert tube.boxes[:16, 0].tolist() == [25] * 16


def test_the_future_is_every_foreseen_box_and_then_a_straight_line():
    lefts = np.arange(30.0)[:, None] ** 2
    tube = Tube("a", 0, np.array([0, 0, 100, 50]) + lefts * [1, 0, 1, 0])
    steps = [step_of([tube], t, t + 1, ahead=(t + 5,)) for t in range(9)]

    (found,) = linked(steps, 10, ahead=60)

    assert found.future[:4] == pytest.approx(tube.boxes[10:14])
    assert found.future[4:6, 0] == pytest.approx(169 + (169 - 81) / 4 * np.array([1, 2]))
    assert found.future[-1].tolist() == [999, 0, 1000, 50]


def test_real_tubes_of_several_actors_are_given_back(shared):
    table = pl.read_csv(shared / "data" / "ucf24" / "boxes.csv").sort("frame")
    crowded = table.filter(pl.col("track").n_unique().over("video") > 1).partition_by("video")
    assert len(crowded) == 3
    for video in crowded:
        tubes = [
            Tube("a", rows["frame"][0], rows.select("x1", "y1", "x2", "y2").to_numpy())
            for rows in video.partition_by("track")
        ]
        frames = video["frame"][-1] + 1
        steps = [step_of(tubes, t, t + 1) for t in range(frames - 1)]

        assert same(linked(steps, frames), tubes), video["video"][0]
