"""The follower, given steps that are seen clearly."""

import csv
import re
import shutil
from itertools import groupby, pairwise, permutations

import numpy as np
import pytest

import foreact
from foreact.core.errors import DataError
from foreact.data.features import FeatureStore
from foreact.evaluation.steps.segmentation import Track, segmentation_scores
from foreact.report.run_folder import read_results
from foreact.steps.config import Calibration, Names
from foreact.steps.procedure.alignment import Procedure
from foreact.steps.procedure.decoder import Decoder
from foreact.steps.procedure.examples import Examples, Labelled, _cycles_of
from foreact.steps.procedure.follower import Follower
from tests.support.procedures import RATE, RECIPES, write_procedure

LETTERS, ROW_S = "ABCDEF", 0.25
NAMES = Names(actions=tuple(LETTERS), parts={}, goals={}, part_of_action={})
FREE = ["ABCDE", "ACBDE"] * 3  # B and C come in either order


def timed(steps, rng):
    """Each step takes about 3 s, after a wait of about 1 s."""
    times = np.cumsum(rng.uniform(0.8, 1.2, (len(steps), 2)) * [1, 3]).reshape(-1, 2)
    return Labelled(0, np.array([LETTERS.index(step) for step in steps]), *times.T)


def follower_of(examples, stated=()):
    rng = np.random.default_rng(0)
    pairs = np.array([[0, *map(LETTERS.index, pair)] for pair in stated], int).reshape(-1, 3)
    learnt = Examples.of([timed(steps, rng) for steps in examples], pairs, len(LETTERS), -1)
    return Follower(Procedure(learnt, ROW_S), NAMES, Calibration(noise=0.02), ROW_S)


def chances_of(letter):
    return np.where(np.array([*LETTERS, "."]) == letter, 0.97, 0.005)


def shown(steps):
    """A letter for each row. A dot is one more second of waiting."""
    return "".join("...." + step * 12 * (step != ".") for step in steps) + "..."


def watch(follower, rows, *, at_start=True):
    for row, letter in enumerate(rows):
        follower.step(chances_of(letter), row * ROW_S, at_start=at_start)
    return [f"{event.kind} {event.action}" for event in follower.events]


@pytest.mark.parametrize(
    ("examples", "steps", "events"),
    [
        (FREE, "ABCDE", ["done E"]),
        (FREE, "ACBDE", ["done E"]),
        (FREE, "ACDE", ["skipped B", "done E"]),
        (FREE, "BCDE", ["skipped A", "done E"]),
        (FREE, "ABDCE", ["skipped C", "misordered D", "done E"]),
        (FREE, "BACDE", ["skipped A", "misordered B", "done E"]),
        (FREE, "ABCED", ["skipped D", "done E", "misordered E"]),
        (FREE, "ABCDABCDE", ["skipped E", "done E"]),
        (FREE, "ABABCDE", ["done E"]),
        (FREE, "ABCDE" + "." * 60 + "ACBDE", ["done E"] * 2),
        (FREE, "ABC" + "." * 60 + "DE", ["overdue D", "done E"]),
        ([*FREE, "ABCDFE"], "ABCDE", ["done E"]),
        ([*FREE, "ABCDFE"], "ACBDFE", ["done E"]),
        (["ABC", "ABCD"] * 3, "ABCD", ["done D"]),
        (["ABC", "ABCD"] * 3, "ABC.....", ["done C"]),
        (["ABCBD"] * 4, "ABCBD" * 2, ["done D"] * 2),
        (["ABCBD"] * 4, "ABCD", ["skipped B", "done D"]),
        (["ABCDBCDE", "ABCDBCDBCDE"] * 2, "ABCDBDBCDE", ["skipped C", "done E"]),
        (["ABCDBCDE", "ABCDBCDBCDE"] * 2, "A" + "BCD" * 6 + "E", ["done E"]),
    ],
)
def test_events(examples, steps, events):
    assert watch(follower_of(examples), shown(steps)) == events


def test_a_stream_that_joins_in_mid_cycle_misses_only_what_it_could_have_seen():
    assert watch(follower_of(FREE), shown("CDE")[8:], at_start=False) == ["done E"]
    assert watch(follower_of(FREE), shown("CE")[8:], at_start=False) == ["skipped D", "done E"]


def test_a_stated_order_replaces_the_learnt_one():
    habit, stated = ["ABCD"] * 5, ["AB", "AC", "CD"]

    for middle in permutations("BCD"):
        events = watch(follower_of(habit, stated), shown("A" + "".join(middle)))
        faults = [] if middle.index("C") < middle.index("D") else ["skipped C", "misordered D"]
        assert [event for event in events if not event.startswith("done")] == faults
        assert len(events) == len(faults) + 1
    assert watch(follower_of(habit), shown("ACBD"))[0] == "skipped B"


def test_a_long_step_is_overdue_once_and_says_what_was_expected():
    follower = follower_of(FREE)

    events = watch(follower, shown("ABCDE").replace("C", "CCCCC"))

    assert events == ["overdue C", "done E"]
    assert re.fullmatch(r"to end within [45]\.\d s", follower.events[0].expected)


def test_a_flicker_is_neither_shown_nor_reported():
    follower, said = follower_of(FREE), []
    rows = shown("ABCDE").replace("BBBBBBBB", "BBBBBBEB").replace("DDDDDDDD", "DDDDDD.D")

    for row, letter in enumerate(rows):
        follower.step(chances_of(letter), row * ROW_S, at_start=True)
        said.append((LETTERS + ".")[follower.decoder.current])

    assert "".join(letter for letter, _ in groupby(said)) == ".A.B.C.D.E."
    assert [event.kind for event in follower.events] == ["done"]


