"""A camera's newest frame, as the live page gets it."""

import json
import time
from dataclasses import dataclass, field

from foreact.core.arrays import Image
from foreact.core.results import Result
from foreact.core.scene import Scene
from foreact.report.shapes import scene_shapes
from foreact.video.pictures import to_jpeg

SIDES = (960, 640, 480, 320, 240, 160)  # few, so that viewers share each encoding


@dataclass(frozen=True, eq=False)
class Shot:
    result: Result
    image: Image | None  # without the overlay, and blurred if that was asked for
    scene: Scene
    first_size: tuple[int, int] | None  # of the pictures, in which the scene is given
    taken_at: float  # on the monotonic clock
    _jpegs: dict[int, bytes] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return f"{self.taken_at:.6f}-{self.result.frame}"

    def packed(self, side: int) -> bytes:
        """A line of JSON and then a JPEG, so that the boxes and their picture never drift apart."""
        side, jpeg, size = min(SIDES, key=lambda each: abs(each - side)), b"", None
        if self.image is not None:
            size = self.image.shape[1::-1]
            jpeg = self._jpegs[side] = self._jpegs.get(side) or to_jpeg(self.image, side)
        fields = {
            "id": self.id,
            "size": size,
            "firstSize": self.first_size,
            "shapes": scene_shapes(self.scene),
            "result": self.result.to_dict(),
            "age": time.monotonic() - self.taken_at,
        }
        return json.dumps(fields).encode() + b"\n" + jpeg
