import copy
import re
import shlex
import shutil
import subprocess

import numpy as np
import pytest
from playwright.sync_api import expect

from foreact.core.results import Event, Outlook, Result
from foreact.core.zone import Zone
from foreact.report import run_page
from foreact.report.run_folder import ANNOTATED, PREDICTIONS
from foreact.report.run_page import Timeline, write_index, write_page
from tests.support.browser import MARKUP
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


def click_share(locator, x, y=0.5):
    box = locator.bounding_box()
    locator.click(position={"x": x * box["width"], "y": y * box["height"]})


def test_lanes_are_unbroken_runs_of_one_answer():
    timeline = Timeline()
    for frame, action in enumerate(["a", "a", None, "gone", "a"]):
        timeline.add(
            Result(frame, frame, () if action == "gone" else (walker(7, 0, action=action),))
        )

    lanes = timeline.finish(5)

    assert lanes["names"] == [None, "a"]
    assert lanes["people"] == [(7, [(0, 2, 1), (2, 3, 0), (4, 5, 1)])]


def test_the_page_plays_seeks_and_steps_after_its_folder_has_moved(visit, moved):
    assert len(list(moved.parent.glob("page/*.js"))) > 5
    with visit(moved) as page:
        at_frame(page, 0)
        page.keyboard.press("Space")
        page.wait_for_function("() => document.querySelector('#scrub').value > 0.2")
        page.locator("#play").click()
        expect(page.locator("#play")).to_have_text("Play")

        click_share(page.locator(".lane", has_text="next").locator(".track"), 3.55 / 6)
        at_frame(page, 35)
        expect(page.locator("#intent .next li").first).to_have_text("stir60%")

        for key in ["ArrowRight"] * 12 + ["ArrowLeft"] * 20:
            page.keyboard.press(key)
        at_frame(page, 27)
        page.wait_for_function("() => !document.querySelector('video').seeking")
        video_time = page.evaluate("document.querySelector('video').currentTime")
        assert 2.7 <= video_time < 2.75
        expect(page.locator("#intent .next li").first).to_have_text("pour60%")

        page.locator("#events button").last.click()
        at_frame(page, 45)
        expect(page.locator("#chosen h2")).to_have_text("Person 2")
        page.locator("#zoom-in").click()
        page.locator(".sign.warning").click()
        at_frame(page, 40)
        expect(page.locator("#people")).to_contain_text(f"→ {ZONE} in 0.5 s")

        page.keyboard.press("End")
        page.keyboard.press("ArrowRight")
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
        expect(page.locator("#events")).to_contain_text(f"person 2 entered {ZONE}")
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
            page.locator("main a").nth(index).click()

        expect(page.locator("main a").first).to_have_text(MARKUP)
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
        expect(page.locator("#events")).to_contain_text(f"crossed {ZONE} backward")
