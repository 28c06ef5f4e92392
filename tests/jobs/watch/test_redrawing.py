"""Zones, lines and masks that change while a stream runs."""

import tomllib

import numpy as np
import pytest

from foreact import Stream
from foreact.core.errors import SettingError
from foreact.core.scene import Redrawing, Scene
from foreact.jobs.watch.redrawing import save_redrawing
from foreact.report.blur import Blur
from tests.support.videos import street

BLANK = np.zeros((240, 320, 3), np.uint8)
SITE = """# The ward
zones = "all=0,0,300,200"
[[alerts]]
zones = ["bed"]
[cameras.a]
source = "rtsp://user:${SECRET}@127.0.0.1:9/a"
[cameras.b]
source = "rtsp://127.0.0.1:9/b"
zones = [
  "bed=0,0,50,50",  # by the window
  "door=60,0,90,50",
]
"""


def test_a_redrawn_stream_keeps_its_people_and_their_visits():
    stream, events, ids = Stream(zones="room=0,0,319,239"), [], []
    changes = {
        10: Redrawing("zones", "left=0,0,160,239"),
        11: Redrawing("lines", "gate=90,0,90,239"),
        30: Redrawing("masks", "0,0,319,239"),
    }
    for frame in range(32):
        if frame in changes:
            stream.redraw(changes[frame].applied_to(stream.scene))
        box = np.array([20 + 4 * frame, 60, 50 + 4 * frame, 140])
        scale = 1 if frame < 5 else 2  # shapes are in pixels of the first picture
        result = stream.step(BLANK.repeat(scale, 0).repeat(scale, 1), frame / 10, [box * scale])
        events += [(e.kind, e.zone or e.line, e.id) for e in result.events if frame >= 10]
        ids.append([actor.id for actor in result.actors])

    (who,) = ids[9]
    assert [e for e in events if e[2] == who] == [("entry", "left", who), ("cross", "gate", who)]
    assert not result.actors
    with pytest.raises(SettingError, match="outside the picture"):
        stream.redraw(Scene.of("far=400,0,500,50"))


def test_a_mask_drawn_later_uncovers_nobody():
    stream, covered = Stream(), []
    blur = Blur("people", stream)
    for frame, image in enumerate([street(1)[0][120:360, 280:660].copy()] * 4):
        if frame == 2:
            stream.redraw(Scene.of(masks="0,0,380,240"))
        stream.step(image, 5 * frame)
        covered.append(blur.mask(image, 5 * frame).mean())
    stream.step(image, 100)

    assert blur.mask(image, 100).mean() >= 0.8 * covered[1] > 0


def test_the_site_file_keeps_its_comments_secrets_and_mode(tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", "hunter2")
    (site := tmp_path / "site.toml").write_text(SITE)
    site.chmod(0o600)
    (stream := Stream()).step(BLANK, 0)
    door = Scene.of("door=60,0,90,50").texts()["zones"][0]

    for change, problem in [
        (Redrawing("zones", door.replace("60", "61"), remove=True), "not among"),
        (Redrawing("zones", str(Scene.of("bed=0,0,50,50").zones[0]), remove=True), "alerts.zones"),
        (Redrawing("zones", "far=400,0,500,50"), "outside the picture"),
        (Redrawing("zones", "${SECRET}=0,0,9,9"), "cannot hold"),
    ]:
        with pytest.raises(SettingError, match=problem):
            save_redrawing(site, "b", change, stream)
    assert site.read_text() == SITE

    plan = save_redrawing(site, "a", Redrawing("zones", 'a "b"\\=0,0,9,9'), stream)
    save_redrawing(site, "b", Redrawing("zones", door, remove=True), stream)
    save_redrawing(site, "b", Redrawing("masks", "1,1,9,9"), stream)

    assert [zone.name for zone in plan.scene.zones] == ["all", 'a "b"\\']
    saved = tomllib.loads(text := site.read_text())["cameras"]["b"]
    assert saved["zones"] == ["bed=0,0,50,50"] and len(saved["masks"]) == 1
    assert all(kept in text for kept in ("# The ward", "# by the window", "${SECRET}"))
    assert site.stat().st_mode & 0o777 == 0o600
