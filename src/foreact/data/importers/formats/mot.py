"""MOTChallenge: sequence folders with `gt/gt.txt` and `seqinfo.ini`, or such a text file alone."""

import configparser
from pathlib import Path

import polars as pl

from foreact.core.errors import DataError
from foreact.core.tube import PERSON
from foreact.data.folders import VideoFinder
from foreact.data.importers.geometry import fit_to_video
from foreact.data.importers.labels import Labels, action_or_person
from foreact.data.importers.video import Video
from foreact.data.limits import read_lines
from foreact.data.tables import Columns, first_cells, is_number, read_headerless, refuse_rows

COLUMNS: Columns = {
    **dict.fromkeys(["frame", "id"], pl.Int64),
    **dict.fromkeys(["left", "top", "width", "height", "flag", "class", "visibility"], pl.Float64),
    "z": pl.Float64,
}
FORGIVEN = [2, 7, 8, 12]  # riders, people who do not move, distractors and reflections
FORGIVEN_IN_MOT20 = [*FORGIVEN, 6]
_TRUTH = ("gt/gt.txt", "gt.txt")


def recognises(path: Path) -> bool:
    if path.is_dir():
        return any((path / name).is_file() for name in _TRUTH)
    cells = first_cells(path)
    # One bad cell is for `read` to name.
    return 6 <= len(cells) <= 10 and sum(not is_number(cell) for cell in cells) <= 1


def read(path: Path, labels: Labels) -> None:
    if path.is_dir():
        path = next((path / name for name in _TRUTH if (path / name).is_file()), path / _TRUTH[0])
    table = read_headerless(path, COLUMNS, required=6)
    names_path = path.with_name("labels.txt")  # only CVAT's export has it
    from_cvat = names_path.is_file()
    if table.height and (table["id"] == -1).all() and not from_cvat:
        if path not in labels.paths:
            labels.drop("files of detections, which are not tracks")
            return
        raise DataError(
            f"{path}: every id is -1, so these are detections, not labelled tracks. "
            "Import gt.txt, or give this file to `foreact run --detections`."
        )
    refuse_rows(table, path, pl.col("frame") < 1, "frame is {frame}. MOT counts frames from 1.")
    video, drawn_on = _video(path, labels)
    if video.missing:
        return
    # With ten columns, the eighth is a world coordinate.
    kind = pl.when(pl.col("z").is_null() & (pl.col("class") > 0)).then("class").otherwise(1)
    table = table.with_columns(kind=kind.cast(pl.Int64, strict=False), label=pl.lit(PERSON))
    ignore = pl.col("flag") == 0
    if from_cvat:
        names = dict(enumerate(map(action_or_person, read_lines(names_path)), 1))
        unknown = ~pl.col("kind").is_in(list(names)).fill_null(False)
        refuse_rows(table, path, unknown, "class {kind} is not a line of labels.txt. Add it there.")
        table = table.with_columns(label=pl.col("kind").replace_strict(names, default=PERSON))
    else:
        forgiven = FORGIVEN_IN_MOT20 if "MOT20" in video.name.upper() else FORGIVEN
        things = ~pl.col("kind").is_in([1, *forgiven])
        table = labels.without(table, things, "boxes of vehicles, occluders and other things")
        ignore |= pl.col("kind") != 1
    left, top = (pl.col(name) - (0 if from_cvat else 1) for name in ("left", "top"))
    table = table.with_columns(
        video=pl.lit(video.name),
        frame=pl.col("frame") - 1,
        x1=left,
        y1=top,
        x2=left + pl.col("width"),
        y2=top + pl.col("height"),
        track=pl.when(pl.col("id") >= 0).then("id"),
        ignore=ignore,
        model_labelled=(~pl.col("flag").is_in([0.0, 1.0, -1.0])).any(),  # a tracker's scores
    )
    labels.add_boxes(fit_to_video(table, drawn_on, video, labels, path), path)


def _video(path: Path, labels: Labels) -> tuple[Video, tuple[int, int] | None]:
    folder = path.absolute().parent
    if path.stem.lower() != "gt":
        return labels.video(path, path.stem, guessed=True), None
    sequence = folder.parent if folder.name == "gt" else folder
    info = _sequence_info(sequence / "seqinfo.ini")
    file = sequence / Path(info.get("imdir") or "img1").name
    only = VideoFinder.beside(sequence).only_video()
    if only and not file.is_dir() and not labels.options.videos:
        file = only[1]
    video = labels.video(
        sequence if only else path,
        info.get("name") or sequence.name,
        file=file,
        guessed=True,
        rate=info.get("framerate"),
        frames=info.get("seqlength"),
        size=(info["imwidth"], info.get("imheight")) if "imwidth" in info else None,
    )
    return video, video.stated.size if "imwidth" in info else None


def _sequence_info(path: Path) -> dict[str, str]:
    if not path.is_file():
        return {}
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=(";", "#"))
    try:
        parser.read_file(read_lines(path))
        return {
            key: value.strip('"') for section in parser.values() for key, value in section.items()
        }
    except configparser.Error:
        raise DataError(f"{path}: not a [Sequence] of key=value lines. Correct it.") from None
