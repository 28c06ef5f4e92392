"""Each shipped model keeps its score on a fixed sample of real test data.

A limit is just short of the sample's own score, to allow for another CPU's rounding. The whole test
sets' scores are in docs/results.md.
"""

import tarfile

import pytest

import foreact


@pytest.fixture(scope="module")
def jaad(shared, tmp_path_factory):
    """Every fourth video of JAAD's training and test parts."""
    source, root = shared / "data/jaad", tmp_path_factory.mktemp("jaad")
    lists, kept = root / "labels/split_ids/default", set()
    lists.mkdir(parents=True)
    for part in ("train.txt", "test.txt"):
        videos = (source / "split_ids/default" / part).read_text().split()[::4]
        (lists / part).write_text("\n".join(videos))
        kept |= {f"annotations/{video}.xml" for video in videos}
    with tarfile.open(source / "annotations.tar.xz") as archive:
        archive.extractall(root / "labels", (file for file in archive if file.name in kept))
    foreact.import_labels(root / "labels", out=root / "data")
    return root / "data"


def test_jhmdb_finds_and_names_a_test_clip_of_each_class(shared, tmp_path):
    whole = foreact.Dataset(shared / "data/jhmdb")
    clips = {video.partition("/")[0]: video for video in whole.split("split1").test}.values()
    (tmp_path / "videos").symlink_to(whole.root / "videos")
    (tmp_path / "boxes.csv").symlink_to(whole.root / "boxes.csv")
    (tmp_path / "splits.csv").write_text("video,main\n" + "".join(f"{c},test\n" for c in clips))

    scores = foreact.evaluate(tmp_path, "jhmdb", workers=1)

    assert scores["videos"] == 21
    assert scores["video_map@0.5"] > 83  # of 88.4; a clip is worth 4.8
    assert scores["video_map@0.5:0.95"] > 50  # of 54.1
    assert scores["accuracy"] > 76  # of 81.0
    assert scores["person_ap@0.5"] > 96  # of 97.6
    assert scores["shown_precision"] > 93  # of 98.1
    assert scores["shown_coverage"] > 43  # of 47.9


def test_motion_forecasts_pedestrians(jaad):
    scores = foreact.evaluate(jaad, "motion")

    assert scores["windows"] == 2584
    assert scores["mse@0.5s"] < 83  # of 81.0; constant velocity has 143
    assert scores["mse@1.5s"] < 1470  # of 1,442; constant velocity has 2,292
    assert 75 < scores["spread_coverage"] < 85


def test_street_tells_what_pedestrians_do(jaad):
    scores = foreact.evaluate(jaad, "street")

    assert scores["samples"] == 1249
    assert scores["now_top1"] > 55  # of 56.4; the class prior has 43.7
    assert scores["action_top1"] > 55  # of 56.8, and 45.7
    assert scores["goal_top1"] > 63  # of 64.1, and 49.7
    assert scores["per_class"]["onset_f1"]["crossing"] > 19.5  # of 20.6, and 17.7
