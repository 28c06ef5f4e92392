"""`foreact watch` on real RTSP: its rates, delay and memory under load, or a soak with faults.

Needs `mediamtx`, `ffmpeg` and `mosquitto` on PATH. The cameras run on the same cores.
`python -m benchmarks.watch load 120 16` is two minutes of 16 cameras, and
`python -m benchmarks.watch soak 3600 6` an hour of 6. Further words, such as `max_side=384`,
go into the site file.
"""

import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path

import av
import cv2
import numpy as np

from foreact.report.history import read_history
from tests.support.cameras import RtspCamera, age_s, free_port, wait_until
from tests.support.receivers import Broker, webhook
from tests.support.sites import Service, service
from tests.support.videos import street

SIZE, RATE = (640, 360), 10
ZONE = 'zones = "middle=200,120,440,300"'
WARM_UP_S = 15
OUTAGE_S = 8  # of a camera


class Sender:
    """A camera that costs little: FFmpeg sends a finished video round and round."""

    def __init__(self, video: Path, url: str) -> None:
        self.url = url
        self._command = ["ffmpeg", "-v", "quiet", "-nostdin", "-re", "-stream_loop", "-1", "-i"]
        self._command += [video, "-c", "copy", "-rtsp_transport", "tcp", "-f", "rtsp", url]
        self.start()

    def start(self) -> None:
        self._process = subprocess.Popen(self._command)

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()


def encode(path: Path, images: list[np.ndarray]) -> Path:
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", RATE, {"g": "20", "bf": "0", "preset": "veryfast"})
        stream.cctx.width, stream.cctx.height = SIZE
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        container.mux(stream.encode())
    return path


@contextmanager
def cameras(folder: Path, count: int) -> Iterator[tuple[str, dict[str, Sender]]]:
    """Their tables. Half show a street with about five people, and half its empty lawn.

    The first has the time of capture in its pictures, and the others have senders.
    """
    busy = [cv2.resize(image, SIZE, interpolation=cv2.INTER_AREA) for image in street(100)]
    empty, rng = cv2.resize(busy[0][200:, :284], SIZE), np.random.default_rng(0)
    quiet = [rng.normal(empty, 3).clip(0, 255).astype(np.uint8) for _ in range(20)]
    videos = {"busy": encode(folder / "busy.mp4", busy + busy[::-1])}
    videos["quiet"] = encode(folder / "quiet.mp4", quiet * 5)
    lowered = [np.roll(image, 40, 0) for image in busy]  # so that no label covers the time
    with ExitStack() as stack:
        timed = stack.enter_context(RtspCamera(folder, SIZE, RATE, lowered + lowered[::-1]))
        senders = {}
        for number in range(1, count):
            kind = "quiet" if number % 2 else "busy"
            senders[f"{kind}{number}"] = sender = Sender(videos[kind], f"{timed.url}{number}")
            stack.callback(sender.stop)
        urls = {"busy0": timed.url} | {name: sender.url for name, sender in senders.items()}
        yield "".join(f'[cameras.{n}]\nsource = "{url}"\n' for n, url in urls.items()), senders


def metric(running: Service, name: str) -> float:
    return float(re.search(rf"^{name} (.*)", running.get("metrics").decode(), re.M)[1])


def megabytes(running: Service) -> float:
    return metric(running, "process_resident_memory_bytes") / 1e6


def load(folder: Path, duration_s: float, count: int, extra: str) -> None:
    site, port = folder / "site.toml", free_port()
    with cameras(folder, count) as (tables, _), webhook() as hook:
        rule = f'[[alerts]]\ncameras = "busy0"\nevents = ["entry", "exit"]\nnotify = "{hook.url}"'
        site.write_text(f"port = {port}\n{extra}\n{ZONE}\n{rule}\n{tables}")
        with service(site, port) as running:
            wait_until(lambda: all(c["frames"] for c in running.cameras().values()), 120)
            time.sleep(WARM_UP_S)
            before, skipped, began = running.cameras(), len(hook.alerts), time.monotonic()
            cpu_s, memory = -metric(running, "process_cpu_seconds_total"), []
            while time.monotonic() - began < duration_s:
                time.sleep(2)
                memory.append(megabytes(running))
            after, span_s = running.cameras(), time.monotonic() - began
            cpu_s += metric(running, "process_cpu_seconds_total")
    print(f"{count} cameras for {span_s:.0f} s, on {cpu_s / span_s:.2f} cores")
    for kind in ("busy", "quiet"):
        for key, words in (("frames", "looked at"), ("analysed", "through the models")):
            rates = [(after[n][key] - before[n][key]) / span_s for n in after if kind in n]
            print(f"{kind}, frames a second {words}: {min(rates):.1f} to {max(rates):.1f}")
    print(f"memory: at most {max(memory):.0f} MB (limit 1,000)")
    delays_s = [
        age_s(hook.picture(index)) - (time.time() - hook.alerts[index]["came"])
        for index in range(skipped, len(hook.alerts))
    ]
    print(
        f"from capture to the webhook, {len(delays_s)} alerts: median {np.median(delays_s):.2f} s, "
        f"worst {max(delays_s, default=np.nan):.2f} s (limit 1)"
    )


