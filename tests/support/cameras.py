"""Real network cameras on loopback. Each picture spells the moment at which it was taken."""

import http.server
import itertools
import json
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from fractions import Fraction

import av
import cv2
import numpy as np

USER, PASSWORD = "admin", "hunter2secret"
BITS = 32
GREY = np.full((1, 1, 3), 128, np.uint8)


def stamped_picture(size, scene=GREY):
    """Along its top edge, in black and white, are the bits of the wall clock's milliseconds."""
    bits = (round(time.time() * 1000) >> np.arange(BITS) & 1).astype(np.uint8) * 255
    picture = cv2.resize(scene, size)
    picture[:16] = bits[np.arange(size[0]) * BITS // size[0], None]
    return picture


def age_s(image):
    columns = ((np.arange(BITS) + 0.5) * image.shape[1] / BITS).astype(int)
    bits = (image[8, columns, 0] > 127).astype(np.int64)
    return (round(time.time() * 1000) - int(bits @ 2 ** np.arange(BITS))) % 2**BITS / 1000


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, timeout_s=30):
    give_up_at = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < give_up_at, "waited in vain"
        time.sleep(0.05)


class RtspCamera:
    """mediamtx, with only RTSP on, and a thread that sends it H.264."""

    def __init__(self, folder, size=(128, 96), rate=10, scenes=(GREY,)):
        self._scenes = itertools.cycle(scenes)
        self.size, self.rate, self.port = size, rate, free_port()
        self.url = f"rtsp://{USER}:{PASSWORD}@127.0.0.1:{self.port}/cam"
        allowed = [{"action": "publish"}, {"action": "read"}]
        settings = {
            "logLevel": "error",
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [{"user": USER, "pass": PASSWORD, "permissions": allowed}],
            "paths": {"all_others": {}},
            **dict.fromkeys(("api", "hls", "metrics", "playback", "pprof"), False),
            **dict.fromkeys(("rtmp", "srt", "webrtc"), False),
        }
        self._settings = folder / "mediamtx.yml"
        self._settings.write_text(json.dumps(settings))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()

    def start(self):
        self._server = subprocess.Popen(["mediamtx", self._settings], cwd=self._settings.parent)
        self._stop, sending = threading.Event(), threading.Event()
        self._sender = threading.Thread(target=self._send, args=[sending], daemon=True)
        self._sender.start()
        if not sending.wait(30):
            self.stop()
            raise TimeoutError("mediamtx took no stream")

    def stop(self):
        self._server.kill()
        self._server.wait()
        self._stop.set()
        self._sender.join()

    def _send(self, sending):
        while not self._stop.wait(0.05):
            options = {"rtsp_transport": "tcp"}
            with suppress(av.FFmpegError, OSError), av.open(self.url, "w", "rtsp", options) as out:
                options = {"preset": "ultrafast", "tune": "zerolatency", "g": str(self.rate)}
                stream = out.add_stream("libx264", self.rate, options, time_base=Fraction(1, 1000))
                stream.cctx.width, stream.cctx.height = self.size
                started_at, pts = time.monotonic(), -1
                for count in itertools.count(1):
                    picture = stamped_picture(self.size, next(self._scenes))
                    frame = av.VideoFrame.from_ndarray(picture, "rgb24")
                    frame.pts = pts = max(round((time.monotonic() - started_at) * 1000), pts + 1)
                    frame.time_base = Fraction(1, 1000)
                    out.mux(stream.encode(frame))
                    sending.set()
                    if self._stop.wait(started_at + count / self.rate - time.monotonic()):
                        return


@contextmanager
def http_server(handler, tls=None):
    """Yields the address of a server that answers with `handler`."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


class MjpegCamera(http.server.BaseHTTPRequestHandler):
    """Ten JPEGs a second, which carry no timestamps."""

    frames = 10**9
    then_silent_s = 0

    def picture(self, index):
        return cv2.imencode(".jpg", stamped_picture((128, 96)))[1].tobytes()

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        with suppress(OSError):
            for jpeg in map(self.picture, range(self.frames)):
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                self.wfile.write(head.encode() + jpeg + b"\r\n")
                time.sleep(0.1)
            time.sleep(self.then_silent_s)

    def log_message(self, *args):
        pass
