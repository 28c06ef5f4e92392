"""One picture of a video."""

from dataclasses import dataclass

from foreact.core.arrays import Image


@dataclass(frozen=True, eq=False)
class Frame:
    index: int  # from 0
    time_s: float  # from the first shown frame
    image: Image  # upright, in displayed pixels

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.image.shape[1], self.image.shape[0]
