import copy
import csv
import functools
import http.server
import re
import shlex
import shutil
import subprocess

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from foreact.core.results import Checklist, Event, FutureBox, Outlook, Planned, Result
from foreact.core.zone import Zone, polygon
from foreact.report import run_page
from foreact.report.bouts import write_bouts
from foreact.report.run_folder import ANNOTATED, MOMENTS, PREDICTIONS
from foreact.report.run_page import write_index, write_page
from tests.support.browser import MARKUP, click_share
from tests.support.cameras import http_server
from tests.support.made_runs import guesses, walker, write_run
from tests.support.videos import write_video

FRAMES = 60
ZONE = "<img src onerror>"
ZONES = [f"{ZONE}=200,140,300,235"]


def story():
    """Person 1 walks, then runs, and is forecast too fast. Person 2 comes at 2 s and enters."""
    for frame in range(FRAMES):
        time_s = frame / 10
        actors = [walker(1, time_s, forecast_speed=60, action="walk" if frame < 30 else MARKUP)]
        if frame >= 20:
            outlook = Outlook(frame >= 45, 0.9, 0.5, 40 <= frame < 45)
            actors.append(walker(2, time_s, y=150, zones={ZONE: outlook}))
        kind = {40: "warning", 45: "entry"}.get(frame)
        yield Result(
            frame,
            time_s,
            tuple(actors),
            guesses("boil" if frame < 30 else "pour"),
            guesses("pour" if frame < 30 else "stir", MARKUP),
            guesses("tea"),
            (Event(kind, ZONE, 2, frame, time_s),) if kind else (),
        )


def write_story(folder, video_frames=FRAMES):
    write_run(folder, story(), source=MARKUP, zones=ZONES, models=[MARKUP])
    if video_frames:
        images = [np.full((240, 320, 3), 4 * frame, np.uint8) for frame in range(video_frames)]
        write_video(folder / ANNOTATED, images, 10)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(run_page, "PART_BYTES", 5000)
        return write_page(folder)


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    root = tmp_path_factory.mktemp("runs")
    write_story(root / "first")
    return (root / "first").rename(root / "moved #1 é") / "index.html"


def at_frame(page, frame):
    expect(page.locator("#position")).to_have_text(f"0:0{frame / 10:.1f} · frame {frame}")


def test_the_timeline_shows_the_bouts_of_the_table_and_a_step_hides_no_action(visit, tmp_path):
    rng = np.random.default_rng(0)
    results = [
        Result(
            n, n / 10, (walker(7, 0, action=[None, "a", "a", "a", "b"][k], now=guesses("wait")),)
        )
        for n, k in enumerate(rng.integers(5, size=40))
    ]
    results[10:20] = [Result(n, n / 10, ()) for n in range(10, 20)]
    write_bouts(write_run(tmp_path, results))
    with (tmp_path / "bouts.csv").open() as file:
        rows = sorted(csv.DictReader(file), key=lambda row: row["kind"])
    expected = [
        f"{r['action']} · person 7, 0:0{float(r['start']):.1f} to 0:0{float(r['end']):.1f}"
        for r in rows
    ]

    with visit(write_page(tmp_path)) as page:
        spans = page.locator(".span:not(.unsure)")
        expect(spans).to_have_count(len(expected))
        assert spans.evaluate_all("spans => spans.map(span => span.title)") == expected
        expect(page.locator(".span.unsure")).to_have_count(2)
        expect(page.locator("#actions button").first).to_have_text("wait 2 bouts, 0:03.0")


def test_the_page_plays_seeks_and_steps_after_its_folder_has_moved(visit, moved):
    assert len(list(moved.parent.glob("page/*.js"))) > 5
    with visit(moved) as page:
        at_frame(page, 0)
        page.keyboard.press("Space")
        page.wait_for_function("() => document.querySelector('#scrub').value > 0.2")
        page.locator("#play").click()
        expect(page.locator("#play")).to_have_text("Play")

        click_share(page.locator(".lane", has_text="next").first.locator(".track"), 3.55 / 6)
        at_frame(page, 35)
        expect(page.locator("#intent .next li").first).to_have_text("stir60%")

        for key in ["ArrowRight"] * 12 + ["ArrowLeft"] * 20:
            page.keyboard.press(key)
        at_frame(page, 27)
        page.wait_for_function("() => !document.querySelector('video').seeking")
        video_time = page.evaluate("document.querySelector('video').currentTime")
        assert 2.7 <= video_time < 2.75
        expect(page.locator("#intent .next li").first).to_have_text("pour60%")

        page.keyboard.press("Space")
        page.locator("#moments a", has_text="entered").click()
        expect(page.locator("#play")).to_have_text("Play")
        at_frame(page, 45)
        expect(page.locator("#chosen")).to_contain_text("in view 0:02.0 to 0:06.0")
        expect(page.locator("#chosen h2")).to_have_text("Person 2")
        page.locator("#zoom-in").click()
        page.locator(".sign.warning").click()
        at_frame(page, 40)
        expect(page.locator("#people")).to_contain_text(f"→ {ZONE} in 0.5 s")

        page.keyboard.press("End")
        page.keyboard.press("ArrowRight")
        at_frame(page, 59)
        expect(page).to_have_url(re.compile(r"#t=5\.9&who=2$"))
        page.reload()
        at_frame(page, 59)


