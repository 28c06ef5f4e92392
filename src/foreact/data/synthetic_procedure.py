"""A synthetic procedure: drawn videos of a hand that makes one of four drinks."""

from collections.abc import Iterator
from contextlib import closing
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from foreact.core.arrays import Floats, Image
from foreact.video.writer import VideoWriter

SIZE, RATE = (480, 360), 10
CUP, REST = np.array([240.0, 250.0]), np.array([400.0, 330.0])
ITEMS = {
    "water": (70, 130, 220),
    "tea": (60, 160, 70),
    "coffee": (95, 55, 30),
    "cocoa": (170, 70, 150),
    "lemon": (240, 215, 40),
    "milk": (250, 250, 250),
    "sugar": (240, 130, 130),
    "spoon": (110, 115, 125),
}
# A drink is its stages; the items of a stage come in any order.
DRINKS = {
    "tea": (["water"], ["tea"], ["lemon", "sugar"], ["spoon"]),
    "coffee": (["water"], ["coffee"], ["milk", "sugar"], ["spoon"]),
    "cocoa": (["milk"], ["cocoa"], ["sugar"], ["spoon"]),
    "lemonade": (["water"], ["lemon"], ["sugar"], ["spoon"]),
}
STAGES = ("fill", "flavour", "season", "finish")


class Step(NamedTuple):
    start: float
    end: float
    item: str
    stage: str

    @property
    def action(self) -> str:
        return "stir" if self.item == "spoon" else f"add {self.item}"


def plan(drink: str, rng: np.random.Generator, without: str | None = None) -> list[Step]:
    steps, time_s = [], 0.5
    for stage, items in zip(STAGES, DRINKS[drink], strict=True):
        for item in rng.permutation([item for item in items if item != without]).tolist():
            start = round(time_s + rng.uniform(1.0, 1.8), 1)
            time_s = round(start + rng.uniform(1.6, 2.4), 1)
            steps.append(Step(start, time_s, item, stage))
    return steps


def draw_video(path: Path, steps: list[Step], rng: np.random.Generator) -> None:
    with closing(VideoWriter(path, Fraction(RATE))) as writer:
        for index, image in enumerate(_pictures(steps, rng)):
            writer.write(image, index / RATE)


def _pictures(steps: list[Step], rng: np.random.Generator) -> Iterator[Image]:
    table = np.empty((*SIZE[::-1], 3), np.uint8)
    table[:] = rng.integers(-18, 18, 3) + np.array([200, 185, 160])
    shelf = np.column_stack([np.linspace(40, SIZE[0] - 40, len(ITEMS)), np.full(len(ITEMS), 130)])
    homes = dict(zip(ITEMS, shelf + rng.uniform(-4, 4, shelf.shape), strict=True))
    for index in range(round((steps[-1].end + 1) * RATE)):
        time_s, image = index / RATE, table.copy()
        hand, held = _hand(steps, homes, time_s)
        added = [s.item for s in steps if time_s > (s.start + s.end) / 2 and s.item != "spoon"]
        x, y = CUP.astype(int).tolist()
        for layer, item in enumerate(added):
            cv2.rectangle(
                image, (x - 50, y + 80 - 22 * layer), (x + 50, y + 58 - 22 * layer), ITEMS[item], -1
            )
        cup = np.array([(x - 52, y - 15), (x - 52, y + 82), (x + 52, y + 82), (x + 52, y - 15)])
        cv2.polylines(image, [cup], False, (50, 50, 60), 4, cv2.LINE_AA)
        for item, home in homes.items():
            if item != held:
                _draw_item(image, item, home, 25)
        x, y = hand.astype(int).tolist()
        cv2.line(image, (x, y), (SIZE[0], SIZE[1] + 60), (60, 80, 120), 30, cv2.LINE_AA)
        if held:
            _draw_item(image, held, hand - 40, 40)
        cv2.circle(image, (x, y), 26, (225, 165, 125), -1, cv2.LINE_AA)
        yield image


def _hand(steps: list[Step], homes: dict[str, Floats], time_s: float) -> tuple[Floats, str | None]:
    """Where the hand is, and what it holds. It rests between steps, so it gives no step away."""
    stops, held = [(0.0, REST)], None
    for step in steps:
        home, over_cup = homes[step.item] + 40, CUP + np.array([40, -10])
        stops += [(step.start - 0.4, REST), (step.start, home), (step.start + 0.4, over_cup)]
        stops += [(step.end - 0.4, over_cup), (step.end, home), (step.end + 0.4, REST)]
        held = step.item if step.start <= time_s < step.end else held
    times_s, places = zip(*stops, strict=True)
    return np.array([np.interp(time_s, times_s, axis) for axis in np.transpose(places)]), held


def _draw_item(image: Image, item: str, centre: Floats, half: int) -> None:
    x, y = centre.astype(int).tolist()
    corners = (x - half, y - half), (x + half, y + half)
    cv2.rectangle(image, *corners, ITEMS[item], -1)
    cv2.rectangle(image, *corners, (50, 50, 60), 2)
    ink = (20, 20, 20) if sum(ITEMS[item]) > 450 else (255, 255, 255)
    font, scale = cv2.FONT_HERSHEY_SIMPLEX, half / 56
    width = cv2.getTextSize(item, font, scale, 1)[0][0]
    cv2.putText(image, item, (x - width // 2, y + 5), font, scale, ink, 1, cv2.LINE_AA)
