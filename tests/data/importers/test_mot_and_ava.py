import numpy as np
import pytest
from PIL import Image

from foreact.core.errors import DataError
from tests.support.labels import AVA_NAMES


def test_a_sequence_is_one_based_unsorted_and_has_its_own_rate(write, imported):
    rows = "2,4,-9,21,30,60,1,1,1\n1,4,11,21,30,60,1,1,0.8\n1,5,1,1,9,9,0,1,1\n"
    rows += "1,6,1,1,9,9,1,7,1\n1,7,1,1,9,9,0,3,1\n1,8,1,1,9,9,0,6,1\n"
    write("train/S1/gt/gt.txt", rows)
    write("train/S1/det/det.txt", "1,-1,1,1,9,9,0.9")
    info = "[Sequence]\nframeRate=7\nseqLength=2\nimWidth=160\nimHeight=100\nimDir=im\n"
    sequence = write("train/S1/seqinfo.ini", info).parent
    (sequence / "im").mkdir()
    for name in ("1.jpg", "2.jpg"):
        Image.fromarray(np.zeros((100, 160, 3), np.uint8)).save(sequence / "im" / name)
    made = imported(sequence.parent, videos=None)

    assert made.boxes[0] == ("S1", 0, 10, 20, 40, 80, "person", "4")
    assert made.boxes[-1][1:3] == (1, -10)
    assert made.data.boxes("S1").ignore.tolist() == [False, True, True, False]
    assert made.dropped == {"boxes of vehicles, occluders and other things": 2}
    assert [frame.time_s for frame in made.data.open("S1")] == [0, 1 / 7]


def test_mot20_forgives_class_six(write, imported):
    made = imported(write("MOT20-01/gt/gt.txt", "1,8,1,1,9,9,1,6,1"), videos=None)
    assert made.data.boxes("MOT20-01").ignore.tolist() == [True]


def test_the_eighth_of_ten_columns_is_no_class(write, imported):
    made = imported(write("kitchen.txt", "1,4,11,21,30,60,1,3,7.5,0"))
    assert (len(made.boxes), made.dropped) == (1, {})


def test_cvats_export_names_classes_and_leaves_pixels_alone(write, imported):
    write("gt/labels.txt", "stir\npour\n")
    made = imported(write("gt/gt.txt", "1,-1,11,21,30,60,1,2,1"))
    assert made.boxes == [("kitchen", 0, 11, 21, 41, 81, "pour", None)]


def test_detections_are_not_tracks(write, imported):
    with pytest.raises(DataError, match="run --detections"):
        imported(write("det.txt", "1,-1,11,21,30,60,0.9,-1,-1,-1"))


def test_the_real_street_video(shared, imported):
    made = imported(shared / "data/mot/PETS09-S2L1", videos=None)

    assert (len(made.boxes), len({row[7] for row in made.boxes})) == (4650, 19)
    assert made.data.facts("PETS09-S2L1").frames == 795


def test_one_persons_actions_share_a_box_and_exclusions_are_unlabelled(write, imported):
    rows = "kitchen,0,0.1,0.2,0.4,0.9,2,0\nkitchen,0,0.101,0.2,0.4,0.9,4,0\n"
    rows += "kitchen,0,0.1,0.2,0.4,0.9,3,0\nkitchen,1,0.1,0.2,0.4,0.9,2,0\nkitchen,2\n"
    write("names.pbtxt", AVA_NAMES)
    write("ava_excluded_timestamps.csv", "kitchen,0001\n")
    made = imported(write("ava.csv", rows).parent)

    assert made.boxes == [
        ("kitchen", 0, 16, 20, 64, 90, action, "0") for action in ("pour", "stir")
    ]
    assert made.data.labelled_frames("kitchen").tolist() == [0, 20]
    assert sorted(made.dropped.values()) == [1, 1]


def test_official_seconds_are_never_assumed(write, imported):
    path = write("ava.csv", "kitchen,0902,0.1,0.2,0.4,0.9,2\n")

    for options in ({}, {"videos": None, "fps": 30, "size": (160, 100)}):
        with pytest.raises(DataError, match="--offset"):
            imported(path, **options)
    assert imported(path, offset=900).boxes[0][1] == 20


def test_scores_are_no_ids_and_a_name_may_start_with_a_dash(write, imported):
    path = write("ava.csv", "-5KQ,1,0.1,0.2,0.4,0.9,2,0.75\n")
    made = imported(path, videos=None, fps=25, size=(160, 100))

    assert made.boxes == [("-5KQ", 25, 16, 20, 64, 90, "2", None)]
    assert made.data.box_table["model_labelled"].all()


def test_ava_as_a_spreadsheet_saves_it_with_decimal_commas(write, imported):
    made = imported(write("ava.csv", "kitchen;1;0,1;0,2;0,3;0,8;2;1"))
    assert made.boxes == [("kitchen", 10, 16, 20, 48, 80, "2", "1")]


def test_a_sequences_facts_are_read_whatever_ends_its_lines(write, imported):
    write("s/seqinfo.ini", '[Sequence]\r  name="hall"\r  frameRate=7\r')
    made = imported(write("s/gt/gt.txt", "1,4,11,21,30,60,1,1,1"), videos=None)
    assert made.data.rate("hall") == 7


def test_two_people_with_one_id_both_stay(write, imported):
    rows = "kitchen,1,0.1,0.1,0.3,0.9,1,1\nkitchen,1,0.6,0.1,0.8,0.9,1,1\nkitchen,2,0,0,0.5,1,1,1\n"
    made = imported(write("ava.csv", rows), fps=25)

    assert [(row[2], row[7]) for row in made.boxes] == [(16, None), (96, None), (0, "1")]
    assert "two places at second 1" in " ".join(made.summary.notes)
    assert "--fps was not used" in " ".join(made.summary.notes)