def test_a_chosen_person_shows_the_forecast_beside_where_they_went(visit, moved):
    with visit(moved) as page:
        at_frame(page, 0)
        click_share(page.locator("#stage"), 35 / 320, 100 / 240)

        expect(page.locator(".misses li")).to_have_text(
            ["0.50 s ahead10 px off", "1.00 s ahead20 px off"]
        )
        assert page.locator(".ghost.forecast").get_attribute("d") == "M80,60H110V140H80Z"
        assert page.locator(".ghost.truth").get_attribute("d") == "M60,60H90V140H60Z"
        page.keyboard.press("End")
        expect(page.locator(".misses li").last).to_contain_text("not seen")
        page.keyboard.press("Escape")
        expect(page.locator("#chosen")).to_be_hidden()


def test_forecast_errors_are_all_listed_and_measured_between_frames(visit, tmp_path):
    def exact(time_s):
        actor = walker(1, time_s)
        ahead = [time_s + n / 4 for n in range(1, 13)]
        return copy.replace(actor, future=tuple(FutureBox(t, walker(1, t).box) for t in ahead))

    results = [Result(n, n * 0.4, (exact(n * 0.4),)) for n in range(10)]
    page = write_page(write_run(tmp_path, results, rate=2.5, horizon=3))
    with visit(f"{page.as_uri()}#who=1") as page:
        expect(page.locator(".misses li")).to_have_text([re.compile("ahead0 px off")] * 12)


def test_the_tool_offers_exactly_the_zones_that_the_command_takes(visit, moved):
    def is_taken(points):
        try:
            return bool(polygon(points, ""))
        except ValueError:
            return False

    rng = np.random.default_rng(0)
    drawn = [rng.integers(6, size=(rng.integers(2, 7), 2)).tolist() for _ in range(500)]
    with visit(moved) as page:
        offered = page.evaluate(
            """async (drawn) => {
              const { problemOf } = await import("foreact/shape-check.js");
              return drawn.map((points) => !problemOf("zones", "z", points, []));
            }""",
            drawn,
        )
    assert offered == list(map(is_taken, drawn)) and 100 < sum(offered) < 400


def test_on_a_phone_a_finger_scrolls_or_drags_and_the_video_stays_legible(visit, tmp_path):
    def swipe(across, down):
        box = page.locator(".lane.person .track").first.bounding_box()
        x, y = box["x"] + 30, box["y"] + 10
        for kind, step in [("touchStart", 0), *(("touchMove", n) for n in range(1, 6))]:
            point = {"x": x + across * step / 5, "y": y + down * step / 5}
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
        session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    with visit(write_story(tmp_path), width=300, height=640, has_touch=True) as page:
        session = page.context.new_cdp_session(page)
        page.locator(".lane.person").first.scroll_into_view_if_needed()
        expect(page.locator("#tags")).to_contain_text("1 · walk")
        before = page.evaluate("scrollY")
        swipe(0, -60)
        page.wait_for_function(f"() => scrollY > {before}")
        at_frame(page, 0)
        expect(page.locator("video")).to_be_in_viewport(ratio=0.99)
        page.evaluate(f"scrollTo(0, {before})")
        swipe(80, 3)
        page.wait_for_function("() => scrub.value > 3")


def test_a_moment_opens_under_a_server_without_ranges(visit, moved):
    files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=moved.parent)
    with http_server(files) as host, visit(f"http://{host}/index.html#t=3.5") as page:
        page.wait_for_function("() => document.querySelector('video').currentTime > 3.4")
        at_frame(page, 35)


