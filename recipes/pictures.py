"""Remakes docs/images/ from the sample clip: `python -m recipes.pictures`."""

import io
import tempfile
from pathlib import Path

from PIL import Image

from foreact.jobs.run import run
from foreact.report.run_folder import ANNOTATED
from foreact.video.files import open_video
from tests.support.browser import chromium, visit

IMAGES = Path(__file__).parent.parent / "docs/images"
ZONE = "crossing=330,265,520,265,560,350,300,350"
FRAME = 45


def main() -> None:
    IMAGES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch) / "run"
        run(out=folder, zones=[ZONE])
        frame = next(frame for frame in open_video(folder / ANNOTATED) if frame.index == FRAME)
        _save(Image.fromarray(frame.image), "overlay.jpg")
        with chromium() as browser, visit(browser, folder / "index.html", height=860) as page:
            page.locator("#scrub").fill(f"{frame.time_s:g}")
            page.locator("#position", has_text=f"frame {FRAME}").wait_for()
            page.locator("#people button").last.click()
            page.locator(".misses").wait_for()
            page.wait_for_function("() => !document.querySelector('video').seeking")
            _save(Image.open(io.BytesIO(page.screenshot(full_page=True))), "run-page.jpg")


def _save(picture: Image.Image, name: str) -> None:
    picture.convert("RGB").save(IMAGES / name, quality=82, subsampling=0, optimize=True)


if __name__ == "__main__":
    main()