def soak(folder: Path, duration_s: float, count: int, extra: str) -> None:
    """The kill comes early, while both receivers are down, and leaves one long life to measure."""
    site, port, memory, outages = folder / "site.toml", free_port(), [], Counter[str]()
    with cameras(folder, count) as (tables, senders), webhook() as hook, Broker(folder) as broker:
        site.write_text(
            f'port = {port}\n{ZONE}\nnotify = "{hook.url}"\nmqtt = "{broker.url}"\n'
            f"record_gb = 0.3\n{extra}\n{tables}"
        )

        def live(running: Service, share: float) -> None:
            until = time.monotonic() + share * duration_s
            while time.monotonic() < until:
                name = list(senders)[outages.total() % len(senders)]
                wait_until(lambda: running.health()["status"] != "starting", 120)
                wait_until(lambda: running.cameras()[name]["status"] == "online", 120)  # noqa: B023
                senders[name].stop()
                time.sleep(OUTAGE_S)
                senders[name].start()
                wait_until(lambda: running.cameras()[name]["status"] == "online", 120)  # noqa: B023
                outages[name] += 1
                time.sleep(duration_s / 240)
                memory.append(megabytes(running))

        def receivers(up: bool) -> None:
            hook.is_up = up
            broker.start() if up else broker.stop()

        with service(site, port) as running:
            live(running, 0.05)
            receivers(False)
            live(running, 0.05)
        with service(site, port) as running:
            receivers(True)
            live(running, 0.2)
            memory.clear()
            live(running, 0.3)
            receivers(False)
            live(running, 0.1)
            receivers(True)
            live(running, 0.3)
            running.process.terminate()
            status, log = running.process.wait(120), running.log()
        time.sleep(1)
    events = list(read_history(folder / "records"))
    logged = Counter(re.findall(r"^(\w+): .* \((\w+), (\S+)\)$", log, re.M))
    saved = Counter((event.camera, event.kind, event.at) for event in events)
    published = {
        each["key"]: (each["camera"], each["kind"], each["at"]) for each in broker.events()
    }
    raised = saved | logged | Counter(published.values())

    def to_second(camera: str, kind: str, at: str) -> tuple[str, str, str]:
        return camera, kind, datetime.fromisoformat(at).isoformat(" ", "seconds")

    alerted = Counter(
        re.fullmatch(r"(\w+): .* \((\w+)\)\n(.*)", each["message"]).groups() for each in hook.alerts
    )
    unsent = Counter(to_second(*event) for event in raised.elements()) - alerted
    offline = Counter(event.camera for event in events if event.kind == "offline")
    print(
        f"{raised.total()} events, {count} cameras, exit status {status}. Not in the history: "
        f"{(raised - saved).total()}, the webhook: {unsent.total()}, "
        f"the broker: {(raised - Counter(published.values())).total()}"
    )
    print(
        f"twice in the history: {len(events) - len(set(events))}; sent twice: "
        f"{alerted.total() + unsent.total() - raised.total()} alerts, "
        f"{len(broker.events()) - len(published)} by MQTT"
    )
    print(
        f"{outages.total()} camera outages: {(outages - offline).total()} unreported, "
        f"{(offline - outages).total()} other reports; tracebacks: {log.count('Traceback')}"
    )
    first, last = (np.median(part) for part in np.array_split(memory, 3)[::2])
    print(
        f"memory in the last 70%: {min(memory):.0f} to {max(memory):.0f} MB; its last third "
        f"against its first, {last / first - 1:+.1%} (limit +10%)"
    )
    kept = sum(path.stat().st_size for path in (folder / "records").rglob("*.*") if path.is_file())
    print(f"records: {kept / 1e9:.3f} GB (limit 0.3)")


def main(mode: str = "load", duration_s: str = "30", count: str = "16", *settings: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        {"load": load, "soak": soak}[mode](
            Path(folder), float(duration_s), int(count), "\n".join(settings)
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