def test_the_index_finds_a_moment_with_its_picture_opens_it_and_is_returned_to(visit, tmp_path):
    write_story(tmp_path / "a #1")
    fall = Result(0, 0.0, (walker(2, 0, action="lie"),), events=(Event("fall", None, 2, 0, 0.0),))
    live = write_run(tmp_path / "b", [fall], source="hall", started="2030-01-01T12:00:00Z")
    assert not (live / MOMENTS).exists()  # as in a run of 0.1.0

    with visit(write_index(tmp_path, [tmp_path / "a #1", live])) as page:
        rows = page.locator("#moments li")
        expect(page.locator("#cards li").last).to_contain_text("lie 1Events: fall 1")
        for filters, titles in {
            "action=lie": ["lie · person 2"],
            "since=2029-12-01T00:00&kind=fall": ["Person 2 has fallen"],
            "until=2029-12-01T00:00": [],
            "person=1&from=0:04": ["person 1 in view", MARKUP],
            "video=HALL&to=1&person=1": [],
            f"place={ZONE}": ["person 2 in view", "heading for", "entered"],
        }.items():
            page.evaluate("(filters) => { location.hash = filters }", filters)
            expect(rows).to_have_text([re.compile(re.escape(title)) for title in titles])
        page.get_by_label("Event").select_option("entry")
        expect(rows.locator(".taken")).to_have_count(1)
        shot = np.frombuffer(rows.locator("canvas").screenshot(), np.uint8)
        assert np.median(cv2.imdecode(shot, cv2.IMREAD_COLOR)) == pytest.approx(4 * 45, abs=3)
        rows.locator("a").press("Enter")
        at_frame(page, 45)
        expect(page.locator("#chosen h2")).to_have_text("Person 2")
        page.locator("#index").click()
        expect(page.locator("#found")).to_have_text("1 moment")


def test_a_drawn_zone_gives_an_option_that_a_shell_passes_on_unchanged(visit, moved):
    name = "Ann's $(door) `x`"
    with visit(moved) as page:
        page.locator("#draw-zone").click()
        page.locator("#zone-name").fill(name)
        for x, y in [(40, 30), (280, 30), (1, 1)]:
            click_share(page.locator("#stage"), x / 320, y / 240)
        page.locator("#zone-undo").click()
        click_share(page.locator("#stage"), 160 / 320, 210 / 240)
        option = page.locator("#zone-text").input_value()

    echoed = subprocess.run(
        ["sh", "-c", f"printf '%s\\n' {option}"], capture_output=True, text=True
    )
    flag, text = echoed.stdout.splitlines()
    assert [flag, text] == shlex.split(option)
    assert (flag, Zone.parse(text).name) == ("--zone", name)
    assert np.allclose(Zone.parse(text).corners, [(40, 30), (280, 30), (160, 210)], atol=1)


def test_names_that_look_like_markup_show_as_text_on_a_phone(visit, moved):
    with visit(moved, width=360, color_scheme="dark") as page:
        page.locator("#scrub").fill("5")

        expect(page.locator("h1")).to_have_text(MARKUP)
        for place in ("#people", "#intent", ".facts"):
            expect(page.locator(place)).to_contain_text(MARKUP)
        expect(page.locator("#moments")).to_contain_text(f"Person 2 entered {ZONE}")
        page.locator("#timeline").scroll_into_view_if_needed()
        expect(page.locator("#timeline")).to_contain_text(MARKUP)


def test_without_video_the_boxes_are_drawn_and_played(visit, tmp_path):
    with visit(write_story(tmp_path, video_frames=0)) as page:
        expect(page.locator("#tags")).to_contain_text("1 · walk")
        page.locator("#scrub").fill("5.5")
        page.locator("#play").click()
        at_frame(page, 59)
        expect(page.locator("#play")).to_have_text("Play")
        expect(page.locator("#marks .box")).to_have_count(2)


def test_zones_and_boxes_stay_in_place_after_a_change_of_size(visit, tmp_path):
    write_run(tmp_path, story(), zones=ZONES, size_changes=[(3.0, (640, 240))])
    with visit(write_page(tmp_path)) as page:
        expect(page.locator("#marks .zone")).to_have_attribute("d", re.compile("^M200,140L"))
        page.locator("#scrub").fill("3")
        expect(page.locator("#marks .zone")).to_have_attribute("d", re.compile("^M400,140L"))
        click_share(page.locator("#stage"), 155 / 640, 100 / 240)
        expect(page.locator("#chosen h2")).to_have_text("Person 1")


def test_playing_goes_on_where_the_video_stops_before_the_results(visit, tmp_path):
    with visit(write_story(tmp_path, video_frames=5)) as page:
        page.locator("#play").click()
        expect(page.locator("#marks .box")).to_have_count(2)
        page.locator("#play").click()
        page.keyboard.press("Home")
        expect(page.locator("video")).to_be_visible()
        expect(page.locator("#marks .box")).to_have_count(0)


def test_a_page_sent_without_its_other_files_says_what_is_missing(visit, moved, tmp_path):
    folder = shutil.copytree(moved.parent, tmp_path / "copy")
    (folder / ANNOTATED).unlink()
    (folder / "page/3.js").unlink()
    with visit(folder / "index.html", forgive="ERR_FILE_NOT_FOUND") as page:
        expect(page.locator("#problem")).to_contain_text("The video is missing")
        expect(page.locator("#marks .box")).to_have_count(1)
        page.evaluate("scrub.value = JSON.parse(run.textContent).parts[3]; scrub.oninput()")
        expect(page.locator("#problem")).to_contain_text("page/3.js is missing")


