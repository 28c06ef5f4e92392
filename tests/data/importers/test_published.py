import io
import os
import pickle

import lmdb
import numpy as np
import polars as pl
import pytest
from PIL import Image
from scipy.io import savemat

from foreact.core.errors import DataError
from foreact.data.features import FeatureStore, read_features
from tests.support.labels import BOXES, act, cvat, cvat_box, cvat_task, cvat_track


def picture():
    Image.new("RGB", (160, 100)).save(file := io.BytesIO(), "png")
    return file.getvalue()


def test_jaad_has_ids_groups_behaviour_and_a_column_for_each_subset(write, imported):
    doing = [("standing", "not-crossing"), ("walking", "not-crossing"), ("walking", "crossing")]
    walker = (
        cvat_box(f, id="0_1_3b", action=doing[f // 3][0], cross=doing[f // 3][1]) for f in range(9)
    )
    tracks = cvat_track("pedestrian", *walker), cvat_track("people", cvat_box(0, id="0_1_4p"))
    write("annotations/video_0001.xml", cvat(*tracks, meta=cvat_task("data/video_0001.mp4")))
    write("split_ids/all_videos/train.txt", "video_0001\n")
    root = write("split_ids/default/test.txt", "video_0001\n").parents[2]
    made = imported(root, videos=None)

    assert [row[1:] for row in made.segments] == [
        (0.0, 0.1, "standing", "0_1_3b"),
        (0.1, 0.2, "walking", "0_1_3b"),
        (0.2, 0.3, "crossing", "0_1_3b"),
    ]
    assert set(made.data.segment_table["goal"]) == {"cross"}
    assert made.data.box_table.filter("ignore")["track"].to_list() == ["0_1_4p"]
    assert (made.summary.splits, made.data.rate("video_0001")) == (["default", "all_videos"], 30)


@pytest.mark.parametrize("protocol", [0, 2, 4, 5])
def test_act_pickles_of_any_protocol_with_frames_and_flow(write, imported, protocol):
    for number in range(1, 31):
        write(f"Frames/kitchen/{number:05}.png", picture())
    write("FlowBrox04/kitchen/00001.jpg", picture())
    made = imported(write("GT.pkl", act(protocol)), videos=None)

    assert (made.boxes, made.data.split("split1").test) == (BOXES, ["kitchen"])
    assert (made.data.root / "flow/kitchen/00001.jpg").is_file()


def test_a_pickle_from_python_2_holds_its_bytes_as_text(write, imported):
    data = np.array([[1, 10, 20, 39, 79]], "<f4").tobytes()
    array = (
        b"cnumpy.core.multiarray\n_reconstruct\n(cnumpy\nndarray\n(I0\ntS'b'\ntR(I1\n(I1\nI5\nt"
        b"cnumpy\ndtype\n(S'f4'\nI0\nI1\ntR(I3\nS'<'\nNNNI-1\nI-1\nI0\ntbI00\nS"
    ) + repr(data)[1:].encode() + b"\ntb"  # fmt: skip
    rest = b"S'train_videos'\n]S'test_videos'\n]S'nframes'\n}S'resolution'\n}"
    truth = (
        b"(S'labels'\n(S'stir'\nl" + rest + b"S'gttubes'\n(S'kitchen'\n(I0\n(" + array + b"lddd."
    )

    assert imported(write("GT.pkl", truth)).boxes == BOXES[:1]


def test_a_pickle_runs_nothing(write, imported, tmp_path):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with pytest.raises(DataError, match=r"it would run \w+.mkdir"):
        imported(write("GT.pkl", pickle.dumps({"labels": Maker()})))
    assert not (tmp_path / "made").exists()


def test_jhmdb_masks_set_the_boxes_and_the_labelled_frames(write, imported):
    mask = np.zeros((100, 160, 2), np.uint8)
    mask[20:80, 10:40] = 1
    savemat(write("puppet_mask/stir/a b/puppet_mask.mat", b""), {"part_mask": mask})
    for number in (1, 2, 3):
        write(f"Rename_Images/stir/a b/{number:05}.png", picture())
    write("sub_splits/stir_test_split1.txt", "a b.avi 1\n")
    made = imported(write("splits/stir_test_split1.txt", "a b.avi 2\n").parents[1], videos=None)

    assert made.boxes == [("stir/a b", frame, 10, 20, 40, 80, "stir", None) for frame in (0, 1)]
    assert made.data.labelled_frames("stir/a b").tolist() == [0, 1]
    assert made.data.split().test == ["stir/a b"]


def test_yowo_tracks_are_guessed_by_overlap(write, imported):
    left, right = "7 10 20 39 79\n", "7 100 10 139 89\n"
    write("labels/Fencing/v/00001.txt", left + right)
    write("labels/Fencing/v/00002.txt", right + left)
    made = imported(write("testlist.txt", "labels/Fencing/v/00001.txt\n").parent, videos=None)

    assert made.boxes[2] == ("Fencing/v", 1, 10, 20, 40, 80, "Fencing", "1")
    assert [len(tube.boxes) for tube in made.data.boxes("Fencing/v").tubes()] == [2, 2]
    assert made.data.split().test == ["Fencing/v"]


def test_assembly101_views_come_from_the_feature_stores(write, imported, tmp_path):
    header = "video,start_frame,end_frame,action_cls,verb_cls,noun_cls,toy_name,is_shared\n"
    write("coarse-annotations/coarse_labels/assembly_s.txt", "000\t0060\tattach wheel\t\n")
    table = write(
        "fine-grained-annotations/validation.csv", f"{header}s,60,90,pick up a,pick up,a,suv,0"
    )
    (tmp_path / "tsm").mkdir()
    for view in ("C1_rgb", "C2_rgb"):
        with lmdb.open(str(tmp_path / "tsm" / view)) as store, store.begin(write=True) as writing:
            for video, number in (("s", 1), ("s", 3), ("t", 9)):
                key = f"{video}/{view}/{view}_{number:010}.jpg"
                writing.put(key.encode(), np.full(4, number, "f4").tobytes())
    made = imported(table.parents[1], videos=None, features=tmp_path / "tsm")
    features = read_features(FeatureStore(made.data.root).path("s/C2_rgb"))

    assert made.data.segment_table.select(
        "video", "start", "view", "recording", "goal", "goal2"
    ).rows() == [
        (f"s/{view}", 1, view, "s", "attach wheel", "assembly suv") for view in ("C1_rgb", "C2_rgb")
    ]
    assert (features.rows[:, 0].tolist(), features.present.tolist()) == (
        [1, 0, 3],
        [True, False, True],
    )
    assert FeatureStore(made.data.root).info().rate == 30


def test_frame_lists_need_a_rate_and_turn_their_features(write, imported):
    root = write("groundTruth/v.txt", "SIL\npour\npour\nstir\n").parents[1]
    np.save(write("features/v.npy", b""), np.zeros((6, 4), "f4"))
    with pytest.raises(DataError, match="--fps"):
        imported(root, videos=None)
    made = imported(root, videos=None, fps=2)

    assert [row[1:4] for row in made.segments] == [(0.5, 1.5, "pour"), (1.5, 2, "stir")]
    assert read_features(FeatureStore(made.data.root).path("v")).rows.shape == (4, 6)


def test_epic_kitchens_official_tables(write, imported):
    header = (
        "narration_id,participant_id,video_id,start_timestamp,stop_timestamp,verb_class,noun_class"
    )
    write("EPIC_100_validation.csv", f"{header}\nP18_01_0,P18,P18_01,00:01:02.50,00:01:03.00,1,0")
    write("EPIC_100_verb_classes.csv", "id,key\n0,take\n1,put")
    write("EPIC_100_unseen_participant_ids_validation.csv", "participant_id\nP18")
    made = imported(write("EPIC_100_noun_classes.csv", "id,key\n0,tap").parent, videos=None)

    assert made.segments == [("P18_01", 62.5, 63, "put tap", None)]
    assert made.data.segment_table.select("unseen", "tail").row(0) == (True, False)


@pytest.mark.parametrize(
    ("folder", "videos", "segments", "classes", "goals", "tests"),
    [
        ("breakfast", 1712, 11_656, 47, 10, 252),
        ("50salads", 50, 999, 17, 0, 10),
        ("epic-kitchens-100", 633, 67_217 + 9668, 3806, 0, 138),
        ("assembly101/coarse-annotations", 265, 6409, 199, 30, 61),
    ],
)
def test_real_files_give_their_published_counts(
    shared, imported, folder, videos, segments, classes, goals, tests
):
    made = imported(shared / "data/labels" / folder, videos=None)
    table = made.data.segment_table

    assert (len(made.data.videos), len(table) + sum(made.dropped.values())) == (videos, segments)
    assert (table["action"].n_unique(), table["goal"].drop_nulls().n_unique()) == (classes, goals)
    assert len(made.data.split().test) == tests


def test_real_assembly101_actions_have_both_goal_levels(shared, imported):
    table = imported(shared / "data/labels/assembly101", videos=None).data.segment_table
    labelled = table.select(pl.col("goal", "goal2").is_not_null().mean()).row(0)

    assert (len(table), table["video"].n_unique()) == (15_699, 62)
    assert min(labelled) > 0.9
