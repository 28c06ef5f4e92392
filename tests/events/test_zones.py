import numpy as np
import pytest

from foreact.core.errors import SettingError
from foreact.core.frame import Frame
from foreact.core.zone import Zone
from foreact.events.zones import RISING_S, ZoneMonitor
from foreact.motion.forecaster import Forecast
from foreact.tracking.track import Track
from tests.support.walks import GREY, person, watch

DOOR = "door=300,250,400,350"


def events_of(results):
    return [event for result in results for event in result.events]


@pytest.mark.parametrize("rate", [7, 30])
def test_a_walk_through_a_zone_gives_a_warning_an_entry_and_an_exit(rate):
    heard = []
    results = watch(lambda t: [person(140 + 80 * t)], 5, rate, zones=DOOR, on_event=heard.append)

    warning, entry, leaving = events_of(results)
    assert heard == [warning, entry, leaving]
    assert (warning.kind, entry.kind, leaving.kind) == ("warning", "entry", "exit")
    assert 2 <= entry.time <= 2 + 1 / rate
    assert 0.7 <= 2 - warning.time <= 1.2
    assert 3.25 <= leaving.time <= 3.26 + 1 / rate  # when it happened, not when it was certain
    outlook = results[round(1.45 * rate)].actors[0].zones["door"]
    assert outlook.warning and not outlook.inside and outlook.chance > 0.8
    assert outlook.eta == pytest.approx(0.55, abs=0.12)


def test_someone_who_walks_past_gives_no_event():
    assert events_of(watch(lambda t: [person(140 + 80 * t, feet=200)], 5, zones=DOOR)) == []


def test_jitter_on_the_edge_does_not_flicker():
    rng = np.random.default_rng(0)
    results = watch(lambda t: [person(300) + rng.normal(0, 3, 4)], 20, zones=DOOR)

    assert [e.kind for e in events_of(results)] in (["entry"], ["warning", "entry"])


def test_the_feet_count_unless_the_centre_is_asked_for():
    zones = ["floor=0,280,640,320", "air=0,230,640,270", "bench=0,230,640,270:point=centre"]
    (result,) = watch(lambda t: [person(300)], 0, zones=zones)

    assert [event.zone for event in result.events if event.kind == "entry"] == ["floor", "bench"]


def test_a_stay_counts_only_someone_who_stays():
    def boxes(time_s):
        return [person(350, feet=340, height=50), person(200 + 80 * time_s, feet=270, height=50)]

    warning, entry = events_of(watch(boxes, 4, zones=f"{DOOR}:stay=3"))

    assert (warning.id, warning.time) == (1, pytest.approx(2 + RISING_S, abs=0.15))
    assert (entry.id, entry.kind, entry.time) == (1, "entry", 3)


def test_someone_who_vanishes_inside_is_lost_from_when_they_were_last_seen():
    results = watch(lambda t: [person(350)] * int(t < 1), 4, zones=DOOR)

    assert [(e.kind, e.time) for e in events_of(results)] == [("entry", 0), ("lost", 0.9)]


def test_a_walk_from_one_zone_into_its_neighbour_is_never_in_both():
    results = watch(lambda t: [person(330 + 40 * t)], 3, zones=[DOOR, "hall=400,250,500,350"])

    _, leaving, entry = (event for event in events_of(results) if event.kind != "warning")
    assert (leaving.kind, leaving.zone, entry.kind, entry.zone) == ("exit", "door", "entry", "hall")
    assert leaving.time == entry.time == pytest.approx(1.8, abs=0.1)
    assert all(sum(o.inside for o in r.actors[0].zones.values()) == 1 for r in results)


def test_a_zone_with_a_head_count_is_silent_until_that_many_are_inside():
    def boxes(time_s):
        return [person(380, feet=340, height=50), person(min(105 + 50 * time_s, 330), 270, 50)]

    events = events_of(watch(boxes, 6, zones=f"{DOOR}:people=2"))

    entries = [(event.id, event.time) for event in events if event.kind == "entry"]
    assert entries == [(1, pytest.approx(3.95, abs=0.06)), (2, pytest.approx(3.95, abs=0.06))]
    assert min(event.time for event in events) > 2.5
    assert events_of(watch(boxes, 6, zones=f"{DOOR}:people=3")) == []


def test_someone_who_walks_out_of_the_picture_exits():
    def boxes(time_s):
        return [np.minimum(person(500 + 100 * time_s), 640)] * int(time_s < 1.5)

    results = watch(boxes, 4, zones="room=0,0,640,480")

    assert [event.kind for event in events_of(results)] == ["entry", "exit"]


def standing(watcher, time_s, x, doing=(), spread=1):
    track = Track(0, 1, box=np.array(person(x)))
    forecast = Forecast(track.box[None, None], np.full((1, 1, 2), spread))
    return watcher.step(Frame(0, time_s, GREY), [track], [doing], forecast)


def test_an_action_zone_counts_only_that_action_and_bridges_a_blink():
    watcher = ZoneMonitor(Zone.parse(f"{DOOR}:action=run"), np.array([1.0]))
    doings = ["walk", "walk", "run", None, "run", *["walk"] * 5]

    events = [e for i, name in enumerate(doings) for e in standing(watcher, i / 2, 350, [name])[1]]

    assert [(event.kind, event.time) for event in events] == [("entry", 1), ("exit", 2.5)]


@pytest.mark.parametrize(("period_s", "frames", "warned"), [(0.1, 2, 0), (0.1, 3, 1), (1, 1, 1)])
def test_a_warning_waits_out_a_jerk_of_the_box_but_not_a_slow_cameras_frame(
    period_s, frames, warned
):
    monitor, track = (
        ZoneMonitor(Zone.parse(DOOR), np.array([1.0])),
        Track(0, 1, box=np.array(person(250))),
    )
    events = []

    for index, x in enumerate([250, *[350] * frames, 250]):
        forecast = Forecast(np.array([[person(x)]]), np.ones((1, 1, 2)))
        events += monitor.step(Frame(index, index * period_s, GREY), [track], [()], forecast)[1]

    assert [event.kind for event in events] == ["warning"] * warned


def test_the_chance_falls_with_the_distance_in_spreads():
    watcher = ZoneMonitor(Zone.parse("half=300,0,640,480"), np.array([1.0]))

    chances = [standing(watcher, 0, x, spread=20)[0][0]["half"].chance for x in (299, 280, 100)]

    assert chances == [pytest.approx(0.48, abs=0.08), pytest.approx(0.05, abs=0.04), 0]


@pytest.mark.parametrize(
    ("zone", "message"),
    [
        ("far=700,0,800,100", "outside the picture, which is 640×480"),
        (f"{DOOR}:action=levitate", "no model knows 'levitate'"),
    ],
)
def test_a_zone_that_could_never_fire_is_refused(zone, message):
    with pytest.raises(SettingError, match=message):
        watch(lambda t: [], 0, zones=zone)