def test_empty_feature_and_cut_runs_have_sensible_pages_and_an_index(visit, tmp_path):
    nobody = write_run(tmp_path / "a?b #1", [Result(0, 0.0, ())], source=MARKUP)
    steps = [Result(row, 5.0 + row, (), next=guesses(f"step {row}")) for row in range(3)]
    features = write_run(tmp_path / "javascript:x", steps, size=None, rate=1)
    cut = write_run(tmp_path / "cut", story(), zones=ZONES, complete=False, problem=MARKUP)
    (cut / PREDICTIONS).write_bytes((cut / PREDICTIONS).read_bytes()[:-20])
    unstarted = write_run(tmp_path / "none", [], complete=False, size=None)
    folders = [nobody, features, cut, unstarted]
    for folder in folders:
        write_page(folder)

    with visit(write_index(tmp_path, folders, [MARKUP]), width=360) as page:

        def follow(index):
            page.goto((tmp_path / "index.html").as_uri())
            page.locator("#cards a").nth(index).click()

        expect(page.locator("#cards a").first).to_have_text(MARKUP)
        expect(page.locator("header .alert")).to_have_text(f"No results for {MARKUP}.")
        follow(0)
        expect(page.locator("main")).to_contain_text("Nobody was seen in this run.")
        follow(1)
        page.locator("#forward").click()
        expect(page.locator("#intent")).to_contain_text("step 1")
        expect(page.locator("#who")).to_be_hidden()
        follow(2)
        expect(page.locator("header")).to_contain_text(f"This run was cut short. {MARKUP}")
        expect(page.locator(".facts")).to_contain_text("59 frames")
        follow(3)
        expect(page.locator("main")).to_have_text("The run ended before its first frame.")


def test_the_command_writes_a_page_whose_video_plays_and_whose_table_downloads(
    visit, cli, tmp_path
):
    cli("run", "--out", tmp_path / "run", "--duration", 2)

    with visit(tmp_path / "run/index.html") as page:
        page.locator("#play").click()
        page.wait_for_function("() => document.querySelector('video').currentTime > 0.3")
        expect(page.locator("#people button").first).to_be_visible()
        expect(page.locator("#problem")).to_be_hidden()
        link = page.locator("nav a", has_text=".csv").first
        name = link.inner_text().split()[-1]
        with page.expect_download() as download:
            link.click()
        assert download.value.path().read_bytes() == (tmp_path / "run" / name).read_bytes()


def test_the_plan_view_shows_people_in_metres_and_crossings_are_listed(visit, tmp_path):
    crossing = Event("cross", None, 1, 0, 0.0, line=ZONE, direction="backward")
    actor = copy.replace(walker(1, 0), on_ground=True, ground=(3.5, 10), speed=1.24)
    ground = ["0,240=0,0", "320,240=32,0", "320,0=32,24", "0,0=0,24"]
    results = [Result(0, 0.0, (actor,), events=(crossing,))]
    write_run(tmp_path, results, ground=ground, lines=[f"{ZONE}=50,0,50,200"])

    with visit(write_page(tmp_path)) as page:
        expect(page.locator("#plan .person")).to_have_text("11.2 m/s")
        expect(page.locator("#plan circle")).to_have_attribute("cy", "-10")  # Y is up the page
        end = page.locator("#plan .forecast").get_attribute("d").rpartition("L")[2]
        assert list(map(float, end.split(","))) == pytest.approx([7.5, -10], abs=0.01)
        expect(page.locator("#moments")).to_contain_text(f"crossed {ZONE} backward")


def test_a_procedure_is_shown_as_a_checklist(visit, tmp_path):
    skipped = Event("skipped", None, None, 0, 0.0, action=MARKUP, expected="before pour", cycle=1)
    result = Result(0, 0.0, (), guesses("pour"), guesses("stir"), guesses("tea"), (skipped,))
    plan, listed = (Planned("stir", 0.9, 3, 2, 5),), Checklist(1, 0.0, ("boil",), (MARKUP,))
    folder = write_run(tmp_path, [copy.replace(result, plan=plan, checklist=listed)])
    write_bouts(folder)

    with visit(write_page(folder)) as page:
        rows = page.locator(".checklist li")
        expect(rows).to_have_text(["boil✓ done", f"{MARKUP}✕ missed", "pournow", "stirin 2–5 s"])
        expect(page.locator("#timeline .sign")).to_have_attribute(
            "title", re.compile("was skipped: expected before pour")
        )
