"""The live page in a browser, and the changes that it can make."""

import json
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from types import SimpleNamespace

import numpy as np
import pytest
from playwright.sync_api import expect

import foreact
from foreact.core.errors import VideoError
from foreact.core.results import Event, Outlook, Result
from foreact.core.scene import Scene
from foreact.report import live_feed
from foreact.report.live import LiveServer
from foreact.report.run_folder import read_record, read_results
from tests.support.browser import MARKUP, click_share, throttle
from tests.support.cameras import MjpegCamera, free_port, http_server, wait_until
from tests.support.made_runs import guesses, walker

NOISE = np.random.default_rng(0).integers(0, 255, (720, 960, 3), np.uint8)
GREY = np.full((240, 320, 3), 90, np.uint8)
ZONE = "<img src onerror>"


def happening(frame, kind, who=1, zone=None):
    time_s = frame / 10
    return Result(frame, time_s, (), events=(Event(kind, zone, who, frame, time_s),))


def ask(server, path, change=None, **headers):
    with closing(HTTPConnection("127.0.0.1", server.port, timeout=20)) as connection:
        body = change if isinstance(change, str | None) else json.dumps(change)
        connection.request("GET" if change is None else "POST", path, body, headers)
        with connection.getresponse() as answer:
            return answer.status, answer.read().decode(errors="replace")


def history(server, query=""):
    return json.loads(ask(server, f"/history?{query}")[1])["events"]


@contextmanager
def streaming(server, image):
    """Ten frames a second. Yields the Unix time at which each was taken."""
    taken, stop = [], threading.Event()

    def publish():
        while not stop.wait(0.1):
            taken.append(time.time())
            server.publish(Result(len(taken) - 1, len(taken) / 10, ()), image)

    (thread := threading.Thread(target=publish)).start()
    try:
        yield taken
    finally:
        stop.set()
        thread.join()


def test_the_page_tells_failure_from_the_end_and_picks_up_the_next_run_and_token(
    visit, monkeypatch
):
    monkeypatch.setattr(live_feed, "STALLED_S", 600)
    warned = walker(4, 0, action=MARKUP, zones={ZONE: Outlook(False, 0.9, 0.0, True)})
    event = Event("warning", ZONE, 4, 0, 0.0)
    first = Result(0, 0.0, (warned,), None, guesses(MARKUP), guesses("tea"), (event,))
    server = LiveServer(MARKUP, zones=[f"{ZONE}=10,10,90,90"], port=0).__enter__()
    with visit(server.url, forgive="Failed to load resource", width=360) as page:
        try:
            expect(page.locator("#state")).to_have_text("Waiting for frames")
            server.publish(first, GREY, 0.042, 7)
            expect(page.locator("#dropped")).to_have_text("7")
            for place in ("h1", "#people", "#tags", "#intent .next"):
                expect(page.locator(place)).to_contain_text(MARKUP)
            expect(page.locator("#people")).to_contain_text(f"→ {ZONE} any moment")
            expect(page.locator("#events")).to_contain_text(f"Person 4 is heading for {ZONE}")
            page.locator("#people button").click()
            expect(page.locator("#marks .ghost")).to_have_count(1)
        finally:
            server.__exit__(VideoError, VideoError(MARKUP), None)
        expect(page.locator("#state")).to_have_text("Failed")
        expect(page.locator("#faults")).to_have_text(MARKUP)

        with LiveServer("again", port=server.port, token="new") as again:
            again.publish(Result(0, 0.0, (), next=guesses("pour")))
            expect(page.locator("#state")).to_have_text("The token has changed")
            page.locator("#token").fill(again.url)
            page.keyboard.press("Enter")
            expect(page.locator("h1")).to_have_text("again")
            expect(page.locator("#intent")).to_contain_text("pour")
            expect(page.locator("#screen")).to_be_hidden()
        expect(page.locator("#state")).to_have_text("Finished")


