import io
import json
import os
import shutil
import threading
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

import foreact
from foreact.core.errors import DataError, ForeactError, SettingError, VideoError
from foreact.jobs.run import outputs, predict, run
from foreact.report.run_folder import read_record, read_results
from foreact.video.files import open_video
from tests.support.cameras import MjpegCamera, http_server, wait_until
from tests.support.odd_videos import H264, cut, ffmpeg, joined, pattern
from tests.support.videos import SAMPLE


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return pattern(tmp_path_factory.mktemp("clip") / "clip.mp4", frames=5)


def placed(clip, name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(clip, name))


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_the_command_predict_and_a_stream_agree_to_the_byte(cli):
    street = ffmpeg("-i", SAMPLE, "-frames:v 12 -c:v libx264 -preset ultrafast", Path("street.mp4"))
    cli("run", street, "--horizon", 2, "--out", "out")
    written = Path("out/predictions.jsonl").read_text().splitlines()

    stream = foreact.Stream(horizon=2)
    assert written == [stream.step(f.image, f.time_s).to_json() for f in open_video(street)]
    assert written == [result.to_json() for result in predict(street, model="default", horizon=2)]
    assert json.loads(written[-1])["actors"]
    drawn, plain = (list(open_video(path))[-1] for path in (Path("out/annotated.mp4"), street))
    assert (drawn.index, drawn.time_s, drawn.size) == (plain.index, plain.time_s, plain.size)
    assert (np.abs(drawn.image.astype(int) - plain.image) > 60).mean() > 0.0005


def test_each_run_gets_a_new_folder_and_a_true_record(clip):
    assert [run(clip), run(clip, video=False)] == [Path("runs/clip"), Path("runs/clip-2")]
    record = read_record(Path("runs/clip"))
    assert (record.source, record.size, record.rate) == ("clip.mp4", (96, 64), 25)
    assert (record.frames, record.duration_s, record.complete) == (5, 0.2, True)
    assert not Path("runs/clip-2/annotated.mp4").exists()


def test_every_file_that_a_run_writes_is_one_that_it_guards(clip):
    folder = run(clip, zones=["door=1,1,50,50"])
    assert {path.name for path in folder.iterdir()} == {*outputs.RESULT_NAMES} - {"cycles.csv"}


