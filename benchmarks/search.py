"""The index of 1,000 runs, a history of 100,000 events, and the live picture on a slow link.

Beside each wait stands the page's processor time, which a busy machine does not stretch.
"""

import itertools
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import cv2
import numpy as np
from playwright.sync_api import Browser, Page

from foreact.core.progress import Faults
from foreact.core.results import Event, Outlook, Result
from foreact.report import live_feed, recorder
from foreact.report.history import Entry, History
from foreact.report.live import LiveServer
from foreact.report.run_page import write_index, write_page
from tests.support.browser import chromium, throttle, visit
from tests.support.made_runs import walker, write_run
from tests.support.videos import street

RUNS, EVENTS, BITS_A_SECOND = 1000, 100_000, 2e6
KINDS = ("entry", "exit", "warning", "cross", "fall")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        index(browser, Path(folder))
        history(browser, Path(folder))
        slow_link(browser)


def index(browser: Browser, folder: Path) -> None:
    first = write_run(folder / "0", _minute(), rate=2, zones=["door=200,100,300,200"])
    write_page(first)
    for number in range(1, RUNS):
        (folder / str(number)).symlink_to(first)
    start = time.process_time()
    path = write_index(folder, [folder / str(number) for number in range(RUNS)])
    print(f"index of {RUNS} runs: written in {time.process_time() - start:.1f} s of processor time")
    (blank := folder / "blank.html").touch()
    with visit(browser, blank) as page:
        opened = "() => window.actions?.children.length"
        _time(page, "open", lambda: page.goto(path.as_uri()), opened)
        print(f"  {page.locator('#found').text_content()}")
        for filters in (
            "action=act 3",
            "kind=entry&place=door",
            "person=2&from=0:30",
            "video=walk",
        ):
            _filter(page, filters, "#found")


def history(browser: Browser, folder: Path) -> None:
    def entry(number: int) -> Entry:
        at = (datetime.now(UTC) - timedelta(seconds=20 * (EVENTS - number))).isoformat()
        event = Event(KINDS[number % 5], f"zone {number % 12}", number, number, 0.0, at=at)
        return Entry(str(number), event._replace(camera=recorder.CAMERA), f"Person {number}")

    store = History(folder, Faults(), recorder.HISTORY)
    for numbers in itertools.batched(range(EVENTS), 10_000, strict=True):
        store.save(*map(entry, numbers))
    print(f"history of {EVENTS:,} events")
    with LiveServer(port=0, records=folder) as server:
        server.publish(Result(0, 0.0, ()))
        time.sleep(
            live_feed.STALLED_S + 1
        )  # for its outage, which would pass for a filter's answer
        with visit(browser, f"{server.url}health", forgive="Failed to load") as page:
            _time(page, "open", lambda: page.goto(server.url), "() => window.events?.firstChild")
            oldest = datetime.now().astimezone() - timedelta(days=22)
            for filters in (
                "kind=fall",
                "person=3",
                "place=none",
                f"until={oldest:%Y-%m-%dT%H:%M}",
            ):
                _filter(page, filters, "#events")


def slow_link(browser: Browser) -> None:
    noise = np.random.default_rng(0).integers(0, 255, (720, 1280, 3), np.uint8)
    for name, image in ("street", cv2.resize(street(1)[0], (1280, 720))), ("noise", noise):
        taken: list[float] = []
        with LiveServer(port=0) as server, visit(browser, server.url) as page:
            throttle(page, BITS_A_SECOND)
            camera = threading.Thread(target=_film, args=(server, image, taken))
            camera.start()
            page.wait_for_function("() => position.textContent")
            ages = []
            while len(taken) < 145:
                now, position, shown, width = page.evaluate(
                    "[Date.now() / 1000, position.textContent, age.textContent, picture.width]"
                )
                ages.append((now - taken[int(position.split()[-1])], float(shown.split()[0])))
                page.wait_for_timeout(70)
            camera.join()
        true_s, shown_s = np.transpose(ages)
        low, high = np.percentile(shown_s - true_s, [0, 100])
        print(
            f"{name} at 2 Mbit/s: {np.median(true_s):.2f} s old, at worst {true_s.max():.2f} s; "
            f"shown {low:+.2f} to {high:+.2f} s off; {width} pixels wide"
        )


def _film(server: LiveServer, image: np.ndarray, taken: list[float]) -> None:
    for frame in range(150):
        taken.append(time.time())
        server.publish(Result(frame, frame / 10, ()), image)
        time.sleep(0.1)


def _filter(page: Page, filters: str, place: str) -> None:
    page.evaluate(f"window.before = document.querySelector('{place}').textContent")
    changed = f"() => document.querySelector('{place}').textContent !== before"
    _time(page, filters, lambda: page.evaluate("(to) => { location.hash = to }", filters), changed)


def _time(page: Page, name: str, act: Callable[[], object], done: str) -> None:
    def page_s() -> float:
        metrics = session.send("Performance.getMetrics")["metrics"]
        return next(each["value"] for each in metrics if each["name"] == "TaskDuration")

    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})
    start, ours = time.perf_counter(), time.process_time()
    act()
    page.wait_for_function(done)
    page.evaluate("new Promise(requestAnimationFrame)")
    wait_s, ours_s = time.perf_counter() - start, time.process_time() - ours
    print(f"  {name}: {wait_s:.2f} s (the page {page_s():.2f} s, Python {ours_s:.2f} s)")
    session.detach()


def _minute() -> Iterator[Result]:
    """Three people, who change their action every two seconds: about 100 moments."""
    for frame in range(120):
        time_s, zones = frame / 2, {"door": Outlook(frame % 40 > 20, 1.0, 0.0, False)}
        actors = tuple(
            walker(n, time_s, speed=3, action=f"act {(frame // 4 + n) % 9}", zones=zones)
            for n in (1, 2, 3)
        )
        events = () if frame % 15 else (Event("entry", "door", 1, frame, time_s),)
        yield Result(frame, time_s, actors, events=events)


if __name__ == "__main__":
    main()
