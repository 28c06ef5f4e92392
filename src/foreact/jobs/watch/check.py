"""`watch --check`: each camera, alert address and broker is tried once, and nothing is kept."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import cast

from foreact.core.arrays import Image
from foreact.core.errors import ForeactError
from foreact.core.progress import log
from foreact.jobs.watch.site import CameraPlan, Site
from foreact.report.html import counted
from foreact.report.outbox import Message
from foreact.report.overlay import Overlay
from foreact.video.pictures import to_jpeg

AT_ONCE = 16  # a dead camera takes seconds to tell
BLUR_FRAMES = 5  # a single frame may miss someone whom the next ones find


def check_site(site: Site) -> None:
    problems: dict[str, str | None] = {}
    picture = None
    with ThreadPoolExecutor(AT_ONCE) as pool:
        looks = {name: pool.submit(_look, plan) for name, plan in site.cameras.items()}

    def note(name: str, problem: str | None, success: str) -> None:
        problems[name] = problem
        log.info(f"{name}: {f'FAILED: {problem}' if problem else success}")

    for name, look in looks.items():
        try:
            seen, own = look.result()
            note(name, None, seen)
            picture = picture or own
        except ForeactError as error:
            note(name, str(error), "")
    working = sum(problem is None for problem in problems.values())
    body = f"This is a test of foreact's alerts. Cameras that work: {working} of {len(looks)}."
    for number, service in enumerate(site.services, 1):
        problem = service.send(Message("foreact: test alert", body, picture=picture))
        note(f"address {number} ({service.name})", problem, "a test alert was sent.")
    if site.broker:
        note(site.broker.name, site.broker.check(), "connected.")
    if failed := [name for name, problem in problems.items() if problem]:
        raise ForeactError(f"{len(failed)} of {len(problems)} checks failed: {', '.join(failed)}.")


def _look(plan: CameraPlan) -> tuple[str, bytes]:
    pipeline = plan.open()
    with closing(pipeline.steps):
        *_, (image, result) = itertools.islice(pipeline.start(), BLUR_FRAMES)
    width, height = pipeline.size or (0, 0)
    people = counted(len(result.actors), "person", "people")
    seen = (
        f"{width}×{height} at {float(pipeline.source.rate):.3g} frames a second, {people} in view."
    )
    return seen, to_jpeg(Overlay(plan.scene).draw(cast(Image, image), result))