def test_alarms_stand_until_acknowledged_and_the_history_outlives_a_restart(
    visit, tmp_path, monkeypatch
):
    monkeypatch.setattr(live_feed, "STALLED_S", 600)
    with LiveServer(port=0, records=tmp_path) as server:
        server.publish(happening(0, "fall", 7), GREY)
        for frame in range(1, 61):
            server.publish(happening(frame, "exit", zone="door"), GREY)
        server.publish(happening(61, "entry", 2, "door"), GREY)

    with LiveServer(port=0, records=tmp_path) as server:
        server.publish(Result(0, 0.0, ()), GREY)
        with visit(server.edit_url) as page:
            rows = page.locator("#events li")
            expect(page).to_have_title("(2) Person 7 has fallen · Live")
            expect(rows).to_have_count(50)
            page.locator("#older").click()
            expect(rows).to_have_count(12)
            page.get_by_label("Event").select_option("fall")
            expect(rows).to_have_count(1)
            page.wait_for_function("() => document.querySelector('#events img').naturalWidth")
            rows.get_by_role("link", name="Clip").click()
            page.wait_for_function("() => document.querySelector('dialog video').currentTime")
            page.keyboard.press("Escape")

            page.evaluate("() => { OscillatorNode.prototype.start = () => window.beeps++ }")
            page.evaluate("OscillatorNode.prototype.stop = () => {}; window.beeps = 0")
            page.locator("#sound").check()
            page.evaluate("window.beeps = 0")
            server.publish(happening(1, "entry", 3, "door"), GREY)
            page.wait_for_function("() => window.beeps")
            rows.get_by_role("button", name="Acknowledge").click()
            expect(rows).to_contain_text("acknowledged")
            expect(page).to_have_title("(2) Person 3 entered door · Live")
            page.locator("#acknowledge-all").click()
            expect(page.locator("#alarms")).to_be_hidden()

    with LiveServer(port=0, records=tmp_path) as server:
        server.publish(Result(0, 0.0, ()))
        wait_until(lambda: history(server))
        assert json.loads(ask(server, "/view")[1])["alarmCount"] == 0
        assert [row["id"] for row in history(server, "place=door&kind=entry")] == [3, 2]
        assert not history(server, f"since={time.time()}") and not history(server, "person=9")


def test_on_a_slow_link_the_picture_stays_fresh_and_its_age_is_never_understated(visit):
    read = "() => [Date.now() / 1000, position.textContent, age.textContent]"
    with LiveServer(port=0) as server, visit(server.url) as page:
        throttle(page, 2e6)
        with streaming(server, NOISE) as taken:  # 30 Mbit/s at its full size
            expect(page.locator("#state")).to_have_text("Live")
            for _ in range(15):
                page.wait_for_timeout(200)
                now, position, shown = page.evaluate(read)
                true_s = now - taken[int(position.split()[-1])]
                assert true_s < 3 and float(shown.split()[0]) > true_s - 0.5
            assert page.evaluate("picture.width") < 960
        expect(page.locator("#state")).to_have_text(re.compile("Stale|Offline"))


def test_an_outage_is_never_called_live_leaves_rows_and_shows_in_a_seventh_tab(visit, monkeypatch):
    monkeypatch.setattr(live_feed, "STALLED_S", 0.5)
    monkeypatch.setattr("foreact.events.cameras.STEADY_S", 0)
    with LiveServer(port=0) as server:
        server.publish(Result(0, 0.0, ()), GREY)
        wait_until(lambda: history(server))
        with visit(server.url) as page:
            page.wait_for_function("() => state.textContent !== 'Connecting'")
            assert page.locator("#state").text_content() == "Offline"
            for _ in range(6):
                with page.expect_popup() as tab:
                    page.evaluate("void open(location.href)")
                expect(tab.value.locator("#events")).to_contain_text("The camera is offline")
        with streaming(server, GREY):
            wait_until(lambda: history(server, "kind=online"))


