import shutil

import pytest

from foreact.core.errors import DataError, VideoError


@pytest.fixture
def read(write, imported):
    return lambda text, **options: imported(write("t.csv", text), **options)


@pytest.mark.parametrize(
    "text",
    [
        "File name;Frame;Left;Top;Width;Height;Class\nC:\\v\\KITCHEN.MP4;5;16;20;32;60;stir",
        "time,xmin,ymin,xmax,ymax,action\n0:00.55,0.1,0.2,0.3,0.8,stir",
    ],
)
def test_boxes_under_other_names_and_units(read, text):
    assert read(text).boxes == [("kitchen", 5, 16, 20, 48, 80, "stir", None)]


@pytest.mark.parametrize(
    "text",
    [
        "Clip;Onset;Offset;Behaviour\nkitchen;0:00,5;2;stir",
        "Start（s）,End（s）,label\n0.5,2,stir",
        "start,duration,label\n0.5,1.5,stir",
        "video,start frame,end frame,step\nkitchen.mp4,5,19,stir",
        "Start (frames),End (frames),step\n5,19,stir",
        "start,end,action\n00:00:00:05,00:00:02:00,stir",
        "start (ms),duration (min),action\n500,0.025,stir",
    ],
)
def test_segments_under_other_names_and_units(read, text):
    assert read(text).segments == [("kitchen", 0.5, 2, "stir", None)]


def test_a_table_of_videos_and_classes_labels_whole_clips(read):
    made = read("File;Class\nkitchen.mp4;stir")

    assert made.segments == [("kitchen", 0, 3, "stir", None)]
    assert made.data.is_clips
    assert not read("start,end,action\n0,1,stir\n1,2,pour").data.is_clips
    with pytest.raises(DataError, match="no labels in a format that is known"):
        read("video,action,anfang,ende\nkitchen,stir,0,1")
    with pytest.raises(DataError, match=r"length of kitchen.*--videos"):
        read("video,action\nkitchen,stir", videos=None)


def test_a_video_with_segments_alone_is_not_taken_for_an_empty_one(write, imported):
    boxes = write("b.csv", "video,frame,x1,y1,x2,y2\na,0,1,1,9,9\na,1,1,1,9,9")
    made = imported(boxes, write("s.csv", "video,start,end,action\na,0,1,x\nb,0,1,x"), videos=None)

    assert made.data.labelled_frames("a") is None
    assert made.data.labelled_frames("b").tolist() == []


def test_the_user_names_the_columns_of_action_and_goal(read):
    made = read("start,end,action,hands,dish\n0,1,no,stir,tea", action=["hands"], goal="dish")
    assert made.data.segment_table.select("action", "goal").rows() == [("stir", "tea")]


def test_a_column_under_an_unknown_name_is_reported(read):
    assert (
        "Columns not used: Klasse." in read("frame,x1,y1,x2,y2,Klasse\n0,1,1,9,9,a").summary.notes
    )


