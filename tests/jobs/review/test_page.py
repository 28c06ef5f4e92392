"""The review page, in Chromium."""

import re
import subprocess
import sys
import urllib.error
import urllib.request

import pytest
from playwright.sync_api import expect

import foreact
from foreact.jobs.review import reviewing
from tests.support import browser
from tests.support.browser import MARKUP

SHADE = """video => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d");
  canvas.drawImage(video, 0, 0, 1, 1);
  return canvas.getImageData(0, 0, 1, 1).data[0];
}"""


@pytest.fixture(scope="module")
def chromium():
    with browser.chromium() as opened:
        yield opened


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        expect(page.locator("body")).not_to_have_attribute("aria-busy", "true")


def go_to(page, frame):
    press(page, "ArrowLeft")
    ahead = frame - int(page.locator("#lanes").get_attribute("data-frame"))
    press(page, *["ArrowRight" if ahead > 0 else "ArrowLeft"] * abs(ahead))


def labels(folder):
    """Each judged track and label, with its first and last frame."""
    rows = foreact.Dataset(folder).box_table.filter(ignore=False).partition_by("track", "label")
    return {(r["track"][0], r["label"][0], r["frame"].min(), r["frame"].max()) for r in rows}


def test_the_keyboard_alone_makes_a_data_set(chromium, run):
    with reviewing(run, port=0) as served, browser.visit(chromium, served.url) as page:
        question = page.locator("#question")
        expect(question).to_have_text("Alert: fall. Is it fall?")
        press(page, "Enter")
        assert labels(served.out) == {("1", "fall", 40, 59)}
        press(page, "u")
        expect(question).to_have_text("Alert: fall. Is it fall?")
        press(page, "x")

        expect(question).to_have_text("What are they doing?")
        go_to(page, 23)
        press(page, "i")
        go_to(page, 35)
        press(page, "o")
        go_to(page, 30)
        page.wait_for_function("() => video.readyState > 1 && !video.seeking")
        assert page.locator("video").evaluate(SHADE) == pytest.approx(4 * 30, abs=2.5)
        press(page, "s", "n")
        page.keyboard.type("sit on sofa")
        press(page, "Enter")
        expect(page.locator("#actions button").first).to_have_text("1 sit on sofa ×1")

        go_to(page, 24)
        press(page, "p", "a")
        expect(page.locator("#where")).to_contain_text("Person 2 · hall · 0:02.4 to 0:03.4")
        press(page, "1")
        expect(page.locator("#count")).to_have_text("3 of 6 judged")
        expect(page.locator("#queue")).to_contain_text(f"{MARKUP}?")

    assert labels(served.out) == {
        ("1", "person", 40, 59),
        ("1", "sit on sofa", 23, 29),
        ("2", "sit on sofa", 24, 29),
    }


def test_a_phone_a_second_tab_and_a_stopped_command_lose_nothing(chromium, run):
    phone = {"width": 360, "has_touch": True, "is_mobile": True, "forgive": "ERR_CONNECTION"}
    command = [sys.executable, "-m", "foreact", "review", run, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(
                found[0] for line in process.stderr if (found := re.search(r"http\S+", line))
            )
            with browser.visit(chromium, url, **phone) as page:
                expect(page.locator("#count")).to_have_text("0 of 4 judged")
                with browser.visit(chromium, url) as other:
                    expect(other.locator("#count")).to_have_text("0 of 4 judged")
                    press(other, "x")
                page.get_by_role("button", name="Accept").tap()
                expect(page.locator("#message")).to_contain_text("another tab")
                expect(page.locator("#question")).to_have_text("✓ none of these")

                process.terminate()
                assert f"foreact train {run}/reviewed --from default" in process.stderr.read()
                page.get_by_role("button", name="Accept").tap()
                expect(page.locator("#message")).to_contain_text("may not be saved")
        except BaseException:
            process.kill()
            raise

    assert process.returncode == 0
    assert labels(run / "reviewed") == {("1", "person", 40, 59)}


@pytest.mark.parametrize(("path", "body"), [("clips/0", None), ("undo", b"{}")])
def test_nothing_is_shown_or_changed_without_the_token(run, path, body):
    with reviewing(run, port=0) as served, pytest.raises(urllib.error.HTTPError) as refusal:
        urllib.request.urlopen(served.url.partition("?")[0] + path, body)

    with refusal.value as answer:
        assert answer.code == 401
