"""What the user says about a camera's view: its zones, lines, masks, ground and turn."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, Self

import cv2
import numpy as np

from foreact.core.arrays import Bools, Floats, Image
from foreact.core.errors import SettingError
from foreact.core.ground import Ground, GroundLike
from foreact.core.progress import log
from foreact.core.zone import (
    MAX_PIXEL,
    Point,
    Zone,
    ZoneLike,
    checked_zones,
    filled,
    points_of,
    polygon,
    spelt,
)

_LINE_FORM = "Write NAME=x,y,x,y: its two ends in pixels."
_MASK_FORM = "Write x,y,x,y,... in pixels: two corners of a rectangle, or a polygon's corners."
_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


@dataclass(frozen=True)
class Line:
    """Looking from its first end to its second, `forward` is from its left to its right."""

    name: str
    ends: tuple[Point, ...]  # two, in pixels

    def __post_init__(self) -> None:
        try:
            start, end = points_of(self.ends)
        except TypeError, ValueError:
            raise SettingError(f"The line {self.name!r} is malformed. {_LINE_FORM}") from None
        object.__setattr__(self, "ends", (start, end))
        if not self.name:
            raise SettingError(f"A line has no name. {_LINE_FORM}")
        if not all(abs(value) < MAX_PIXEL for value in (*start, *end)) or math.dist(start, end) < 2:
            raise SettingError(
                f"The line {self.name!r} needs finite ends, two pixels apart or more. {_LINE_FORM}"
            )

    @classmethod
    def parse(cls, text: str) -> Self:
        name, _, ends = str(text).partition("=")
        return cls(name.strip(), ends)  # type: ignore[arg-type]

    def __str__(self) -> str:
        return f"{self.name}={spelt(self.ends)}"


LineLike = Line | str
MaskLike = str | Sequence[float] | Sequence[Sequence[float]]


@dataclass(frozen=True)
class Scene:
    """Every point is in pixels of the first picture, after it has been turned."""

    zones: tuple[Zone, ...] = ()
    lines: tuple[Line, ...] = ()
    masks: tuple[tuple[Point, ...], ...] = ()
    ground: Ground | None = None
    rotate: int = 0  # degrees clockwise: 0, 90, 180 or 270

    @classmethod
    def of(
        cls,
        zones: Scene | ZoneLike | Iterable[ZoneLike] | None = None,
        lines: LineLike | Iterable[LineLike] | None = None,
        masks: MaskLike | Iterable[MaskLike] | None = None,
        ground: GroundLike | None = None,
        rotate: float | None = None,
    ) -> Scene:
        """From the keywords of `Stream`, checked. A scene stands for itself."""
        if isinstance(zones, Scene):
            return zones
        return cls(
            checked_zones(zones), _lines(lines), _masks(masks), Ground.of(ground), _turn(rotate)
        )

    @classmethod
    def among(cls, options: dict[str, Any]) -> Scene:
        return cls.of(*(options.get(field.name) for field in fields(cls)))

    def texts(self) -> dict[str, Any]:
        """What `among` reads back."""
        return {
            "zones": list(map(str, self.zones)),
            "lines": list(map(str, self.lines)),
            "masks": list(map(spelt, self.masks)),
            "ground": self.ground.texts() if self.ground else [],
            "rotate": self.rotate,
        }

    def turned(self, image: Image) -> Image:
        return np.asarray(cv2.rotate(image, _TURNS[self.rotate])) if self.rotate else image

    def unturned(self, boxes: Floats, size: tuple[int, int]) -> Floats:
        """(N, 4) boxes on a turned picture of `size`, as they lie on the source's own picture."""
        width, height = size
        for _ in range(self.rotate // 90):
            x1, y1, x2, y2 = boxes.T
            boxes = np.column_stack([y1, width - x2, y2, width - x1])
            width, height = height, width
        return boxes

    def is_masked(self, points: Floats) -> Bools:
        """(N,) whether each of the points lies in a mask, or on its edge."""
        masked = np.zeros(len(points), bool)
        for mask in self.masks:
            corners = np.array(mask, np.float32)
            depths = [cv2.pointPolygonTest(corners, point, False) for point in points.tolist()]
            masked |= np.greater_equal(depths, 0)
        return masked

    def check_fits(self, size: tuple[int, int]) -> None:
        """Refuse what lies wholly outside a picture of `size`, and so could never take effect."""
        shapes = {f"The zone {zone.name!r}": zone.corners for zone in self.zones}
        shapes |= {f"The line {line.name!r}": line.ends for line in self.lines}
        shapes |= {f"The mask {spelt(mask)}": mask for mask in self.masks}
        picture = f"the picture, which is {size[0]}×{size[1]}{' once turned' * bool(self.rotate)}"
        remedy = "Give x,y in pixels from the top left corner."
        if self.ground:
            pixels = np.array(self.ground.pixels, np.float32)
            shapes["The ground"] = points_of(cv2.convexHull(pixels)[:, 0])
        for name, corners in shapes.items():
            if not filled(corners, size).any():
                raise SettingError(f"{name} lies outside {picture}. {remedy}")
        if self.ground and (abs(pixels / size - 0.5) > 0.6).any():
            log.warning(f"Some --ground points lie outside {picture}. {remedy}")


@dataclass(frozen=True)
class Redrawing:
    """One zone, line or mask more, or one fewer."""

    kind: Literal["zones", "lines", "masks"]
    text: str  # as its option takes it; to remove one, as `Scene.texts` spells it
    remove: bool = False

    def applied_to(self, scene: Scene) -> Scene:
        texts = scene.texts()[self.kind]
        if not self.remove:
            texts.append(self.text)
        elif self.text in texts:
            texts.remove(self.text)
        else:
            raise SettingError(f"{self.text} is not among the {self.kind} any more.")
        return replace(scene, **{self.kind: getattr(Scene.among({self.kind: texts}), self.kind)})


def _lines(lines: LineLike | Iterable[LineLike] | None) -> tuple[Line, ...]:
    given = [lines] if isinstance(lines, LineLike) else lines or ()
    parsed = tuple(line if isinstance(line, Line) else Line.parse(line) for line in given)
    names = [line.name for line in parsed]
    if twice := [name for name in names if names.count(name) > 1]:
        raise SettingError(f"Two lines are named {twice[0]!r}. Give each its own name.")
    return parsed


def _masks(masks: Any) -> tuple[tuple[Point, ...], ...]:
    is_many = isinstance(masks, Iterable) and not isinstance(masks, str)
    given = list(masks) if is_many else [] if masks is None else [masks]
    with suppress(TypeError, ValueError):  # numbers, or points, are the corners of one mask
        if given and not isinstance(given[0], str) and np.size(given[0]) <= 2:
            given = [given]
    return tuple(map(_mask, given))


def _mask(mask: Any) -> tuple[Point, ...]:
    try:
        return polygon(mask, _MASK_FORM)
    except ValueError as problem:
        raise SettingError(f"The mask {mask!r}: {problem}") from None


def _turn(degrees: Any) -> int:
    with suppress(TypeError, ValueError):
        if (turn := float(degrees or 0) % 360) in (0, *_TURNS):
            return int(turn)
    raise SettingError(f"--rotate is {degrees}. Give 90, 180 or 270 degrees, clockwise.")
