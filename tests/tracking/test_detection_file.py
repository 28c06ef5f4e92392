import pytest

from foreact.core.errors import DataError
from foreact.tracking.detection_file import read_detections

TABLE = "video,frame,x1,y1,x2,y2,label,score\n"


def read(tmp_path, text, source="clips/a.mp4"):
    path = tmp_path / "det.txt"
    path.write_text(text)
    return read_detections(path, source)


@pytest.mark.parametrize(
    "text",
    [
        "3,-1,11,21,30,60,0.9,-1,-1,-1\n",
        "3,7,11,21,30,60,0.9\r\n\r\n",
        "sep=;\nMy boxes;;\n# by a, b\n3;-1;11;21;30;60;0,9\n",
        "3.0,-1,11,21,30,60,90\n",
        f"{TABLE}a,2,10,20,40,80,walk,0.9\na,2,10,20,40,80,wave,0.9\nb,2,1,1,9,9,walk,1\n",
        "FRAME,X1,Y1,X2,Y2,SCORE\n2,10,20,40,80,0.9\n",
        "Frame;X1;Y1;X2;Y2;Confidence\n2;10;20;40;80;0,9\n",
    ],
)
def test_every_form_gives_the_same_box(tmp_path, text):
    given = read(tmp_path, text)

    assert [len(given.on(frame)) for frame in range(4)] == [0, 0, 1, 0]
    assert given.on(2).boxes.tolist() == [[10, 20, 40, 80]]
    assert given.on(2).scores.tolist() == [0.9]


@pytest.mark.parametrize("ending", ["", ",-1,-1,-1,-1"])
def test_boxes_without_scores_are_sure(tmp_path, ending):
    assert read(tmp_path, f"1,-1,1,1,5,5{ending}\n").on(0).scores.tolist() == [1]


@pytest.mark.parametrize(("stray", "read_as"), [(1.0000001, 1), (-1e-7, 0), (-1, 1)])
def test_one_stray_score_leaves_the_others_alone(tmp_path, stray, read_as):
    given = read(tmp_path, f"1,-1,1,1,5,5,0.9\n1,-1,9,9,5,5,{stray}\n")
    assert given.on(0).scores.tolist() == [0.9, read_as]


def test_a_video_is_known_by_its_place_on_another_machine(tmp_path):
    assert read(tmp_path, f"{TABLE}D:\\films\\A.MP4,0,1,1,2,2,p,1\nb,5,1,1,2,2,p,1\n").frames == 1


def test_the_longest_name_that_ends_the_path_picks_the_rows(tmp_path):
    text = f"{TABLE}a,0,1,1,2,2,p,1\nclips/a,1,1,1,2,2,p,1\nlips/a,2,1,1,2,2,p,1\n"

    assert read(tmp_path, text).frames == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,-1,1,1,5,5,1\n", "det.txt:1: frame is 0. MOT text counts frames from 1"),
        ("1,-1,1,1,5,5,1\n2,-1,1,1,-5,5,1\n", "det.txt:2: the box is -5 by 5"),
        ("1,-1,1,1\n", "det.txt:1: width is empty"),
        (f"{TABLE}a,0,9,1,2,2,p,1\n", "det.txt:2: the box 9,1,2,2 is reversed"),
        (f"{TABLE}b,0,1,1,2,2,p,1\nc,0,1,1,2,2,p,1\n", "no rows for the video 'a'"),
        (f"{TABLE}a,0,1,1,2,2,p,1\nA,1,1,1,2,2,p,1\n", "det.txt:3: the video 'A' is spelt"),
        (f"{TABLE}kitchen,0,1,1,2,2,p,1\n", "no rows for the video 'a'"),
        (f"{TABLE}day2/a,0,1,1,2,2,p,1\n", "no rows for the video 'a'"),
        (f"{TABLE}a,0,0.1,0.1,0.5,0.5,p,1\n", "shares of the picture"),
        ("1,-1,1,1,5,5,0.9\n2,-1,1,1,5,5,0.8\n3,-1,1,1,5,5,85\n", "det.txt:3: score is 85"),
        (TABLE, "holds no detections"),
    ],
)
def test_a_wrong_file_is_named_with_its_line(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        read(tmp_path, text)


def test_detections_past_the_last_frame_are_refused(tmp_path):
    given = read(tmp_path, "11,-1,1,1,5,5,1\n1,-1,1,1,5,5,1\n")

    given.check_length(11)
    with pytest.raises(DataError, match="txt:1: frame 11 does not exist: the video has 10 frames"):
        given.check_length(10)
