import http.server
import itertools
import shutil
import socket
import ssl
import subprocess
import time
import traceback
from contextlib import suppress
from fractions import Fraction
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from foreact.core.errors import VideoError
from foreact.video import connection, live
from foreact.video.cameras import open_camera, open_url
from foreact.video.files import open_video
from foreact.video.receiver import skip_backlog
from tests.support.cameras import (
    PASSWORD,
    MjpegCamera,
    RtspCamera,
    age_s,
    free_port,
    http_server,
)
from tests.support.odd_videos import H264, pattern, ts_frames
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
    assert connection.OPEN_S + live.FIRST_FRAME_S < 30
    monkeypatch.setattr(connection, "OPEN_S", 0.5)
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


@pytest.fixture
def tls(tmp_path):
    """A server's side of a new certificate, which is `cert` in the test's folder."""
    if not shutil.which("openssl"):
        pytest.skip("needs the openssl command")
    request = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=127.0.0.1"
    address = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*request.split(), *address], cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    return context


def sending(pieces, period_s=0.0):
    """Answers with `pieces` of bytes, and states no length."""

    class Handler(MjpegCamera):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            with suppress(OSError):
                for piece in pieces:
                    self.wfile.write(piece)
                    time.sleep(period_s)

    return Handler


class RangeServer(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        data = Path(self.translate_path(self.path)).read_bytes()
        start, _, end = self.headers.get("Range", "bytes=0-").removeprefix("bytes=").partition("-")
        part = data[int(start) : int(end or len(data)) + 1]
        self.send_response(206)
        self.send_header("Content-Range", f"bytes {start}-{int(start) + len(part) - 1}/{len(data)}")
        self.send_header("Content-Length", str(len(part)))
        self.end_headers()
        self.wfile.write(part)


def redirecting(target):
    class Handler(MjpegCamera):
        def do_GET(self):
            self.send_response(302)
            self.send_header("Location", target)
            self.end_headers()

    return Handler


@pytest.mark.parametrize("redirected", [False, True])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.ts", ""),
        ("a.m3u8", ""),
        ("a.m3u8", "-hls_flags single_file"),
        ("a.m3u8", "-hls_segment_type fmp4"),
        ("a.m3u8", "-hls_key_info_file key_info"),
    ],
)
def test_every_connection_checks_the_certificate(
    tmp_path, tls, monkeypatch, name, options, redirected
):
    monkeypatch.chdir(tmp_path)
    Path("aes.key").write_bytes(bytes(range(16)))
    Path("key_info").write_text("aes.key\naes.key\n")
    pattern(Path(name), f"{H264} {options} -hls_time 0.5" if options else H264)
    with (
        http_server(partial(RangeServer, directory=tmp_path), tls) as secure,
        http_server(redirecting(f"https://{secure}/{name}")) as plain,
    ):
        url = f"http://{plain}/{name}" if redirected else f"https://{secure}/{name}"
        with pytest.raises(VideoError, match="cannot be opened"):
            open_url(url)
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
        assert len(list(open_url(url))) == 50


@pytest.mark.parametrize("frames", [50, 900])
def test_a_recording_without_a_stated_length_drops_nothing_and_ends(tmp_path, frames):
    path = pattern(tmp_path / "a.ts", frames=frames, size="32x32")
    with http_server(sending([path.read_bytes()])) as address:
        seconds = [frame.time_s for frame in open_url(f"http://{address}/a")]
    assert seconds == pytest.approx(np.arange(frames) / 25)


def test_a_served_recording_that_is_cut_within_a_frame_says_so(tmp_path):
    data = pattern(tmp_path / "a.ts", f"{H264} -g 1 -crf 5").read_bytes()
    with http_server(sending([data[:-1000]])) as address, pytest.raises(VideoError, match="cut"):
        list(open_url(f"http://{address}/a"))


def test_a_recording_that_is_sent_at_its_own_pace_is_not_replayed(tmp_path):
    pieces = ts_frames(pattern(tmp_path / "a.ts", f"{H264} -bf 0", rate="10", frames=25))
    with http_server(sending(pieces, 0.1)) as address:
        source = open_url(f"http://{address}/a", duration_s=10)
        assert 2 < list(source)[-1].time_s < 3.5
    assert not source.gaps


def test_zero_timestamps_do_not_make_the_clock_run_fast(monkeypatch):
    stamps_s = [0 if 20 <= place < 50 else 1.4 + place / 10 for place in range(80)]
    now_s, offered = 0.0, []

    def frames():
        nonlocal now_s
        for place, stamp_s in enumerate(stamps_s):
            now_s = place / 10
            yield live.LiveFrame(stamp_s, None)
            offered.append(source._newest[0])

    monkeypatch.setattr(time, "monotonic", lambda: now_s)
    link = live.Link(Fraction(10), frames())
    source = live.LiveSource("camera", link, None)
    source._follow(link)
    assert offered == pytest.approx(np.arange(80) / 10)


def test_a_playlist_cannot_lead_to_an_untrusted_server_or_a_file(tmp_path, tls):
    segment = pattern(tmp_path / "a.ts")
    serve = partial(RangeServer, directory=tmp_path)
    with http_server(serve, tls) as secure, http_server(serve) as plain:
        for target in f"https://{secure}/a.ts", segment.as_uri():
            lines = "#EXTM3U", "#EXT-X-TARGETDURATION:2", "#EXTINF:2,", target, "#EXT-X-ENDLIST\n"
            (tmp_path / "a.m3u8").write_text("\n".join(lines))
            with pytest.raises(VideoError, match="cannot be opened"):
                open_url(f"http://{plain}/a.m3u8")


def test_a_certificate_is_checked_against_those_that_the_user_trusts(tmp_path, tls, monkeypatch):
    with http_server(MjpegCamera, tls) as address:
        with pytest.raises(VideoError, match="SSL_CERT_FILE"):
            open_url(f"https://{address}/cam")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
        assert next(iter(open_url(f"https://{address}/cam"))).size == (128, 96)


def test_a_stream_that_falls_silent_is_opened_again(monkeypatch):
    class Stalling(MjpegCamera):
        frames, then_silent_s = 8, 30

    monkeypatch.setattr(connection, "READ_S", 0.5)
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
        for packet, skipped in skip_backlog(arriving(container.demux(video=0)), Fraction(1, 25)):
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
