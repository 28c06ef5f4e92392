import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from foreact.report.run_folder import read_record, read_results
from foreact.video.files import open_video
from tests.support.cameras import PASSWORD, USER, MjpegCamera, free_port, http_server, wait_until

COMMAND = [sys.executable, "-m", "foreact", "run"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_without_a_source_the_sample_runs_and_the_last_line_names_the_results(cli):
    done = cli("run", "--duration", 0.5)
    assert not done.stdout
    last_line = done.stderr.splitlines()[-1]
    for name in "annotated.mp4", "predictions.jsonl":
        assert str(Path("runs/sample", name)) in last_line
        assert Path("runs/sample", name).stat().st_size


def test_a_plain_run_loads_no_heavy_library(cli):
    done = cli("run", "--duration", 0.5, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "onnxruntime" in loaded
    assert not loaded & {"torch", "polars", "scipy", "matplotlib"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.mp4"], "no such file"),
        (["empty.mp4"], "empty"),
        (["text.mp4"], "not a readable video"),
        (["--model", "defualt"], "no such model"),
        ([f"rtsp://{USER}:{PASSWORD}@127.0.0.1:{free_port()}/cam"], "refused"),
        ([f"rtsp:/{USER}:{PASSWORD}@127.0.0.1/cam"], "not a known address"),
        (["--horizon", f"rtsp://{USER}:{PASSWORD}@127.0.0.1/cam"], "--horizon"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(cli, arguments, cause):
    Path("empty.mp4").touch()
    Path("text.mp4").write_text("hello")
    [line] = cli("run", *arguments, ok=False).stderr.splitlines()
    assert cause in line
    assert PASSWORD not in line
    assert not Path("runs").exists()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_is_readable_marked_incomplete_and_holds_no_secret(stop):
    def enough():
        files = Path().glob("runs/*/predictions.jsonl")
        return any(result.time > 2.5 for path in files for result in read_results(path.parent))

    with http_server(MjpegCamera) as address:
        url = f"http://{USER}:{PASSWORD}@{address}/{PASSWORD}?token={PASSWORD}"
        with subprocess.Popen([*COMMAND, url], stderr=subprocess.PIPE, text=True) as process:
            try:
                wait_until(enough)
            finally:
                process.send_signal(stop)
            errors = process.communicate(timeout=30)[1]

    [folder] = Path("runs").iterdir()
    record, results = read_record(folder), list(read_results(folder))
    recorded = [frame.time_s for frame in open_video(folder / "annotated.mp4")]
    assert process.returncode
    assert not record.complete
    assert recorded == pytest.approx([r.time for r in results[: len(recorded)]], abs=0.002)
    assert recorded[-1] > results[-1].time - 1.5
    if stop != signal.SIGKILL:
        assert record.frames == len(results) == len(recorded)
        assert f"{folder}, marked incomplete" in errors
    assert "Traceback" not in errors
    assert PASSWORD not in errors
    for path in folder.rglob("*"):
        assert PASSWORD not in str(path)
        assert path.is_dir() or PASSWORD.encode() not in path.read_bytes()


def test_a_pipe_gets_each_line_at_once_and_may_close_early():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with http_server(MjpegCamera) as address:
        process = subprocess.Popen([*COMMAND, f"http://{address}/cam", "--out", "-"], **pipes)
        first = json.loads(process.stdout.readline())
        process.stdout.close()
        errors = process.communicate(timeout=30)[1]
    assert first["frame"] == 0
    assert b"Error" not in errors
    assert not list(Path().iterdir())