def test_an_earlier_run_is_replaced_only_when_asked_and_then_wholly(clip):
    run(clip, out="out")
    Path("out/notes.txt").write_text("mine")
    before = contents()
    with pytest.raises(SettingError, match="--overwrite"):
        run(clip, out="out")
    with pytest.raises(SettingError, match="this run reads it"):
        run("out/annotated.mp4", out="out", overwrite=True)
    with pytest.raises(VideoError):
        run("missing.mp4", out="out", overwrite=True)
    assert contents() == before
    run(clip, out="out", overwrite=True, video=False)
    assert not Path("out/annotated.mp4").exists()
    assert Path("out/notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["index.html", "page/mine.txt", "annotated.mp4", "run.json"])
def test_a_users_own_file_of_the_same_name_is_never_replaced(clip, name):
    mine = placed(clip, f"out/{name}")
    with pytest.raises(SettingError, match="already exists"):
        run(clip, out="out", overwrite=True)
    assert contents("out") == {mine: clip.read_bytes()}


@pytest.mark.parametrize(
    "options",
    [
        {"model": "defualt"},
        {"horizon": -1},
        {"zones": ["door=1,2"]},
        {"fps": 0},
        {"duration": float("nan")},
        {"record_gb": 0},
        {"device": "tpu"},
    ],
)
def test_a_bad_setting_creates_nothing(clip, options):
    with pytest.raises(ForeactError):
        run(clip, **options)
    assert not list(Path().iterdir())


def test_a_bad_file_in_a_folder_does_not_stop_the_rest(clip, caplog):
    for name in "a.mp4", "A.mov", "day 2/a.mp4", "動画.mp4", os.fsdecode(b"caf\xe9.mp4"):
        placed(clip, f"in/{name}")
    Path("in/0 bad.mp4").write_text("not a video")
    Path("in/notes.txt").write_text("not a video, and not named as one")
    Path("in/frames").mkdir()
    PIL.Image.new("RGB", (32, 32)).save("in/frames/1.png")
    with pytest.raises(ForeactError, match=r"1 of 7 sources failed: 0 bad\.mp4"):
        run("in", out="in/out")
    assert "0 bad.mp4: not a readable video" in caplog.text
    assert "No results for 0 bad.mp4." in Path("in/out/index.html").read_text("utf-8")
    names = {path.name for path in Path("in/out").iterdir()}
    assert names == {"A", "a-2", "day 2-a", "動画", "caf", "frames", "index.html"}
    assert all(read_record(Path("in/out", name)).complete for name in names - {"index.html"})

    Path("in/0 bad.mp4").unlink()
    run("in", out="in/out", overwrite=True)  # its own annotated copies are not taken as sources
    assert {path.name for path in Path("in/out").iterdir()} == names


def test_a_cut_file_keeps_its_results_and_is_marked_incomplete():
    with pytest.raises(VideoError, match="cut short"):
        run(cut(pattern(Path("a.mkv"))), out="out")
    record = read_record(Path("out"))
    assert not record.complete
    assert "cut short" in record.problem
    assert 15 < record.frames == len(list(read_results(Path("out")))) < 40
    assert len(list(open_video(Path("out/annotated.mp4")))) == record.frames


def test_boxes_follow_a_change_of_size_and_the_copy_keeps_the_first():
    large = ffmpeg("-i", SAMPLE, f"-vf trim=0:0.8 {H264}", Path("large.ts"))
    small = ffmpeg("-i", SAMPLE, f"-vf trim=0.8:1.1,scale=512:384 {H264}", Path("small.ts"))
    folder = run(joined(Path("both.ts"), large, small))
    results = list(read_results(folder))
    before, after = ({actor.id: actor.box for actor in results[n].actors} for n in (7, 8))
    kept = before.keys() & after.keys()
    assert kept
    for key in kept:
        assert np.array(after[key]) * 1.5 == pytest.approx(before[key], abs=30)
    assert [frame.size for frame in open_video(folder / "annotated.mp4")] == [(768, 576)] * 11
    assert read_record(folder).size_changes == [(results[8].time, (512, 384))]


def test_given_detections_replace_the_detector_and_must_fit_their_video(clip):
    Path("det.txt").write_text("".join(f"{n},-1,11,11,20,40,0.9\n" for n in range(1, 6)))
    [actor] = list(predict(clip, detections="det.txt"))[-1].actors
    assert actor.box == pytest.approx((10, 10, 30, 50), abs=1)
    with pytest.raises(ForeactError, match="2 of 2 sources failed"):
        run(clip, clip, detections="det.txt")
    Path("det.txt").write_text("6,-1,11,11,20,40,0.9\n")
    with pytest.raises(DataError, match="the video has 5 frames"):
        run(clip, detections="det.txt")
    assert not Path("runs").exists()


def test_a_pipe_gets_the_lines_and_the_disk_nothing(clip):
    pipe = io.StringIO()
    assert run(clip, out=pipe, fps=2, duration=1.5) is None
    assert [json.loads(line)["time"] for line in pipe.getvalue().splitlines()] == [0, 0.5, 1]
    assert not list(Path().iterdir())


def test_predict_refuses_bad_input_when_it_is_called(clip):
    with pytest.raises(VideoError, match="no such file"):
        predict("missing.mp4")
    with pytest.raises(VideoError, match="folder of videos"):
        predict(clip.parent)


def test_leaving_the_loop_lets_go_of_the_camera():
    def reading():
        return any(thread.name == "foreact-live" for thread in threading.enumerate())

    with http_server(MjpegCamera) as address:
        for _ in predict(f"http://{address}/cam"):
            assert reading()
            break
        wait_until(lambda: not reading(), timeout_s=5)


def test_a_live_recording_ends_at_its_cap_while_the_results_go_on(caplog):
    with http_server(MjpegCamera) as address:
        folder = run(f"http://{address}/cam", duration=1.5, record_gb=1e-9)
    assert len(list(open_video(folder / "annotated.mp4"))) == 1
    assert read_record(folder).frames > 3
    assert read_record(folder).complete
    assert "--record-gb" in caplog.text


def test_a_live_run_stops_before_the_disk_is_full(monkeypatch):
    monkeypatch.setattr(outputs, "KEEP_FREE_BYTES", 10**18)
    monkeypatch.setattr(outputs, "SAVE_EVERY_S", 0.2)
    with http_server(MjpegCamera) as address, pytest.raises(ForeactError, match="on the disk"):
        run(f"http://{address}/cam", out="out")
    assert list(read_results(Path("out")))