def test_sparse_rows_leave_the_frames_between_unlabelled(read):
    made = read("frame,x1,y1,x2,y2\n0,1,1,9,9\n10,,,,\n20,1,1,9,9\n20,1,1,9,9\n20,170,1,180,9")

    assert made.data.labelled_frames("kitchen").tolist() == [0, 10, 20]
    assert [row[1] for row in made.boxes] == [0, 20]
    assert made.dropped == {"boxes outside the picture": 1, "boxes that were repeated": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("frame,x1,y1,x2,y2\n1,1,1,9,9\n30,1,1,9,9", r":3: a box is on frame 30.*--first-frame 1"),
        ("frame,x1,y1,x2,y2\n1,9,1,2,9", ":2: the box 9,1,2,9 is reversed"),
        ("start,end,action\n5,19,stir", r":2: .*ends at 3 s.*start_frame"),
        ("start,end,action\n2,1,stir", ":2: 'stir' in kitchen lasts from 2 to 1 s"),
        ("video,start,end,action\nkitchn,0,1,stir", r"Did you mean 'kitchen'.*--skip-missing"),
        ("video,start,end,action\na/kitchen,0,1,x\nb/kitchen,0,1,y", "would both be"),
        ("start,end,action,split\n0,1,a,train\n1,2,a,test", "in both"),
        ("video,start,end,action\nD:/a/kitchen,0,1,x\nD:/b/kitchen,0,1,y", "would both be"),
        ("start,end,action\n00:00:00:00,00:00:01:15,a", ":2: 00:00:01:15 is no timecode at 10"),
        ("frame,x1,y1,x2,y2\n0,0,0,.5,.5\n1,0,0,.5,.5\n2,1,1,9,9", ":4: .*most are in shares"),
        ('[{"video": "a.mp4", "box": [], "annotation_id": 1}]', "JSON-MIN.*as JSON"),
        ("annotation_id,annotator,box,video\n1,1,[],a.mp4", "Label Studio's CSV.*as JSON"),
        ('{"project_format_version": "7.0"}', "a BORIS project.*Aggregated events"),
        ("", "the file is empty"),
        ("1,4,n/a,21,30,60,1,1,1", ":1: left is 'n/a'"),
        ("kitchen,0,n/a,0,1,1,2,1\nkitchen,1,0,0,1,1,2,1", ":1: x1 is 'n/a'"),
        ("kitchen,0,10,20,40,80,2,1", ":1: corners are .* Give shares"),
        ("hands\t\tn/a\t1.0\t1.0\tstir\nhands\t\t1.0\t2.0\t1.0\tpour", ":1: begin, end and dur"),
        ("who,what\n1,2", "no labels in a format that is known"),
    ],
)
def test_wrong_labels_are_refused_and_nothing_is_left(read, tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        read(text)
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_missing_videos_are_skipped_only_when_asked(read):
    made = read("video,start,end,action\nkitchen,0,1,a\ngone,0,1,b", skip_missing=True)
    assert (made.data.videos, list(made.dropped.values())) == (["kitchen"], [1])


def test_the_one_video_takes_only_its_own_rows(read, videos):
    one = videos / "kitchen.mp4"
    made = read("video,start,end,action\nhall,0,1,a\nkitchen,1,2,b", videos=one, skip_missing=True)

    assert made.segments == [("kitchen", 1, 2, "b", None)]
    with pytest.raises(DataError, match="no video 'hall'"):
        read("video,start,end,action\nhall,0,1,a", videos=one)


@pytest.mark.parametrize(("own", "other"), [("fall-03", "fall-01"), ("kitchen", "hall")])
def test_a_table_named_for_another_video_is_not_given_to_the_only_one(
    write, imported, videos, tmp_path, own, other
):
    video = shutil.copy(videos / "kitchen.mp4", tmp_path / f"{own}.mp4")
    write(f"{other}.csv", "start,end,action\n0,1,a")
    folder = write(f"{own}.csv", "start,end,action\n1,2,b").parent

    assert imported(folder, videos=video, skip_missing=True).segments == [(own, 1, 2, "b", None)]


def test_one_box_that_overshoots_leaves_shares_as_shares(read):
    made = read("frame,x1,y1,x2,y2\n0,0.1,0.2,0.3,0.8\n1,0.5,0.5,1.05,1.2")
    assert [row[2:6] for row in made.boxes] == [(16, 20, 48, 80), (80, 50, 168, 120)]


def test_frames_count_at_the_stated_rate_and_boxes_at_the_stated_size(read):
    rows = "".join(f"{frame},{2 * frame},20,100,80\n" for frame in range(10, 14))
    made = read(f"frame,x1,y1,x2,y2\n{rows}", fps=20, size=(320, 200))

    assert [row[1:6] for row in made.boxes] == [(5, 10, 10, 50, 40), (6, 12, 10, 50, 40)]
    assert read("start_frame,end_frame,action\n30,59,a", fps=60).segments[0][1:3] == (0.5, 1)


@pytest.mark.parametrize(
    ("code", "offset", "frame"),
    [("00:01:02:15", 0, 1875), ("00:10:00;00", 0, 17982), ("01:01:00;02", 3600, 1800)],
)
def test_a_timecode_at_29_97_counts_frames(read, code, offset, frame):
    rate = 30000 / 1001
    made = read(f"start,duration,action\n{code},1,a", videos=None, fps=rate, offset=offset)
    assert made.segments[0][1] == pytest.approx(frame / rate)


def test_every_level_of_goal_is_kept(read):
    made = read("start,end,action,Goal 1,goal2,goal3\n0,1,a,b,c,d")
    assert made.data.segment_table.select("goal", "goal2", "goal3").rows() == [("b", "c", "d")]


def test_videos_of_one_name_in_two_folders_stay_apart(read, videos, tmp_path):
    text = "video,start,end,action\nD:/day1/cam.mp4,0,1,a\nD:/day2/cam.mp4,0,1,b"
    for day in ("day1", "day2"):
        (tmp_path / "v" / day).mkdir(parents=True)
        shutil.copy(videos / "kitchen.mp4", tmp_path / "v" / day / "cam.mp4")

    assert read(text, videos=tmp_path / "v").data.videos == ["day1/cam", "day2/cam"]
    assert len(read(text, videos=None).data.videos) == 2
    with pytest.raises(DataError, match="could be"):
        read("video,start,end,action\ncam,0,1,a", videos=tmp_path / "v")


def test_class_folders_give_whole_clips_and_their_parts(write, imported, videos):
    for name in ("train/sit/a", "train/run/a", "test/run/b"):
        root = write(f"{name}.mp4", (videos / "kitchen.mp4").read_bytes()).parents[2]
    made = imported(root, videos=None)

    assert made.segments[0] == ("test/run/b", 0, 3, "run", None)
    assert (made.data.source, made.data.split().test) == ("clips", ["test/run/b"])

    write("train/run/broken.mp4", "no video")
    with pytest.raises(VideoError, match=r"broken.mp4.*--skip-missing"):
        imported(root, videos=None)
    assert imported(root, videos=None, skip_missing=True).segments == made.segments
