from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

import foreact
from foreact.core.errors import SettingError
from foreact.core.progress import Faults
from foreact.core.results import Event, Outlook
from foreact.events.cameras import CameraMonitor
from foreact.report.alerts import Hours, Rule, Rules, Service, describe
from foreact.report.outbox import Message, Outbox
from tests.support.cameras import PASSWORD, wait_until
from tests.support.made_runs import walker
from tests.support.receivers import webhook
from tests.support.videos import SAMPLE

FALL = Event("fall", None, 3, 0, 0.0, camera="hall", at="2031-01-01T23:30:00+09:00")
IN_BATH = walker(3, 0, action="lie", zones={"bath": Outlook(True, 1, 0, False)})


@pytest.mark.parametrize(
    ("key", "passes", "fails"),
    [
        ("events", "fall", "down"),
        ("cameras", "hall", "yard"),
        ("zones", "bath", "bed"),
        ("actions", "lie", "run"),
        ("hours", Hours.parse("22:00-06:00"), Hours.parse("6 to 23.30")),
    ],
)
def test_a_rule_chooses(key, passes, fails):
    assert Rule(**{key: (fails, passes)}).matches(FALL, IN_BATH)
    assert not Rule(**{key: (fails,)}).matches(FALL, IN_BATH)


@given(st.integers(0, 1439), st.integers(0, 1439), st.datetimes())
def test_a_span_of_hours_and_its_reverse_share_out_the_day(start, end, moment):
    if start != end:
        assert (moment in Hours(start, end)) != (moment in Hours(end, start))
    assert moment in Hours.parse("0-24")
    assert datetime(2031, 1, 1, 12) not in Hours.parse("22-6")


def test_a_cooldown_mutes_only_the_same_kind_at_the_same_camera():
    rules = Rules()
    rules.rules = [Rule(cooldown_s=60)]
    down, elsewhere = FALL._replace(kind="down"), FALL._replace(camera="yard")
    events = [(FALL, 0), (FALL, 30), (down, 30), (elsewhere, 31), (FALL, 60)]

    fired = [len(rules.fired_by(event, None, now_s)) for event, now_s in events]

    assert fired == [1, 0, 1, 1, 1]
    assert describe(FALL, IN_BATH) == "Person 3 has fallen in bath"


def test_a_camera_that_flaps_goes_offline_once():
    monitor, works = CameraMonitor(), [1, 0, 1, 0, 1, 1, 0, 1, 1, 1, 1]

    events = [monitor.step(bool(up), second, None) for second, up in enumerate(works)]

    assert {s: event.kind for s, event in enumerate(events) if event} == {1: "offline", 9: "online"}


def test_alerts_outlast_an_outage_and_a_restart_and_hold_up_no_other_service(tmp_path, caplog):
    with webhook() as broken, webhook() as working:
        broken.is_up, both = False, [Service(broken.url), Service(working.url)]
        (first := Outbox(tmp_path, faults := Faults())).use(both)
        for title in "abc":
            first.post(both, Message(title, "body", picture=b"jpeg"))
        wait_until(lambda: len(working.alerts) == 3 and faults.present)
        assert "503" in faults.present[0] and first.close(0.1) == 3

        broken.is_up = True
        (second := Outbox(tmp_path, faults)).use(both)

        assert second.close(20) == 0
        assert broken.titles() == working.titles() == ["a", "b", "c"]
        assert broken.alerts[0]["attachments"][0]["base64"] == "anBlZw=="
    ours = [record.getMessage() for record in caplog.records if record.name == "foreact"]
    assert ours and PASSWORD not in "".join(ours) and not list(tmp_path.rglob("*.json"))


def test_run_sends_each_event_with_its_picture(cli, tmp_path):
    with webhook() as hook:
        options = ["--zone", "street=0,0,768,576", "--duration", 0.5, "--no-video"]
        done = cli("run", SAMPLE, *options, "--notify", hook.url, "--out", tmp_path)

    events = (tmp_path / "events.csv").read_text().splitlines()[1:]
    assert len(hook.alerts) == len(events) > 1 and PASSWORD not in done.stderr
    assert "sample.mp4: Person 1 entered street" in hook.titles()
    assert hook.picture(0).shape == (576, 768, 3)


def test_a_wrong_address_is_refused_unquoted_before_anything_is_written(tmp_path):
    with pytest.raises(SettingError, match="not an address that Apprise") as error:
        foreact.run(notify=f"nosuch://{PASSWORD}", out=tmp_path / "run")

    assert PASSWORD not in str(error.value) and not list(tmp_path.iterdir())
