import json
import os
import re
import resource
import shutil
import threading
import time

import cv2
import jinja2
import numpy as np
import pytest
from playwright.sync_api import expect

import foreact
from foreact.jobs.watch import camera
from foreact.jobs.watch.turns import Share, Turns
from foreact.report.history import HISTORY, read_history
from foreact.video import receiver
from foreact.video.files import open_video
from foreact.video.stillness import Stillness
from tests.support import browser
from tests.support.cameras import (
    PASSWORD,
    MjpegCamera,
    RtspCamera,
    free_port,
    http_server,
    wait_until,
)
from tests.support.receivers import Broker, webhook
from tests.support.sites import service
from tests.support.videos import street, write_video

ZONE = "<img src onerror> #1"
WALKERS = [picture[120:360, 280:660].copy() for picture in street(30)]

needs_servers = pytest.mark.skipif(
    not (shutil.which("mediamtx") and shutil.which("mosquitto")),
    reason="needs mediamtx and mosquitto on PATH",
)


@needs_servers
def test_a_site_through_an_outage_a_changed_file_a_kill_and_a_stop(tmp_path):
    site, out, port = tmp_path / "ward.toml", tmp_path / "records", free_port()
    environment = os.environ | {"SECRET": PASSWORD}
    (tmp_path / "yard").mkdir()
    with (
        RtspCamera(tmp_path, (380, 240), scenes=WALKERS + WALKERS[::-1]) as hall,
        RtspCamera(tmp_path / "yard") as yard,
        Broker(tmp_path) as broker,
        webhook() as hook,
    ):
        settings = f"""
            port = {port}
            max_fps = 5
            mqtt = "{broker.url}"
            [[alerts]]
            events = ["entry", "offline", "online"]
            notify = "{hook.url}"
            [cameras.yard]
            source = "{yard.url}"
            [cameras.hall]
            source = "{hall.url}"
        """.replace(PASSWORD, "${SECRET}")
        site.write_text(f'{settings}zones = "{ZONE}=0,0,380,240"')
        with service(site, port, env=environment) as first:
            wait_until(lambda: hook.alerts and broker.latest("foreact/yard/status") == "online")
            assert re.fullmatch(rf"hall: Person \d entered {ZONE}", hook.titles()[0])
            assert hook.picture(0).shape == (240, 380, 3)
            check_discovery(broker.retained())

            yard.stop()
            wait_until(lambda: "yard: The camera is offline" in hook.titles())
            wait_until(lambda: list(out.glob("hall/*.mp4")))
            check_page(first)
            assert 'foreact_camera_online{camera="yard"} 0.0' in first.get("metrics").decode()

            frames = first.cameras()["hall"]["frames"]
            site.write_text(site.read_text() + "\nrotat = 90")
            wait_until(lambda: any("ward.toml:13" in f for f in first.health()["faults"]))
            more = f'[cameras.new]\nsource = "rtsp://127.0.0.1:{yard.port}/other"'
            site.write_text(site.read_text().replace("rotat = 90", more))
            wait_until(lambda: "new: The camera is offline" in hook.titles())
            assert first.cameras()["hall"]["frames"] > frames

            hook.is_up = False
            yard.start()
            wait_until(lambda: any(event.kind == "online" for event in read_history(out)))
            shown = first.get("view") + first.get("")
        wait_until(lambda: broker.latest("foreact/status") == "offline")  # its will

        hook.is_up = True
        site.write_text(settings)  # without the zone and the new camera
        with service(site, port, env=environment) as second:
            wait_until(lambda: "yard: The camera is back online" in hook.titles())
            wait_until(lambda: not [t for t in broker.retained() if "img" in t or "new" in t])
            second.process.terminate()
            assert second.process.wait(30) == 0
        wait_until(lambda: broker.latest("foreact/status") == "offline")

    events = list(read_history(out))
    assert len(set(events)) == len(events)
    assert {(e["event_type"], e["at"]) for e in broker.events()} >= {(e.kind, e.at) for e in events}
    assert [e.kind for e in read_history(out / "yard")] == ["offline", "online"]
    assert [*open_video(min(out.glob("hall/*.mp4")))][-1].time_s > 4.5
    written = [path.read_bytes() for path in out.rglob("*") if path.is_file()]
    told = [second.log(), json.dumps(hook.alerts), json.dumps(broker.heard)]
    assert not any(PASSWORD.encode() in data for data in [*written, shown, *map(str.encode, told)])
    assert "Traceback" not in second.log()


def check_discovery(retained):
    """The rules are those of Home Assistant's pages on MQTT discovery and on MQTT events."""
    configs = {t: json.loads(text) for t, text in retained.items() if t.startswith("homeassistant")}
    assert len({config["unique_id"] for config in configs.values()}) == len(configs) == 4 + 4 + 2
    for topic, config in configs.items():
        pattern = r"homeassistant/(sensor|binary_sensor|event)/[\w-]+/[\w-]+/config"
        assert re.fullmatch(pattern, topic, re.ASCII) and config["device"]["identifiers"]
        assert {retained[source["topic"]] for source in config["availability"]} == {"online"}
        if "/event/" in topic:
            assert "entry" in config["event_types"] and config["state_topic"] not in retained
        elif template := config.get("value_template"):
            state = json.loads(retained[config["state_topic"]])
            value = jinja2.Template(template).render(value_json=state)
            assert value == "OFF" if "binary" in topic else value.isdigit()
        else:
            assert retained[config["state_topic"]] == config["payload_on"]


