"""No run destroys someone's file, and every way of ending leaves a readable folder."""

import errno
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from foreact import ForeactError, import_labels, run, train
from foreact.core.errors import BusyError, DiskFullError
from foreact.core.writing import reserving, writing_in
from foreact.report import run_page
from foreact.report.run_folder import read_record, read_results
from foreact.video.files import open_video
from tests.support.blocks import set_options
from tests.support.cameras import wait_until
from tests.support.odd_videos import cut, ffmpeg, pattern
from tests.support.procedures import QUICK, write_recipes
from tests.support.videos import SAMPLE

COMMAND = [sys.executable, "-m", "foreact", "run"]
DOOR = "door=1,1,50,50"


@pytest.fixture(autouse=True)
def in_a_folder_with_clips(tmp_path, monkeypatch, clip):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    for name in "a", "b":
        shutil.copy(clip, f"in/{name}.mp4")


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return pattern(tmp_path_factory.mktemp("clip") / "clip.mp4", frames=3)


def contents(folder):
    files = filter(Path.is_file, Path(folder).rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def edit(path):
    with Path(path).open("ab") as file:
        file.write(b"\nmine")


def test_an_edit_to_any_file_of_a_run_stops_its_replacement(clip):
    run(clip, out="out", zones=DOOR)
    whole = contents("out")
    assert len(whole) == 13
    for name in whole.keys() - {"run.json"}:
        edit(Path("out", name))
        edited = contents("out")
        with pytest.raises(ForeactError, match=f"{name}: has been changed"):
            run(clip, out="out", zones=DOOR, overwrite=True)
        assert contents("out") == edited
        Path("out", name).write_bytes(whole[name])
    run(clip, out="out", overwrite=True, video=False)
    assert contents("out").keys() == whole.keys() - {"annotated.mp4"}


def test_files_that_no_run_made_stay_where_they_are(clip):
    run(clip, out="out", model="jhmdb")  # which raises no event of its own
    for name in "events.csv", "page/notes.txt":
        Path("out", name).write_text("mine")
    for _ in range(2):
        run(clip, out="out", model="jhmdb", overwrite=True)
    for with_events in {"model": "jhmdb", "zones": DOOR}, {}:
        with pytest.raises(ForeactError, match=r"events\.csv: already exists"):
            run(clip, out="out", overwrite=True, **with_events)
    assert contents("out")["events.csv"] == contents("out")["page/notes.txt"] == b"mine"


def test_a_repeat_spares_the_edited_run_of_a_cut_video_and_goes_on_to_new_ones(clip, caplog):
    cut(pattern(Path("whole.mkv"))).move("in/0.mkv")
    with pytest.raises(ForeactError, match="1 of 3"):
        run("in", out="out", workers=1)
    edit("out/0/labels.eaf")
    before = contents("out/0")
    shutil.copy(clip, "in/c.mp4")
    with pytest.raises(ForeactError, match="1 of 4"):
        run("in", out="out", workers=1)
    assert "labels.eaf: has been changed" in caplog.text
    assert contents("out/0") == before
    assert read_record(Path("out/c")).complete


def test_the_index_keeps_earlier_videos_and_is_not_replaced_once_edited(clip):
    run("in", out="out")
    run(clip, clip, out="out", overwrite=True)
    index = Path("out/index.html")
    assert all(f"./{name}/index.html" in index.read_text() for name in ("a", "b", "clip", "clip-2"))
    with pytest.raises(ForeactError, match="several sources"):
        run(clip, out="out", overwrite=True)
    for text in index.read_text() + "mine", "mine":
        index.write_text(text)
        with pytest.raises(ForeactError, match=r"index\.html: already exists"):
            run("in", out="out", overwrite=True)
        assert index.read_text() == text


def test_a_run_without_checksums_is_set_aside_whole(clip):
    run(clip, out="out", zones=DOOR)
    record = json.loads(Path("out/run.json").read_text())
    del record["files"], record["seal"]
    Path("out/run.json").write_text(json.dumps(record))
    edit("out/index.html")
    before = contents("out")
    run(clip, out="out", overwrite=True)
    assert contents("out/earlier") == before
    assert read_record(Path("out")).complete


def test_a_file_that_is_saved_into_the_folder_during_the_run_survives():
    def save(event):
        if Path("out/run.json").exists():
            Path("out/bouts.csv").write_text("mine")

    run(
        SAMPLE,
        out="out",
        duration=0.8,
        video=False,
        zones="all=0,0,999,999:stay=0.3",
        on_event=save,
    )
    assert Path("out/earlier/bouts.csv").read_text() == "mine"


@pytest.mark.parametrize("holding", [writing_in, reserving])
def test_a_second_command_is_refused_and_leaves_nothing(clip, holding):
    with holding(Path("deep/out")):
        with pytest.raises(BusyError, match="another foreact command"):
            run(clip, out="deep/out", overwrite=True)
        with pytest.raises(BusyError, match="another foreact command"):
            import_labels("in", out="deep/out")
    assert os.listdir() == ["in"]  # noqa: PTH208


@pytest.mark.parametrize(
    ("stop", "to_group", "workers"),
    [("SIGINT", True, 2), ("SIGTERM", False, 2), ("SIGHUP", True, 2), ("SIGHUP", False, 1)],
)
def test_a_stopped_folder_run_leaves_whole_runs(stop, to_group, workers):
    ffmpeg("-stream_loop 50 -i", SAMPLE, "-c copy", Path("long.mp4"))
    command = [*COMMAND, "long.mp4", "long.mp4", "--out", "out", "--workers", str(workers)]

    def begun():
        tables = Path("out").glob("*/predictions.jsonl")
        return [path.parent for path in tables if path.stat().st_size > 3000]

    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0) as process:
        try:
            wait_until(lambda: len(begun()) == workers, timeout_s=120)
        finally:
            (os.killpg if to_group else os.kill)(process.pid, signal.Signals[stop])
        errors = process.communicate(timeout=120)[1]

    assert process.returncode == 130
    assert errors.splitlines()[-1] == "foreact: Interrupted."
    assert "Traceback" not in errors
    for folder in begun():
        record, results = read_record(folder), list(read_results(folder))
        assert (record.complete, record.problem) == (False, "Interrupted.")
        assert record.frames == len(results) == len(list(open_video(folder / "annotated.mp4")))
        rows = (folder / "actors.csv").read_text().splitlines()[1:]
        assert len(rows) == sum(len(result.actors) for result in results) > 0
        assert (folder / "index.html").is_file()
        assert f"./{folder.name}/index.html" in Path("out/index.html").read_text()


