"""What a review asks, and what its answers make of the data set."""

import json
import random
import shutil
from itertools import pairwise

import numpy as np
import pytest

import foreact
from foreact.actions.labelling import Labels, Trajectory
from foreact.core.results import Result
from foreact.jobs.review import reviewing
from foreact.jobs.review.bouts import ReviewBout, in_order
from foreact.jobs.review.footage import read_footage
from foreact.jobs.review.session import Edit, Session
from foreact.report.run_folder import read_record
from tests.support.browser import MARKUP
from tests.support.made_runs import guesses, write_run


def opened(run):
    return Session([read_footage(run, None)], run / "reviewed")


def judge(session, track, start, /, **changes):
    (bout,) = [b for b in session.queue() if (b.track, b.start) == (track, start)]
    session.apply(Edit(old=bout, new=[bout.changed(**{"verdict": "labelled"} | changes)]))


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def rerecord(run, **changes):
    read_record(run).model_copy(update=changes).save(run)


def test_alerts_come_first_and_then_what_the_model_could_not_name(run):
    queue = opened(run).queue()

    assert [(b.track, b.start, b.stop, b.action, b.alert) for b in queue[:2]] == [
        ("1", 40, 60, "fall", "fall"),
        ("1", 20, 40, None, None),
    ]
    assert {(b.track, b.start, b.stop, b.action) for b in queue[2:]} == {
        ("1", 0, 20, "walk"),
        ("2", 0, 30, MARKUP),
    }


def test_each_video_takes_its_turn_with_its_least_sure_bout():
    said = [("a", 0.9), ("a", 0), ("a", 0.6), ("b", 0.8), ("b", 0.7)]
    bouts = [ReviewBout(video=v, track="1", start=0, stop=1, score=score) for v, score in said]

    assert [bout.score for bout in in_order(bouts)] == [0, 0.7, 0.6, 0.8, 0.9]


def test_training_sees_only_what_was_judged_and_a_rejected_alert_as_no_action(run):
    session = opened(run)
    judge(session, "1", 0, start=5, stop=15)
    judge(session, "1", 40, verdict="none")

    data, footage = foreact.Dataset(session.out), session.footage["hall"]
    labelled = np.isin(range(60), data.labelled_frames("hall"))
    labels = Labels(data.boxes("hall"), [], labelled, np.arange(60) / 10, data.actions)
    one, two = labels.assign(
        [Trajectory(f, boxes, boxes, np.ones(len(f))) for f, boxes in footage.people.values()]
    )
    assert data.actions == ["walk"]
    assert np.flatnonzero(one.known).tolist() == [*range(5, 15), *range(40, 60)]
    assert np.flatnonzero(one.known & one.actions[:, 0]).tolist() == [*range(5, 15)]
    assert not two.known.any()
    marked = data.box_table.group_by("track").agg("model_labelled").sort("track").rows()
    assert marked == [("1", [False] * 30), ("2", [True] * 10)]
    assert data.video_path("hall").samefile(footage.path)


def test_a_box_around_nobody_leaves_its_frames_labelled_and_empty_there(run):
    session = opened(run)
    judge(session, "2", 0, verdict="nobody")

    data = foreact.Dataset(session.out)
    assert data.labelled_frames("hall").tolist() == [*range(30)]
    assert data.box_table.select("track", "ignore").unique().rows() == [("1", True)]


def test_any_edits_keep_bouts_apart_survive_a_restart_and_can_be_undone(run):
    session, rng, history = opened(run), random.Random(0), []
    for _ in range(25):
        history.append((session.queue(), files(session.out) if history else None))
        old, start = rng.choice(session.queue()), rng.randrange(29)
        verdict = rng.choice(["open", "labelled", "none", "nobody"])
        new = old.changed(start=start, stop=start + rng.randint(1, 20), verdict=verdict, action="a")
        session.apply(Edit(old=rng.choice([old, None]), new=[new]))
        spans = sorted((b.track, b.start, b.stop) for b in session.queue())
        assert all(a[0] != b[0] or a[2] <= b[1] for a, b in pairwise(spans))

    assert opened(run).queue() == session.queue()
    session = opened(run)
    for queue, saved in reversed(history):
        session.undo()
        assert session.queue() == queue
        assert saved is None or files(session.out) == saved
    assert not (session.out / "boxes.csv").exists()


