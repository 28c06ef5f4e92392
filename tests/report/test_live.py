import itertools
import json
import re
import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect

from foreact.core.errors import SettingError
from foreact.core.results import Result
from foreact.report import live_feed
from foreact.report.live import LiveServer
from tests.support.made_runs import walker
from tests.support.videos import street, write_video

NOISE = np.random.default_rng(0).integers(0, 255, (720, 960, 3), np.uint8)


def result(frame):
    return Result(frame, frame / 10, (walker(1, frame / 10),))


@contextmanager
def get(port, path, **headers):
    with closing(HTTPConnection("127.0.0.1", port, timeout=20)) as connection:
        connection.request("GET", path, headers=headers)
        with connection.getresponse() as response:
            yield response


def status(server, path, **headers):
    with get(server.port, path, **headers) as response:
        return response.status


def data_lines(response):
    return (line[6:].decode().strip() for line in response if line.startswith(b"data: "))


def test_the_command_serves_the_lines_that_it_writes(tmp_path):
    clip = write_video(tmp_path / "clip.mp4", street(6), rate=2)
    arguments = ["run", clip, "--serve", "--port", "0", "--no-video", "--out", tmp_path / "run"]
    command = [sys.executable, "-m", "foreact", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        url = next(found for line in process.stderr for found in re.findall(r"http://\S+", line))
        with get(urlsplit(url).port, "/events", **{"Last-Event-ID": "0"}) as response:
            *served, end = data_lines(response)
        problems = process.stderr.read()

    assert (process.returncode, end) == (0, "{}"), problems
    assert served == (tmp_path / "run/predictions.jsonl").read_text().splitlines()


def test_a_program_gets_every_result_and_can_resume():
    results = [result(frame) for frame in range(100)]
    with LiveServer(port=0) as server:
        with get(server.port, "/events") as response:
            for each in results:
                server.publish(each)
            received = list(itertools.islice(data_lines(response), 100))
        with get(server.port, "/events", **{"Last-Event-ID": "90"}) as response:
            resumed = list(itertools.islice(data_lines(response), 10))

    assert received == [each.to_json() for each in results]
    assert resumed == received[90:]


def test_a_viewer_that_never_reads_holds_up_neither_the_others_nor_the_end(capfd):
    with socket.socket() as stuck, LiveServer(port=0) as server:
        stuck.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        stuck.connect(("127.0.0.1", server.port))
        server.publish(result(0), NOISE)
        # 10 MB, more than the sockets' buffers hold
        stuck.sendall(b"GET /frames/camera HTTP/1.1\r\nHost: localhost\r\n\r\n" * 25)
        for frame in range(1, 5):
            server.publish(result(frame), NOISE)
            with get(server.port, "/frames/camera") as response:
                fields, _, jpeg = response.read().partition(b"\n")
            assert json.loads(fields)["result"]["frame"] == frame and len(jpeg) > 300_000

    assert capfd.readouterr().err == ""


def test_health_tells_starting_from_running_from_stalled(monkeypatch):
    def health():
        with get(server.port, "/health") as response:
            return response.status, json.load(response)

    with LiveServer(port=0) as server:
        assert health()[1]["status"] == "starting"
        for frame in range(3):
            server.publish(result(frame), None, 0.5, 2)
            time.sleep(0.01)
        code, state = health()
        assert (code, state["status"], state["frames"], state["dropped"]) == (200, "ok", 3, 2)
        assert 0 < state["rate"] <= 100
        monkeypatch.setattr(live_feed, "STALLED_S", 0)
        assert health()[0] == 503


def test_by_default_it_answers_only_to_loopback_names_and_serves_no_file():
    with LiveServer(port=0) as server:
        assert server.url == f"http://127.0.0.1:{server.port}/"
        for host in ("localhost", f"LOCALHOST:{server.port}", "127.0.0.1", "[::1]:80"):
            assert status(server, "/", Host=host) == 200
        for path, host in itertools.product(
            ("/", "/health", "/view", "/events"),
            ("example.com", "localhost.example.com", "192.0.2.1", "[", ""),
        ):
            assert status(server, path, Host=host) == 400
        for path in ("/live.js", "/web/live.html", "/../pyproject.toml", "/predictions.jsonl"):
            assert status(server, path) == 404


def test_any_other_address_needs_the_token(visit):
    with LiveServer(host="0.0.0.0", port=0) as server:
        query = server.url.rpartition("/")[2]
        token = query.removeprefix("?token=")
        assert len(token) >= 20
        for path in ("/", "/health", "/view", "/events", "/history", "/frames/camera"):
            assert status(server, path) == status(server, f"{path}?token=%C3%A9") == 401
            assert status(server, path, Authorization=f"Bearer {token}") in (200, 204)
        assert status(server, f"/{query}", Host="192.0.2.1:8765") == 200
        assert status(server, f"/{query}", Host="example.com") == 400
        server.publish(result(0), NOISE)
        with visit(f"http://127.0.0.1:{server.port}/{query}") as page:
            expect(page.locator("#people button")).to_have_count(1)


def test_a_busy_or_impossible_port_is_a_clear_error():
    with LiveServer(port=0) as server, pytest.raises(SettingError, match="another --host or"):
        LiveServer(port=server.port)
    with pytest.raises(SettingError, match="0 to 65535"):
        LiveServer(port=70000)