def leave_little_room():
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))


def test_training_is_refused_a_busy_folder_explains_a_full_disk_and_fills_an_empty_one(cli):
    write_recipes(Path("data"))
    quick = QUICK["steps-compact"]
    Path("model").mkdir()
    with reserving(Path("model")), pytest.raises(BusyError):
        train("data", out="model", settings=quick)

    options = ["--out", "model", *set_options(quick)]
    done = cli("train", "data", *options, ok=False, preexec_fn=leave_little_room)
    assert "the disk is full" in done.stderr.splitlines()[-1]
    assert not contents("model")

    assert "anticipator" in train("data", out="model", settings=quick).manifest.parts
    assert {path.name for path in Path().iterdir()} == {"in", "data", "model"}


def test_an_import_that_finds_no_room_is_one_error_and_leaves_nothing(cli):
    rows = (f"a,0,0.1,action number {number}\n" for number in range(2000))
    Path("in/steps.csv").write_text("video,start,end,action\n" + "".join(rows))
    done = cli("import", "in/steps.csv", "--out", "out", ok=False, preexec_fn=leave_little_room)
    assert "the disk is full" in done.stderr.splitlines()[-1]
    assert [path.name for path in Path().iterdir()] == ["in"]


def test_a_write_that_finds_no_room_is_one_error_and_the_lines_stay_whole(cli):
    done = cli("run", "--out", "out", "--no-video", ok=False, preexec_fn=leave_little_room)
    assert "the disk is full" in done.stderr.splitlines()[-1]
    record = read_record(Path("out"))
    lines = Path("out/predictions.jsonl").read_text().splitlines()
    assert len(list(map(json.loads, lines))) == record.frames > 0
    assert not record.complete
    assert "the disk is full" in record.problem


def test_a_run_is_not_complete_until_its_page_is_written(clip, monkeypatch):
    def full(folder, *args, **values):
        assert not read_record(folder).complete
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(run_page, "write_html", full)
    with pytest.raises(DiskFullError):
        run(clip, out="out")
    assert "the disk is full" in read_record(Path("out")).problem


def test_a_record_that_cannot_be_replaced_is_written_in_place(clip, monkeypatch):
    def replace_as_windows_does(draft, target):
        if target.name == "run.json" and target.exists():
            raise PermissionError(errno.EACCES, "Another program has it open")
        return draft.rename(target)

    monkeypatch.setattr(Path, "replace", replace_as_windows_does)
    assert read_record(run(clip)).complete


def test_every_source_gets_a_generators_zones_and_a_dash_is_standard_output(clip, capsys):
    run("in", out="out", zones=(zone for zone in [DOOR]))
    assert read_record(Path("out/a")).zones == read_record(Path("out/b")).zones != []
    assert run(clip, out="-") is None
    assert len(capsys.readouterr().out.splitlines()) == 3
    assert not Path("-").exists()
