import pytest

from foreact.core.errors import DataError
from tests.support.labels import cvat, cvat_task
from tests.support.labels import cvat_box as box
from tests.support.labels import cvat_track as track


@pytest.fixture
def read(write, imported):
    return lambda text, **options: imported(write("annotations.xml", text), **options)


def frames(made):
    return [row[1] for row in made.boxes]


def test_outside_is_absent_and_nothing_is_extended(read):
    boxes = box(1), box(2, keyframe=0, more='occluded="1"'), box(3, outside=1), box(8), box(10)
    made = read(cvat(track("stir", *boxes), track("pour", box(20))))

    assert [(row[1], row[7]) for row in made.boxes] == [
        *((f, "1") for f in (1, 2, 8, 10)),
        (20, "2"),
    ]
    assert made.data.boxes("kitchen").interpolated.tolist() == [False, True, False, False, False]


def test_start_and_step_are_not_applied_again_and_skipped_frames_are_unlabelled(read):
    meta = cvat_task(
        frames=3, more="<start_frame>4</start_frame><frame_filter>step=5</frame_filter>"
    )
    made = read(cvat(track("stir", box(4), box(9)), meta=meta))

    assert frames(made) == [4, 9]
    assert made.data.labelled_frames("kitchen").tolist() == [4, 9, 14]


def test_a_project_shifts_frames_within_each_subset(read):
    stepped = "<start_frame>10</start_frame><frame_filter>step=5</frame_filter>"
    tasks = [
        cvat_task("a.mp4", 100, "<id>4</id><subset>Train</subset>"),
        cvat_task("b.mp4", 4, f"<id>5</id><subset>Train</subset>{stepped}"),
        cvat_task("c.mp4", 50, "<id>6</id><subset>Train</subset>"),
        cvat_task("d.mp4", 50, "<id>2</id><subset>Test</subset>"),
        cvat_task("untouched.mp4", 50, "<id>3</id><subset>Test</subset>"),
    ]
    places = {4: 10, 5: 110, 6: 140, 2: 10}
    tracks = [track("stir", box(frame), more=f'task_id="{task}"') for task, frame in places.items()]
    made = read(
        cvat(*tracks, meta=f"<project><tasks>{''.join(tasks)}</tasks></project>"), videos=None
    )

    assert [row[:2] for row in made.boxes] == [(name, 10) for name in "abcd"]
    assert made.data.split().test == ["d"]
    assert made.dropped == {"tasks in which nothing is labelled": 1}


def test_jobs_have_no_name_and_cover_only_their_own_frames(write, imported):
    def job(start):
        meta = f"<job><size>5</size><start_frame>{start}</start_frame></job>"
        return write(f"job{start}.xml", cvat(track("stir", box(start)), meta=meta))

    made = imported(job(0), job(20))

    assert [(row[0], row[1], row[7]) for row in made.boxes] == [
        ("kitchen", 0, "1"),
        ("kitchen", 20, "2"),
    ]
    assert made.data.labelled_frames("kitchen").tolist() == [*range(5), *range(20, 25)]


def test_checkboxes_are_several_actions_and_false_is_none(read):
    ticks = [("true", "true"), ("false", "true"), ("false", "false")]
    made = read(cvat(track("cook", *(box(f, stir=s, talk=t) for f, (s, t) in enumerate(ticks)))))

    assert [(row[1], row[6]) for row in made.boxes] == [
        (0, "stir"),
        (0, "talk"),
        (1, "talk"),
        (2, "person"),
    ]


def test_an_unclear_attribute_is_asked_about(read):
    text = cvat(track("cook", box(0, doing="stir", hat="red")))

    with pytest.raises(DataError, match=r"doing or hat.*--action"):
        read(text)
    with pytest.raises(DataError, match="Did you mean 'doing'"):
        read(text, action=["doin"])
    assert read(text, action=["doing"]).boxes[0][6] == "stir"
    assert read(text, action=["label"]).boxes[0][6] == "cook"


def test_things_and_other_shapes_are_reported_and_rotation_is_enclosed(read):
    made = read(
        cvat(
            track("cook", box(0, (40, 40, 80, 60), more='rotation="90"', action="stir")),
            track("pan", box(0)),
            track("lid", '<polygon frame="0" outside="0" points="1,1;2,2;3,1"/>'),
        )
    )

    assert made.boxes == [("kitchen", 0, 50, 30, 70, 70, "stir", "1")]
    assert sorted(made.dropped) == [
        "boxes of things that have no action attribute",
        "shapes that are a polygon, not a box",
    ]


def test_tags_come_only_from_the_export_for_images(read):
    with pytest.raises(DataError, match="CVAT for images"):
        read(cvat())
    images = [f'<image id="{n}" name="frame_{n:06}"><tag label="stir"/></image>' for n in (5, 6, 9)]

    assert [row[1:4] for row in read(cvat(*images)).segments] == [
        (0.5, 0.7, "stir"),
        (0.9, 1, "stir"),
    ]


def test_boxes_follow_a_resized_video_but_not_a_turned_one(read):
    made = read(cvat(track("stir", box(0, (20, 40, 80, 160))), meta=cvat_task(size=(320, 200))))

    assert made.boxes[0][2:6] == (10, 20, 40, 80)
    with pytest.raises(DataError, match=r"100x160.*160x100, turned"):
        read(cvat(track("stir", box(0)), meta=cvat_task(size=(100, 160))))


def test_a_frame_past_the_end_is_refused(read):
    with pytest.raises(DataError, match="frame 30 of kitchen, whose frames are 0 to 29"):
        read(cvat(track("stir", box(30)), meta=cvat_task(frames=40)))


def test_a_split_makes_two_people_but_the_border_of_a_job_does_not(read):
    halves = (track("person", box(f, track="7"), box(f + 1, track="7")) for f in (0, 2, 10))
    jobs = "<segments><segment><start>10</start></segment></segments>"

    assert [row[7] for row in read(cvat(*halves, meta=cvat_task(more=jobs))).boxes] == [*"778877"]


def test_deleted_frames_are_not_labelled_but_those_after_an_exit_are(read):
    boxes = box(0), box(1), box(4), box(5, outside=1), box(25), box(26), box(27, keyframe=0)
    labelled = read(cvat(track("stir", *boxes))).data.labelled_frames("kitchen")

    assert labelled.tolist() == [0, 1, *range(4, 28)]


def test_a_ground_truth_job_labels_only_its_scattered_frames(read):
    shapes = (track("stir", box(frame), box(frame + 1, outside=1)) for frame in (3, 11, 24))
    made = read(cvat(*shapes, meta="<job><size>30</size></job>"))

    assert made.data.labelled_frames("kitchen").tolist() == [3, 11, 24]


def test_the_export_for_images_lists_the_frames_that_were_labelled(read):
    images = (f'<image id="{n}" name="frame_{n}">{box(n) * (n == 3)}</image>' for n in (3, 9))
    assert read(cvat(*images)).data.labelled_frames("kitchen").tolist() == [3, 9]


def test_a_task_of_another_video_is_refused_even_with_one_video(read, videos):
    meta = "<task><name>t</name><size>30</size></task><source>hall.mp4</source>"
    with pytest.raises(DataError, match="no video 'hall'"):
        read(cvat(track("stir", box(0)), meta=meta), videos=videos / "kitchen.mp4")
