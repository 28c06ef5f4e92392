import http.server
import itertools
import shutil
import socket
import ssl
import subprocess
import time
import traceback
from fractions import Fraction
from functools import partial

import av
import cv2
import numpy as np
import pytest

from foreact.core.errors import VideoError
from foreact.video import links, live
from foreact.video.files import open_video
from foreact.video.links import open_camera, open_url
from foreact.video.receiver import keeping_up
from tests.support.cameras import (
    PASSWORD,
    MjpegCamera,
    RtspCamera,
    age_s,
    free_port,
    http_server,
)
from tests.support.odd_videos import H264, pattern
from tests.support.videos import SAMPLE

pytestmark = pytest.mark.filterwarnings("error::DeprecationWarning")


@pytest.fixture
def camera(tmp_path):
    if not shutil.which("mediamtx"):
        pytest.skip("needs an RTSP server: put mediamtx, from conda-forge, on PATH")
    with RtspCamera(tmp_path) as started:
        yield started


def capture_errors_s(source, count, wait_s):
    """Each frame's time, less the moment that its picture spells."""
    errors_s = []
    for frame in itertools.islice(source, count):
        errors_s.append(frame.time_s - (time.time() - age_s(frame.image)))
        time.sleep(wait_s)
    return np.array(errors_s)


def test_a_slow_reader_gets_the_newest_frames_at_their_capture_times(camera):
    source = open_url(camera.url)
    assert np.ptp(capture_errors_s(source, 5, wait_s=0.5)) < 0.1
    assert source.dropped >= 12


def test_a_lost_link_is_made_again_and_leaves_a_gap(camera, caplog):
    source = open_url(camera.url)
    frames = iter(source)
    before = [next(frames) for _ in range(3)]
    camera.stop()
    camera.size = (160, 64)
    time.sleep(0.5)
    camera.start()
    after = next(frame for frame in frames if frame.size == camera.size)
    frames.close()

    [(lost_s, back_s)] = source.gaps
    assert before[-1].time_s - 0.001 <= lost_s < back_s - 0.5 < after.time_s
    real_s = age_s(before[0].image) - age_s(after.image)
    assert after.time_s - before[0].time_s == pytest.approx(real_s, abs=1)
    assert "gap" in caplog.text
    assert PASSWORD not in caplog.text


def test_a_link_that_stays_lost_until_the_duration_is_an_error(camera):
    source = open_url(camera.url, duration_s=2)
    frames = iter(source)
    next(frames)
    camera.stop()
    with pytest.raises(VideoError, match="did not come back"):
        list(frames)
    assert source.gaps[0][1] == 2


def test_a_wrong_password_is_named_but_not_shown(camera):
    url = camera.url.replace(PASSWORD, f"{PASSWORD}2")
    with pytest.raises(VideoError, match="401") as caught:
        open_url(url)
    assert PASSWORD not in "".join(traceback.format_exception(caught.value))
    assert caught.value.__context__ is None


@pytest.mark.parametrize("scheme", ["rtsp", "http", "HTTPS"])
def test_a_server_that_never_answers_times_out(scheme, monkeypatch):
    assert links.OPEN_S + live.FIRST_FRAME_S < 30
    monkeypatch.setattr(links, "OPEN_S", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as mute, pytest.raises(VideoError, match="in time"):
        open_url(f"{scheme}://127.0.0.1:{mute.getsockname()[1]}/cam")


def test_a_closed_port_and_an_unknown_scheme_fail_at_once():
    with pytest.raises(VideoError, match="refused"):
        open_url(f"rtsp://127.0.0.1:{free_port()}/cam")
    with pytest.raises(VideoError, match="not a known address"):
        open_url(f"file://{SAMPLE}")


def test_mjpeg_is_timed_by_arrival_and_not_by_its_made_up_rate():
    with http_server(MjpegCamera) as address:
        errors_s = capture_errors_s(open_url(f"http://{address}/cam"), 12, wait_s=0.15)
    assert abs(np.median(errors_s[-4:]) - np.median(errors_s[2:6])) < 0.2


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs the openssl command")
def test_a_certificate_is_checked_against_those_that_the_user_trusts(tmp_path, monkeypatch):
    request = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=127.0.0.1"
    address = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*request.split(), *address], cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    with http_server(MjpegCamera, tls) as address:
        with pytest.raises(VideoError, match="SSL_CERT_FILE"):
            open_url(f"https://{address}/cam")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
        assert next(iter(open_url(f"https://{address}/cam"))).size == (128, 96)


def test_a_stream_that_falls_silent_is_opened_again(monkeypatch):
    class Stalling(MjpegCamera):
        frames, then_silent_s = 8, 30

    monkeypatch.setattr(links, "READ_S", 0.5)
    with http_server(Stalling) as address:
        source = open_url(f"http://{address}/cam")
        next(frame for frame in source if source.gaps)
    assert 0.5 < source.gaps[0][1] - source.gaps[0][0] < 10


@pytest.mark.parametrize(
    ("name", "options"), [("a.mp4", "-movflags faststart"), ("a.ts", ""), ("a.m3u8", "")]
)
def test_a_recording_on_a_server_drops_nothing_and_ends(tmp_path, name, options):
    path = pattern(tmp_path / name, f"{H264} {options}")
    with http_server(partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)) as address:
        frames = list(open_url(f"http://{address}/{name}"))
    assert [frame.time_s for frame in frames] == [frame.time_s for frame in open_video(path)]
    assert len(frames) == 50


def test_a_live_playlist_is_played_at_its_pace_and_not_dropped_in_bursts(tmp_path):
    pattern(
        tmp_path / "a.m3u8", f"{H264} -hls_time 1 -hls_flags omit_endlist", rate="10", frames=30
    )
    with http_server(partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)) as address:
        source = open_url(f"http://{address}/a.m3u8", duration_s=1.5)
        assert len(list(source)) >= 10
    assert source.now_s() > 1.4


@pytest.mark.parametrize("slow", [False, True])
def test_a_decoder_that_falls_behind_skips_to_a_key_frame(tmp_path, monkeypatch, slow):
    now_s, sent_s, delays_s = 0.0, 0.0, []

    def arriving(packets):
        nonlocal now_s, sent_s
        for packet in packets:
            sent_s += 0.04
            now_s = max(now_s, sent_s)
            yield packet

    monkeypatch.setattr(time, "monotonic", lambda: now_s)
    with av.open(pattern(tmp_path / "a.ts", f"{H264} -bf 0", frames=500)) as container:
        for packet, skipped in keeping_up(arriving(container.demux(video=0)), Fraction(1, 25)):
            assert packet.is_keyframe or not skipped
            now_s += 0.08 if slow else 0.03
            delays_s.append(now_s - sent_s)
    assert max(delays_s) < 0.7
    assert len(delays_s) == pytest.approx(230 if slow else 500, rel=0.15)


def test_a_camera_gives_rgb_and_a_missing_one_a_clear_error(monkeypatch, capfd, tmp_path):
    real, red = cv2.VideoCapture, pattern(tmp_path / "a.mp4", f"-vf lutrgb=255:0:0 {H264}")
    monkeypatch.setattr(cv2, "VideoCapture", lambda number: real(red if number == 0 else ""))
    assert next(iter(open_camera(0))).image[0, 0].argmax() == 0
    with pytest.raises(VideoError, match="camera 1: cannot be opened"):
        open_camera(1)
    assert not capfd.readouterr().err
