"""Real Chromium, for the tests, the benchmark and the pictures in the docs."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

MARKUP = "</script><img src=x onerror=alert(1)> & '\" {{7*7}} $x^$"

expect.set_options(timeout=20_000)


@contextmanager
def chromium():
    path = shutil.which("chromium")
    assert path, "The page tests need chromium on PATH."
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@contextmanager
def visit(browser, address, *, forgive=None, width=1280, height=900, **options):
    """A page, which must end with no console error and no request outside its own folder."""
    url = address if isinstance(address, str) else address.resolve().as_uri()
    home = url.partition("#")[0].rpartition("/")[0] + "/"
    problems = []

    def on_console(message):
        if message.type == "error" and not (forgive and forgive in message.text):
            problems.append(message.text)

    def on_request(request):
        if not request.url.startswith((home, "data:", "blob:")):
            problems.append(request.url)

    page = browser.new_page(viewport={"width": width, "height": height}, **options)
    page.on("console", on_console)
    page.on("request", on_request)
    page.on("pageerror", lambda error: problems.append(error))
    try:
        page.goto(url)
        yield page
        assert page.locator("[onerror]").count() == 0, "MARKUP became an element"
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    finally:
        page.close()
        assert not problems, problems


def click_share(locator, x, y=0.5):
    box = locator.bounding_box()
    locator.click(position={"x": x * box["width"], "y": y * box["height"]})


def throttle(page, bits_a_second, latency_ms=40):
    speed = bits_a_second / 8
    link = {"latency": latency_ms, "downloadThroughput": speed, "uploadThroughput": speed}
    session = page.context.new_cdp_session(page)
    session.send("Network.enable")
    session.send("Network.emulateNetworkConditions", {"offline": False, **link})
