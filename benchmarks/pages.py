"""The overlay's cost, the page of an hour's run, and what live viewers cost a stream."""

import multiprocessing
import statistics
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from multiprocessing.synchronize import Barrier
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks.timing import times_s
from foreact.core.results import Event, Result
from foreact.report.live import LiveServer
from foreact.report.overlay import Overlay
from foreact.report.run_folder import ANNOTATED
from foreact.report.run_page import write_page
from foreact.stream import Stream
from tests.support.browser import chromium, visit
from tests.support.made_runs import guesses, walker, write_run
from tests.support.videos import street, write_video

RATE, HOUR_S, TRACKS, AT_ONCE = 30, 3600, 500, 3
VIEWERS, ROUNDS = 5, 15

# Each move of the slider is timed until the page shows that frame's results.
SCRUB = """async (times) => {
  const waits = [];
  for (const time of times) {
    const [before, start] = [position.textContent, performance.now()];
    scrub.value = time;
    scrub.oninput();
    while (position.textContent === before) await new Promise((done) => setTimeout(done));
    waits.push(performance.now() - start);
  }
  return waits;
}"""


def main() -> None:
    overlay()
    with tempfile.TemporaryDirectory() as folder:
        long_run(Path(folder))
    viewers()


def overlay() -> None:
    image = cv2.resize(street(1)[0], (1920, 1080))
    copy_ms = _median_ms(image.copy)
    for count in (6, 100):
        places = np.random.default_rng(0).uniform((0, 50), (1800, 1000), (count, 2)).tolist()
        actors = tuple(walker(n, 0, x=x, y=y, action="walk") for n, (x, y) in enumerate(places, 1))
        result, drawer = Result(0, 0.0, actors), Overlay()
        draw_ms = _median_ms(lambda drawer=drawer, result=result: drawer.draw(image, result))
        print(f"overlay, 1080p, {count} people: {draw_ms:.2f} ms (a copy alone: {copy_ms:.2f} ms)")


def long_run(folder: Path) -> None:
    write_run(folder, _hour(), rate=RATE, zones=["door=200,100,300,200"])
    _write_blank_hour(folder)
    start = time.perf_counter()
    path = write_page(folder)
    print(f"page of an hour, {TRACKS} tracks: written in {time.perf_counter() - start:.1f} s")
    with chromium() as browser, visit(browser, path) as page:
        page.wait_for_function("() => position.textContent && document.querySelector('.span')")
        print(f"  opens in {page.evaluate('performance.now()') / 1000:.2f} s")
        for name, times in (
            ("drag", np.linspace(100, 130, 100)),
            ("jump", np.random.default_rng(0).permutation(np.arange(50, HOUR_S, 60))),
        ):
            median, worst = np.percentile(page.evaluate(SCRUB, times.tolist()), [50, 95])
            print(f"  {name}: {median:.0f} ms, 95% within {worst:.0f} ms (a screen frame: 17 ms)")


def viewers() -> None:
    """Short rounds on the same frames take turns, so that a busy machine slows both sides alike."""
    images, context = street(60), multiprocessing.get_context("spawn")

    def seconds(count: int) -> float:
        stream, ready = Stream(), context.Barrier(2)
        with LiveServer(port=0) as server:
            audience = context.Process(target=_watch, args=(server.url, count, ready))
            audience.start()
            ready.wait()
            start = time.perf_counter()
            for index, image in enumerate(images):
                server.publish(stream.step(image, index / 10), image)
            spent_s = time.perf_counter() - start
        ready.wait()
        audience.join()
        return spent_s

    alone_s, watched_s = np.transpose([(seconds(0), seconds(VIEWERS)) for _ in range(ROUNDS)])
    low, median, high = np.percentile(1 - alone_s / watched_s, [25, 50, 75])
    print(
        f"{VIEWERS} viewers cost {median:.1%} (quartiles {low:.1%} and {high:.1%}) "
        f"of a stream's {len(images) / np.median(alone_s):.0f} frames a second"
    )


def _watch(url: str, count: int, ready: Barrier) -> None:
    """Reads what the live page reads. A real viewer's browser runs on its own machine."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    ready.wait()
    with suppress(OSError):  # until the server has gone
        while count:
            for _ in range(count):
                opener.open(f"{url}frames/camera").read()
            time.sleep(1 / 15)
    ready.wait()  # or with no viewers, this process would be exiting during the timing


def _hour() -> Iterator[Result]:
    every = HOUR_S * RATE // TRACKS
    steps = [guesses(*(f"step {n + rank}" for rank in range(5))) for n in range(HOUR_S // 20)]
    for frame in range(HOUR_S * RATE):
        time_s, newest = round(frame / RATE, 6), frame // every + 1
        actors = tuple(
            walker(
                n, time_s, x=-8 * (n - 1) * every / RATE, speed=8, action=f"act {frame // 45 % 9}"
            )
            for n in range(max(1, newest - AT_ONCE + 1), newest + 1)
        )
        events = () if frame % every else (Event("entry", "door", newest, frame, time_s),)
        yield Result(frame, time_s, actors, next=steps[int(time_s) // 20], events=events)


def _write_blank_hour(folder: Path) -> None:
    """One encoded second, repeated."""
    second = write_video(folder / "second.mp4", [np.zeros((240, 320, 3), np.uint8)] * RATE, RATE)
    with av.open(str(second)) as source, av.open(str(folder / ANNOTATED), "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        packets = [(bytes(p), p.is_keyframe) for p in source.demux() if p.size]
        for index, (data, is_key) in enumerate(packets * HOUR_S):
            packet = av.Packet(data)
            packet.stream, packet.time_base, packet.is_keyframe = stream, Fraction(1, RATE), is_key
            packet.pts = packet.dts = index
            target.mux(packet)


def _median_ms(work: Callable[[], object]) -> float:
    return 1000 * statistics.median(times_s(work, 100))


if __name__ == "__main__":
    main()
