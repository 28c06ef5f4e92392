"""From what the user typed to single videos, cameras and feature files, each with a safe name."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from foreact.core.addresses import is_address, public_name
from foreact.core.errors import VideoError
from foreact.core.model_folder import BUILTIN
from foreact.core.progress import log
from foreact.data.csv_text import tidy_name
from foreact.data.features import SUFFIXES as FEATURE_SUFFIXES
from foreact.report.run_folder import ANNOTATED, is_run_folder
from foreact.video.files import IMAGE_SUFFIXES, VIDEO_SUFFIXES, natural_order

SAMPLE = BUILTIN / "sample.mp4"
MAX_STEM_BYTES = 200

SourceLike = str | int | os.PathLike[str]


@dataclass(frozen=True, eq=False, repr=False)  # a repr would show the password
class Origin:
    place: Path | str | int  # on disk, a URL or a camera's number
    name: str  # to show
    stem: str  # for its run folder

    @property
    def path(self) -> Path | None:
        return self.place if isinstance(self.place, Path) else None


def origin_of(source: SourceLike | None) -> Origin:
    """None is the sample clip. A file or folder wins over a camera of the same name."""
    text = str(SAMPLE if source is None else source)
    if not text.strip():
        raise VideoError("The source's name is empty. Name a video, a camera's number or a URL.")
    if isinstance(source, int) or not os.path.exists(text):  # noqa: PTH110 (Path's may raise)
        if re.fullmatch(r"[0-9]{1,3}", text):
            return Origin(int(text), f"camera {text}", f"camera-{text}")
        if is_address(text):
            name = public_name(text)
            host = re.sub(r"[^\w.]+", "-", name.rpartition("//")[2]).strip("-.")
            return Origin(text, name, host or "stream")
    return _on_disk(Path(text))


def expand(sources: Sequence[SourceLike]) -> tuple[list[Origin], str | None]:
    """The single sources, and a name for them all if they are several or a folder of videos."""
    origins, collection = [], "videos" if len(sources) > 1 else None
    for origin in map(origin_of, sources or [SAMPLE]):
        inside = videos_in(origin)
        origins += inside or [origin]
        collection = collection or (origin.stem if inside else None)
    return origins, collection


def videos_in(origin: Origin) -> list[Origin]:
    """What a folder of videos holds, at any depth. Nothing for a folder of frames or a file."""
    root = origin.path
    found = sorted(_walk(root), key=natural_order) if root and root.is_dir() else []
    if root is None or found == [root]:
        return []
    return [_on_disk(path, path.relative_to(root).parts[:-1]) for path in found]


def _walk(folder: Path) -> Iterator[Path]:
    entries = [path for path in folder.iterdir() if not path.name.startswith(".")]
    is_run = is_run_folder(folder)

    def ending_in(suffixes: Sequence[str] | set[str]) -> list[Path]:
        return [path for path in entries if path.suffix.lower() in suffixes and not path.is_dir()]

    videos = [path for path in ending_in(VIDEO_SUFFIXES) if not (is_run and path.name == ANNOTATED)]
    pictures = ending_in(IMAGE_SUFFIXES)
    if pictures and not videos:
        yield folder
    else:
        if pictures:
            log.warning(f"{folder}: the {len(pictures)} pictures beside the videos are left out.")
        yield from videos or ending_in(FEATURE_SUFFIXES)
    for path in entries:
        loops = path.is_symlink() and folder.resolve().is_relative_to(path.resolve())
        if path.is_dir() and not loops and not is_run_folder(path):
            yield from _walk(path)


def _on_disk(path: Path, parents: Sequence[str] = ()) -> Origin:
    named = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps its own name)
    stem = "-".join((*parents, named.name if os.path.isdir(path) else named.stem))  # noqa: PTH112
    stem = os.fsencode(stem)[-MAX_STEM_BYTES:].decode(errors="ignore")
    return Origin(path, printable("/".join((*parents, named.name))), stem.strip(". ") or "video")


def printable(name: str) -> str:
    """A name on disk may hold bytes that are not text."""
    return tidy_name(name)