def test_names_are_joined_whatever_their_case_and_stay_text_in_a_spreadsheet(run):
    session = opened(run)
    judge(session, "1", 20, action=" WALK ")
    judge(session, "2", 0, action="=1+1")

    assert foreact.Dataset(session.out).actions == ["=1+1", "walk"]
    assert ",'=1+1," in (session.out / "boxes.csv").read_text()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"action": " "}, "Name the action"),
        ({"action": "Person"}, "stands for no action"),
        ({"stop": 0}, "must end after"),
        ({"start": 40, "stop": 50}, "not in view"),
    ],
)
def test_an_impossible_edit_changes_nothing(run, changes, message):
    session = opened(run)
    (bout,) = [b for b in session.queue() if b.track == "2"]

    with pytest.raises(foreact.ForeactError, match=message):
        session.apply(Edit(old=bout, new=[bout.changed(verdict="labelled", **changes)]))
    assert not session.edits


def test_a_table_that_someone_edited_is_set_aside(run):
    session = opened(run)
    judge(session, "1", 0)
    (session.out / "boxes.csv").write_text("mine")
    judge(session, "2", 0)

    assert (session.out / "earlier/boxes.csv").read_text() == "mine"
    assert len(foreact.Dataset(session.out).actions) == 2


def test_a_review_is_not_continued_on_other_results(run):
    judge(opened(run), "1", 0)
    saved, results = files(run / "reviewed"), run / "predictions.jsonl"
    results.write_text(results.read_text().replace('"id":1', '"id":3'))

    with pytest.raises(foreact.ForeactError, match="whose run has changed"):
        opened(run)
    assert files(run / "reviewed") == saved


def test_a_turned_run_is_saved_with_turned_pictures(run):
    rerecord(run, rotate=90, size=(240, 320))
    judge(opened(run), "1", 0)

    frames = list(foreact.Dataset(run / "reviewed").open("hall"))
    assert (len(frames), frames[0].size) == (60, (240, 320))


def test_steps_are_used_once_all_of_their_video_are_judged(run):
    results = [
        Result(n, n / 10, (), now=guesses(["cut", "stir", "cut"][n // 20])) for n in range(60)
    ]
    session = opened(write_run(run, results, path=read_record(run).path))
    judge(session, "", 0)
    judge(session, "", 20, action="pour")
    assert not (session.out / "segments.csv").exists()
    judge(session, "", 40, verdict="none")

    table = foreact.Dataset(session.out).segment_table
    assert table.select("start", "end", "action").rows() == [(0, 2, "cut"), (2, 4, "pour")]


def test_many_runs_share_a_review_which_a_second_command_cannot_join(run, tmp_path, caplog):
    for name in ("a/one", "b/one", "live"):
        shutil.copytree(run, tmp_path / "runs" / name)
    rerecord(tmp_path / "runs/live", live=True)

    with reviewing(tmp_path / "runs", port=0) as served:
        assert served.out == tmp_path / "runs/reviewed"
        with pytest.raises(foreact.ForeactError, match="another foreact command"):
            reviewing(tmp_path / "runs", port=0).__enter__()
    assert "live source" in caplog.text
    assert not served.out.exists()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda run: shutil.rmtree(run), "no such folder"),
        (lambda run: (run / "run.json").unlink(), "holds no run"),
        (lambda run: (run.parent / "hall.mp4").unlink(), "is gone"),
        (lambda run: (run / "predictions.jsonl").write_text(""), "holds no results"),
        (lambda run: (run / "reviewed/mine").mkdir(parents=True), "already exists"),
        (
            lambda run: (run / "predictions.jsonl").write_text(
                json.dumps(Result(0, 0.0, ()).to_dict()) + "\n"
            ),
            "saw nobody",
        ),
    ],
)
def test_what_cannot_be_reviewed_is_refused_with_its_cause(run, spoil, message):
    spoil(run)

    with pytest.raises(foreact.ForeactError, match=message):
        reviewing(run, port=0).__enter__()