def check_page(running):
    with browser.chromium() as chromium, browser.visit(chromium, running.url, width=360) as page:
        expect(page.locator("#state")).to_have_text("Watching, with faults")
        expect(page.locator("#cameras .offline h2")).to_have_text("yardOffline")
        page.wait_for_function("() => document.querySelector('.online canvas')?.width === 380")
        row = page.locator("#events li", has_text=f"entered {ZONE}").last
        clip = row.get_by_role("link", name="Clip").get_attribute("href")
    assert b"ftyp" in running.get(clip)[:16]


def test_alerts_go_on_with_a_full_disk_and_a_corrupt_history(cli, tmp_path):
    write_video(tmp_path / "walkers.mp4", WALKERS[:8], rate=10)
    (tmp_path / "records").mkdir()
    (tmp_path / "records" / HISTORY).write_bytes(b"garbage" * 999)
    with webhook() as hook:
        (tmp_path / "site.toml").write_text(
            f'notify = "{hook.url}"\n[cameras.a]\nsource = "walkers.mp4"\nzones = "z=0,0,380,240"'
        )
        done = cli(
            "watch",
            tmp_path / "site.toml",
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
        )

    assert len(hook.alerts) == done.stderr.count("a: Person") > 0 and hook.picture(0).any()
    for fault in ("is damaged", "Events wait in memory", "cannot be kept on disk", "its pictures"):
        assert done.stderr.count(fault) == 1, done.stderr


def test_only_events_are_recorded_unless_more_is_asked_and_pictures_are_blurred(tmp_path):
    write_video(tmp_path / "walkers.mp4", WALKERS[:6], rate=10)
    cameras = {"quiet": "", "plain": "video = true", "covered": 'video = true\nblur = "people"'}
    tables = (f'[cameras.{n}]\nsource = "walkers.mp4"\n{keys}\n' for n, keys in cameras.items())
    (tmp_path / "site.toml").write_text('zones = "z=0,0,380,240"\n' + "".join(tables))

    foreact.watch(tmp_path / "site.toml")

    out = tmp_path / "records"
    expected = foreact.predict(tmp_path / "walkers.mp4", zones="z=0,0,380,240")
    assert [event._replace(camera=None, at=None) for event in read_history(out / "quiet")] == [
        event for result in expected for event in result.events
    ]
    assert not list((out / "quiet").iterdir())
    plain, covered = ([*open_video(*(out / n).iterdir())][-1].image for n in ("plain", "covered"))
    assert (covered.max(2) < 50).sum() < 0.8 * (plain.max(2) < 50).sum()  # of dark clothes


@needs_servers
def test_check_tries_everything_and_keeps_nothing(tmp_path, caplog):
    caplog.set_level("INFO", "foreact")
    write_video(tmp_path / "walkers.mp4", WALKERS[:2], rate=10)
    with webhook() as hook, Broker(tmp_path) as broker:
        (tmp_path / "site.toml").write_text(
            f'notify = "{hook.url}"\nmqtt = "{broker.url.replace(PASSWORD, "wrong")}"\n'
            f'cameras.good.source = "walkers.mp4"\n'
            f'cameras.bad.source = "rtsp://127.0.0.1:{broker.port}/not-a-camera"'
        )
        with pytest.raises(foreact.ForeactError, match="2 of 4 checks failed: bad, mqtt"):
            foreact.watch(tmp_path / "site.toml", check=True)

    assert hook.titles() == ["foreact: test alert"] and not (tmp_path / "records").exists()
    assert "good: 380×240 at 10 frames" in caplog.text and "Not authorized" in caplog.text


def test_a_garbled_camera_is_joined_afresh_and_a_still_one_rests(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(receiver, "GARBLED_S", 0.5)
    monkeypatch.setattr(camera, "AWAKE_S", 0)
    jpeg = cv2.imencode(".jpg", np.zeros((96, 128, 3), np.uint8))[1].tobytes()
    visits, steps, step = [], [], foreact.Stream.step
    monkeypatch.setattr(foreact.Stream, "step", lambda *a: steps.append(a[2]) or step(*a))

    class Garbled(MjpegCamera):
        def picture(self, index):
            visits.extend([self] * (index == 0))
            return bytes(len(jpeg)) if len(visits) == 1 and index > 15 else jpeg

    with http_server(Garbled) as address:
        (tmp_path / "site.toml").write_text(f'duration = 8\ncameras.a.source = "http://{address}"')
        foreact.watch(tmp_path / "site.toml")

    assert [event.kind for event in read_history(tmp_path / "records")] == ["offline", "online"]
    assert "no picture that can be decoded" in caplog.text and len(visits) == 2
    assert len(steps) > 1 and min(np.diff(steps)) >= 1


def test_a_slow_camera_takes_no_more_time_than_a_quick_one():
    turns, shares, end_at = Turns(1), [Share() for _ in range(4)], time.monotonic() + 1
    counts = [0] * 4

    def work(index):
        while time.monotonic() < end_at:
            with turns.turn(shares[index]):
                counts[index] += 1
                time.sleep(0.002 if index else 0.1)

    threads = [threading.Thread(target=work, args=[index]) for index in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()

    assert min(counts[1:]) > 2 * counts[0] > 0  # equal turns would give equal counts


def test_stillness_ignores_noise_but_not_a_small_or_slow_person():
    stillness, rng = Stillness(), np.random.default_rng(0)

    def has_changed(left=None):
        image = rng.normal(120, 6, (360, 640, 3)).astype(np.uint8)
        if left is not None:
            cv2.rectangle(image, (left, 100), (left + 6, 116), (70, 70, 70), cv2.FILLED)
        return stillness.has_changed(image, anyway=False)

    assert [has_changed(), has_changed(), has_changed(100), has_changed(100)] == [1, 0, 1, 0]
    assert any([has_changed(101), has_changed(102)])
