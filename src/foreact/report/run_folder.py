"""The folder that `foreact run` writes for one source, and how to read it back."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path

from pydantic import AwareDatetime, BaseModel

from foreact.core.checksums import BLANK_SEAL, sealed
from foreact.core.errors import DataError
from foreact.core.results import Result
from foreact.core.scene import Scene
from foreact.core.stored import read_stored
from foreact.core.tube import PERSON
from foreact.core.writing import write_whole

FORMAT = 1
PREDICTIONS = "predictions.jsonl"
ANNOTATED = "annotated.mp4"
RECORD = "run.json"
PAGE, PAGE_PARTS = "index.html", "page"
MOMENTS = f"{PAGE_PARTS}/moments.json"  # what an index searches


class RunRecord(BaseModel):
    """`run.json`. It is there from the first frame, so a killed run is marked incomplete too."""

    format: int = FORMAT
    source: str  # a name to show; never a password or a token
    path: str | None = None  # of a source on disk
    live: bool = False
    started: AwareDatetime | None = None  # the clock at a live source's first frame
    size: tuple[int, int] | None = None  # width and height of the first frame; None for features
    size_changes: list[tuple[float, tuple[int, int]]] = []  # the second, and the size from then on
    rate: float  # nominal frames a second
    frames: int = 0
    duration_s: float = 0.0  # to the end of the last frame
    models: list[str] = []
    detector_class: str = PERSON
    horizon: float = 1.0
    zones: list[str] = []  # as `Zone.parse` reads them
    lines: list[str] = []  # these four as the command's options spell them
    masks: list[str] = []
    ground: list[str] = []
    rotate: int = 0  # sizes and boxes are those of the turned picture
    dropped: int = 0  # live frames that a newer one replaced
    gaps: list[tuple[float, float]] = []  # from and to which second a live link was lost
    job: str | None = None  # a digest of the source, the models and the options, among many sources
    complete: bool = False
    problem: str | None = None  # why the run is incomplete, where that is known
    files: dict[str, str | None] = {}  # each file's SHA-256; None while a pattern's are written

    def scene(self) -> Scene:
        return Scene.among(dict(self))

    def save(self, folder: Path) -> None:
        fields = self.model_dump(mode="json") | {"seal": BLANK_SEAL}
        data = sealed(json.dumps(fields, indent=1).encode() + b"\n")
        try:
            write_whole(folder / RECORD, data)
        except PermissionError:  # Windows lets a file that a reader holds be written, not replaced
            (folder / RECORD).write_bytes(data)


def read_record(folder: Path) -> RunRecord:
    path = folder / RECORD
    if not path.is_file():
        raise DataError(f"{folder}: no {RECORD} here. Name a folder that `foreact run` made.")
    return read_stored(path, RunRecord, FORMAT, DataError, "Run the video again.")


def is_run_folder(folder: Path) -> bool:
    try:
        read_record(folder)
    except DataError:
        return False
    return True


def read_results(folder: Path) -> Iterator[Result]:
    """The results in order, one in memory at a time. A last line that a kill cut is left out."""
    return read_lines(folder, lambda line: Result.from_dict(json.loads(line)))


def read_lines[Parsed](folder: Path, parse: Callable[[bytes], Parsed]) -> Iterator[Parsed]:
    path = folder / PREDICTIONS
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                result = parse(line)
            except ValueError, KeyError, TypeError:
                if not line.endswith(b"\n"):
                    return
                raise DataError(f"{path}:{number}: not a result. Run the video again.") from None
            yield result
