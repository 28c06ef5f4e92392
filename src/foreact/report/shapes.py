"""The lines of the overlay. Each has a dark edge, so that it shows on any ground."""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np

from foreact.core.arrays import Floats, Image
from foreact.core.results import Actor, Box
from foreact.core.scene import Scene
from foreact.core.skeleton import LIMBS, SEEN_SCORE
from foreact.core.zone import Zone, filled
from foreact.report.colours import INK, MUTED, PAPER, Colour

_LIMBS = np.array(LIMBS)
_SHIFT = 4  # OpenCV draws at sixteenths of a pixel, which keeps slow movement smooth


def outlines(
    zones: Iterable[Zone], first_size: tuple[int, ...], size: tuple[int, ...]
) -> dict[str, list[list[float]]]:
    """Each zone's corners on a picture of `size`. They were given for the first picture."""
    scale = np.divide(size, first_size)
    return {zone.name: (np.array(zone.corners) * scale).tolist() for zone in zones}


def scene_shapes(scene: Scene) -> list[dict[str, Any]]:
    """For a page to draw. `text` is what the shape's option takes."""
    texts = scene.texts()
    drawn = {
        "zones": [(zone.name, zone.corners) for zone in scene.zones],
        "lines": [(line.name, line.ends) for line in scene.lines],
        "masks": [("", mask) for mask in scene.masks],
    }
    return [
        {"kind": kind, "name": name, "points": points, "text": text}
        for kind, shapes in drawn.items()
        for (name, points), text in zip(shapes, texts[kind], strict=True)
    ]


def snapped(canvas: Image, box: Box) -> list[int]:
    """The box inside the picture, on even pixels: video keeps one colour for each 2×2 block."""
    limits = canvas.shape[1::-1] * 2
    return [min(max(2 * round(at / 2), 0), limit) for at, limit in zip(box, limits, strict=True)]


def draw_box(canvas: Image, box: Box, colour: Colour, width: int) -> None:
    x1, y1, x2, y2 = snapped(canvas, box)
    # Nested thin rectangles have square corners, and are quicker than a thick one.
    for inset in range(width + 1):
        shade = INK if inset == width else colour
        cv2.rectangle(canvas, (x1 + inset, y1 + inset), (x2 - 1 - inset, y2 - 1 - inset), shade)


def draw_line(canvas: Image, points: Floats, colour: Colour, width: int, *, closed: bool) -> None:
    fixed = _fixed(canvas, points)
    cv2.polylines(canvas, [fixed], closed, INK, width + 2, cv2.LINE_AA, _SHIFT)
    cv2.polylines(canvas, [fixed], closed, colour, width, cv2.LINE_AA, _SHIFT)


def draw_gate(canvas: Image, ends: Floats, width: int) -> None:
    """A counting line, with an arrow across its middle that points forward."""
    along = (ends[1] - ends[0]) / np.hypot(*(ends[1] - ends[0])) * (2 * width + 3)
    middle, forward = ends.mean(0), along[::-1] * (-1, 1)
    draw_line(canvas, ends, PAPER, width, closed=False)
    arrow = middle + np.array([along, 2 * forward, -along])
    draw_line(canvas, arrow, PAPER, width, closed=True)


def draw_mask(canvas: Image, corners: Floats) -> None:
    """Dimmed, so that one can still see what it leaves out."""
    cv2.copyTo(canvas >> 1, filled(corners, (canvas.shape[1], len(canvas))).view(np.uint8), canvas)
    cv2.polylines(canvas, [_fixed(canvas, corners)], True, MUTED, 1, cv2.LINE_AA, _SHIFT)


def draw_pose(canvas: Image, actor: Actor, colour: Colour, width: int) -> None:
    """The limbs whose two joints are seen. Thin and without an edge, to hide little."""
    if actor.pose:
        limbs = np.array(actor.pose)[_LIMBS]
        ends = _fixed(canvas, limbs[limbs[..., 2].min(1) >= SEEN_SCORE, :, :2])
        width = min(width, 1 + int(actor.box[3] - actor.box[1]) // 120)
        cv2.polylines(canvas, list(ends), False, colour, width, cv2.LINE_AA, _SHIFT)


def draw_path(canvas: Image, actor: Actor, colour: Colour, width: int) -> None:
    """An arrow from the feet to where they will be. Someone who stays put gets none."""
    boxes = [actor.box, *(future.box for future in actor.future)]
    feet = np.array([((x1 + x2) / 2, y2) for x1, _, x2, y2 in boxes])
    head = 3.0 * width + 2
    # The feet of someone close to the camera are below the picture.
    feet[:, 1] -= max(0, feet[0, 1] - (len(canvas) - 2 * head))
    distances = np.hypot(*(feet - feet[-1]).T)
    if distances[0] < max(1.5 * head, 0.06 * (actor.box[3] - actor.box[1])):
        return
    shaft = feet[: np.flatnonzero(distances > head)[-1] + 1]
    along = (feet[-1] - shaft[-1]) * head / distances[len(shaft) - 1]
    base, across = feet[-1] - along, along[::-1] * (0.55, -0.55)
    tip = _fixed(canvas, np.array([base + across, feet[-1], base - across]))
    cv2.polylines(canvas, [tip], True, INK, 2, cv2.LINE_AA, _SHIFT)
    draw_line(canvas, np.vstack([shaft, base]), colour, width, closed=False)
    cv2.fillConvexPoly(canvas, tip, colour, cv2.LINE_AA, _SHIFT)


def _fixed(canvas: Image, points: Floats) -> cv2.typing.MatLike:
    reach = 4 * max(canvas.shape)
    return np.array(points.clip(-reach, reach) * 2**_SHIFT, np.int32)
