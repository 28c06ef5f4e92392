"""Where J-HMDB and UCF101-24 keep their pictures, however they were packaged."""

from pathlib import Path
from typing import Any

from foreact.data.importers.finder import name_parts
from foreact.data.importers.labels import Labels
from foreact.data.importers.video import Video

PICTURES = ("Frames", "rgb-images", "Rename_Images")
FLOW = ("FlowBrox04", "brox-images")


def published_video(labels: Labels, origin: Path, root: Path, name: str, **stated: Any) -> Video:
    """The video `name`, with its frames and flow if they lie under `root` or under --videos."""
    roots = (
        [labels.options.videos, labels.options.videos.parent] if labels.options.videos else [root]
    )
    parts = name_parts(name)

    def folder(kinds: tuple[str, ...]) -> Path | None:
        places = (each.joinpath(kind, *parts) for each in roots for kind in kinds)
        return next((place for place in places if place.is_dir()), None)

    video = labels.video(origin, name, file=folder(PICTURES), **stated)
    video.flow = folder(FLOW)
    return video