def test_shapes_are_armed_on_saving_and_follow_each_sources_size(visit):
    armed = []
    with LiveServer(port=0) as server, visit(server.url, forgive="401") as page:
        server.publish(Result(0, 0.0, ()), NOISE)
        server.follow("b", Scene.of("door=10,10,90,90"), lambda scene: armed.append(scene) or "")
        with streaming(server, GREY):
            expect(page.locator("#marks .zone")).to_have_attribute("d", re.compile("^M10,10L90,10"))
            page.locator("#draw-zone").click()
            for key in ["Enter", *["ArrowRight", "ArrowDown"] * 5, "Enter"]:
                page.keyboard.press(key)
            expect(page.locator("#zone-note")).to_contain_text("The name door is in use.")
            page.locator("#zone-name").fill(ZONE)
            page.locator("#zone-save").click()
            expect(page.locator("#zone-note")).to_contain_text("The token is wrong or missing")
            assert not armed
            page.locator("#token").fill(server.edit_url)
            page.keyboard.press("Enter")
            page.locator("#zone-save").click()
            expect(page.locator("#marks .zone")).to_have_count(2)
            page.locator("#zone-kind").select_option("lines")
            for x in (0.25, 0.75):
                click_share(page.locator("#stage"), x)
            page.locator("#zone-save").click()
            page.get_by_role("button", name="Remove zone door").click()
            expect(page.locator("#marks .zone")).to_have_count(1)

    assert armed[-1].zones == Scene.of(f"{ZONE}=160,120,200,160").zones
    assert np.allclose(armed[-1].lines[0].ends, [(80, 120), (240, 120)], atol=1)


@pytest.mark.parametrize("token", [None, "mine"])
def test_a_change_needs_the_token_in_a_header_and_a_bad_one_changes_nothing(token):
    armed, change = [], {"camera": "", "change": {"kind": "masks", "text": "0,0,9,9"}}
    with LiveServer(port=0, token=token) as server:
        server.follow("a", Scene(), lambda scene: armed.append(scene) or "")
        token = server.edit_url.partition("=")[2]
        for path in ("/shapes", f"/shapes?token={token}", "/acknowledge"):
            assert ask(server, path, change, Origin="http://example.com")[0] == 401
        bearer = {"Authorization": f"Bearer {token}"}
        assert ask(server, "/shapes", change, Host="example.com", **bearer)[0] == 400
        for body, status in [
            ("{", 400),
            ("[" * 50_000, 400),
            ("[]", 422),
            (change | {"change": {"kind": "ground", "text": ""}}, 422),
            (change | {"change": {"kind": "zones", "text": "a=0,0,9,9,9,0,0,9"}}, 422),
            (change | {"change": {"kind": "zones", "text": "a=0,0,9,9", "remove": True}}, 422),
        ]:
            assert ask(server, "/shapes", body, **bearer)[0] == status
        assert ask(server, "/history?person=x", **bearer)[0] == 422
        assert not armed
        assert ask(server, "/shapes", change, **bearer)[0] == 200 and armed[0].masks


def test_a_cameras_run_watches_and_records_a_drawn_zone_and_keeps_its_history(tmp_path):
    server, zone = SimpleNamespace(port=free_port()), "door=0,0,50,0,50,50"

    def has_a_frame():
        with suppress(OSError):
            return ask(server, "/frames/camera?token=t")[0] == 200

    def draw():
        wait_until(has_a_frame, 120)
        change = {"camera": "camera", "change": {"kind": "zones", "text": zone}}
        return ask(server, "/shapes", change, Authorization="Bearer t")

    with http_server(MjpegCamera) as address, ThreadPoolExecutor() as helper:
        drawn, options = helper.submit(draw), {"port": server.port, "token": "t", "duration": 4}
        foreact.run(f"http://{address}/", model="jhmdb", out=tmp_path, serve=True, **options)

    assert drawn.result()[0] == 200 and f"--zone={zone}" in drawn.result()[1]
    assert read_record(tmp_path).zones == [zone]
    assert next(read_results(tmp_path)).events == () and (tmp_path / "events.csv").is_file()
    assert (tmp_path / "history/live.sqlite").is_file()