def test_a_step_is_not_named_while_two_are_about_as_likely():
    decoder, said = Decoder(2, step_rows=10, wait_share=1), []

    for chances in [[0.52, 0.47, 0.01]] * 3 + [[0.1, 0.89, 0.01]] + [[0.01, 0.01, 0.98]] * 3:
        decoder.step(np.array(chances))
        said.append(decoder.current)
    for _ in range(8):
        decoder.step(np.array([0.52, 0.47, 0.01]))

    assert [step for step, _ in groupby(said)] == [2, 1, 2]
    assert decoder.current == 0  # doubt that lasts hides no step


def test_the_plan_follows_a_loop_and_its_ranges_hold_most_starts():
    rng, held = np.random.default_rng(1), []
    for _ in range(10):
        follower, true = follower_of(["ABCBD"] * 12), timed("ABCBD", rng)
        for time_s in np.arange(0, true.stops[-1], ROW_S):
            step = np.searchsorted(true.starts, time_s, "right") - 1
            letter = "ABCBD"[step] if step >= 0 and time_s < true.stops[step] else "."
            follower.step(chances_of(letter), time_s, at_start=True)
            if letter != "." and time_s > true.starts[step] + 1:
                plan = follower.plan(follower.next_chances())
                assert "".join(planned.action for planned in plan) == "ABCBD"[step + 1 :]
                assert all(a.start <= b.start for a, b in pairwise(plan))
                starts = true.starts[step + 1 :]
                held += [p.earliest <= s <= p.latest for p, s in zip(plan, starts, strict=True)]

    assert 0.7 < np.mean(held) < 0.97


@pytest.mark.parametrize(
    ("steps", "cycles"),
    [
        ("ABCBD" * 3, ["ABCBD"] * 3),
        ("ABCBD" * 4 + "AB", ["ABCBD"] * 4),
        ("ABCB" * 3, ["ABCB"] * 3),
        ("ABCABCD", ["ABCABCD"]),
        ("ABEABECDEABE", ["ABE", "ABE", "CDE", "ABE"]),
    ],
)
def test_one_long_recording_is_cut_into_its_cycles(steps, cycles):
    found = _cycles_of([ord(step) for step in steps], np.ones(len(steps) - 1))

    assert [steps[cycle] for cycle in found] == cycles


def test_segmentation_scores_of_a_worked_example():
    true = np.array([-1, 0, 0, 0, 0, 1, 1, 1, 1, -1])
    said = np.array([-1, 0, 0, 2, 0, 0, 1, 1, 1, 1])

    assert segmentation_scores([Track(true, said)]) == pytest.approx(
        {"now_frame_accuracy": 75, "now_edit": 50, "now_f1@50": 200 / 3, "now_idle_accuracy": 50}
    )


def test_a_shift_has_each_step_once_and_a_row_for_each_cycle(trained, tmp_path):
    steps = [*RECIPES["tea"], 0, 2, 3, 0, 1, *RECIPES["coffee"], 0]
    rows = np.load(write_procedure(tmp_path, {"a": (None, steps, None)}) / "features/a.npy")
    idle = np.random.default_rng(0).normal(0, 0.3, (120 * RATE, rows.shape[1]))
    places = [10 * RATE + 4, 20 * RATE + 4]  # in the tea, and after it
    first, second, third = np.split(rows, places)
    FeatureStore(tmp_path).write("a", np.concatenate([first, idle, second, idle, third]))

    run = foreact.run(
        tmp_path / "features/a.npy", model=trained("steps-compact"), out=tmp_path / "r"
    )

    def table(name):
        with (run / name).open(encoding="utf-8-sig") as file:
            return list(csv.DictReader(file))

    assert [row["action"] for row in table("bouts.csv")] == [f"a{step}" for step in steps]
    cycles = table("cycles.csv")
    assert [(row["goal"], row["outcome"], row["events"]) for row in cycles[:4]] == [
        ("tea", "done", "overdue: a3"),
        ("coffee", "done", "skipped: a4"),
        ("tea", "abandoned", ""),
        ("coffee", "done", ""),
    ]
    assert cycles[4]["outcome"] == "unfinished"
    assert float(cycles[0]["a1 (s)"]) == pytest.approx(2, abs=0.6)
    assert cycles[0]["a2 (s)"] == ""
    assert [row["expected"] for row in table("events.csv") if row["kind"] == "skipped"] == [
        "before a3"
    ]
    paused = next(result for result in read_results(run) if result.time > 125)
    assert (paused.now, paused.next[0].name, paused.checklist.done) == ((), "a3", ("a0", "a1"))


def test_order_csv_is_read_as_people_type_it(train, recipes, tmp_path):
    data = shutil.copytree(recipes, tmp_path / "data")
    (data / "order.csv").write_text("Goal;Before;After\nTea;A0;a1\ntea;a1;a1\n\n;a0;a4\n")

    examples = Examples.load(train(data, steps=1).read("procedure.npz"))

    assert examples.stated.tolist() == [[1, 0, 1], [0, 0, 4], [1, 0, 4]]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("tea,a0,a11", "order.csv:2: segments.csv has no 'a11'"),
        ("soup,a0,a1", "order.csv:2: segments.csv has no 'soup'"),
        ("tea,a0,a1\ntea,a1,a3\ntea,a3,a0", "order.csv:4: with the rows above, 'a0' must come"),
    ],
)
def test_a_wrong_order_csv_is_named(train, recipes, tmp_path, rows, message):
    data = shutil.copytree(recipes, tmp_path / "data")
    (data / "order.csv").write_text(f"goal,before,after\n{rows}\n")

    with pytest.raises(DataError, match=message):
        train(data)
