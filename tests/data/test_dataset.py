import json
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreact.core.errors import DataError
from foreact.data.dataset import Dataset
from foreact.data.holdout import film_of
from foreact.data.metadata import VideoMetadata, as_runs
from foreact.data.splits import PARTS
from tests.support.labels import BOX_HEADER, lines


@pytest.fixture
def steps(write):
    """A data set of one step in each video."""

    def make(names, end_s=5, splits=None):
        rows = [(name, 0, end_s, name.partition("/")[0] if "/" in name else "a") for name in names]
        if splits:
            write("splits.csv", splits)
        return Dataset(
            write("segments.csv", lines([("video", "start", "end", "action"), *rows])).parent
        )

    return make


def test_missing_parts_are_held_out_by_film_and_class(steps):
    names = [f"{a}/{a}film{f}_clip{c}" for a in ("sit", "run") for f in range(10) for c in (1, 2)]
    data = steps(names)
    split = data.split()
    films = [{film_of(name, name[:3]) for name in getattr(split, part)} for part in PARTS]

    assert [len(getattr(split, part)) for part in PARTS] == [28, 4, 8]
    assert sum(map(len, films)) == len(set.union(*films)) == 20
    assert {name[:3] for name in split.test} == {"sit", "run"}
    assert data.split(seed=1).test == split.test
    assert data.split(seed=1).val != split.val


def test_a_class_name_is_not_taken_for_a_film(steps):
    assert len(steps([f"sit/sit_clip{n}" for n in range(10)]).split().test) == 2


def test_the_same_name_in_two_folders_is_two_films_unless_they_are_classes():
    assert film_of("monday/door_clip1", "sit") != film_of("friday/door_clip1", "sit")
    assert film_of("day/sit/door_clip1", "sit") == film_of("day/run/door_clip2", "run")


@pytest.mark.parametrize("seed", range(6))
def test_a_held_out_video_stays_held_out_as_the_data_grows(steps, seed):
    rng, kinds = np.random.default_rng(seed), ("sit", "run", "wave")
    numbers = rng.integers(10**6, size=30) if seed % 2 else range(30)
    names = [f"{kind}/take{number}" for number in numbers for kind in kinds]

    tests = [set(steps(names[:count]).split().test) for count in (18, 19, 24, 40, 90)]

    assert all(earlier <= later for earlier, later in pairwise(tests))
    assert tests[0]
    assert 10 <= len(tests[-1]) <= 26


def test_the_test_part_of_the_first_version_can_still_be_found(steps):
    names = [f"{kind}/day{n % 2}/film{n // 2}_clip1" for kind in ("sit", "run") for n in range(10)]

    assert steps(names).split(as_in_0_1=True).test == [
        "run/day0/film1_clip1",
        "run/day1/film1_clip1",
        "sit/day0/film1_clip1",
        "sit/day1/film1_clip1",
    ]


def test_a_few_long_videos_are_split_by_time_with_gaps(steps):
    split = steps(["a", "b"], end_s=100).split()
    train, val, test = (split.span(part, "a") for part in PARTS)

    assert split.train == split.val == split.test == ["a", "b"]
    assert (train.start_s, train.end_s) == pytest.approx((0, 68.2))
    assert (val.start_s, val.end_s, test.start_s) == pytest.approx((70.2, 78, 80))
    frames = np.arange(3000)
    for span in (train, val, test):
        assert abs(span.holds_frames(frames).sum() - span.holds_times(frames / 30).sum()) <= 1
    assert sum(span.holds_frames(frames).astype(int) for span in (train, val, test)).max() == 1


def test_four_long_videos_are_kept_whole(steps):
    days = [f"day{number}" for number in range(1, 5)]
    split = steps(days, end_s=100).split()

    assert sorted(split.train + split.val + split.test) == days
    assert (len(split.val), len(split.test), split.spans) == (1, 1, {})


def test_naming_only_test_videos_trains_on_the_other_films(steps):
    splits = "Video;Notes;Mine\nx_part1;dark;Testing\na;;\n"
    split = steps(["x_part1", "x_part2", "a", "b", "c"], splits=splits).split()

    assert (split.name, split.test) == ("Mine", ["x_part1"])
    assert sorted(split.train + split.val) == ["a", "b", "c"]


def test_a_misspelt_part_names_its_line(steps):
    with pytest.raises(DataError, match=r"splits.csv:3: 'trian'"):
        steps(["a", "b"], splits="video,s\na,test\nb,trian").split()


def test_features_alone_are_a_data_set_that_splits(write):
    root = write("features.json", '{"rate": 1}').parent
    for number in range(10):
        write(f"features/take{number}.npy", b"")

    assert len(Dataset(root).split().test) == 2


def test_facts_hold_for_every_video_unless_one_says_otherwise(steps, write):
    facts = {"every_video": {"rate": 25}, "videos": {"a": {"rate": 5, "labelled": [[0, 11, 5]]}}}
    write("dataset.json", json.dumps(facts))
    data = steps(["a", "b"])

    assert (data.rate("a"), data.rate("b")) == (5, 25)
    assert data.labelled_frames("a").tolist() == [0, 5, 10]
    assert data.labelled_frames("b") is None


def test_the_gaps_of_a_sparse_table_are_not_labelled(write):
    frames = {"sparse": (0, 30, 60), "dense": (0, 1, 2, 60)}
    rows = [(video, f, 1, 1, 9, 9, "sit") for video, each in frames.items() for f in each]
    data = Dataset(write("boxes.csv", lines([BOX_HEADER[:7], *rows])).parent)

    assert data.labelled_frames("sparse").tolist() == [0, 30, 60]
    assert data.labelled_frames("dense") is None


def test_a_newer_format_is_refused(steps, write):
    write("dataset.json", '{"format": 2, "novelty": 1}')
    with pytest.raises(DataError, match="format 2"):
        steps(["a"]).rate("a")


@given(st.sets(st.integers(0, 40)))
def test_runs_give_back_their_frames(frames):
    runs = as_runs(np.array(sorted(frames), int))
    assert VideoMetadata(labelled=runs).labelled_frames().tolist() == sorted(frames)
