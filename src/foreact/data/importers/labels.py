"""The one form that every importer fills: videos, boxes, segments, splits, and what was dropped."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import Field, ValidationError

from foreact.core.errors import DataError, suggest
from foreact.core.settings import Settings, first_problem
from foreact.core.tube import PERSON
from foreact.data.boxes import CORNERS, FLAGS
from foreact.data.folders import VideoFinder, is_absolute, name_parts, own_name
from foreact.data.importers.archives import Unpacker
from foreact.data.importers.video import Video
from foreact.data.limits import MAX_FRAMES, MAX_ROWS, check_limit
from foreact.data.metadata import Rate, Side, VideoMetadata
from foreact.data.segments import GOALS
from foreact.data.tables import LINE, Columns, refuse_rows

BOX_COLUMNS: Columns = {
    "video": pl.String,
    "frame": pl.Int64,
    **dict.fromkeys(CORNERS, pl.Float64),
    "label": pl.String,
    "track": pl.String,
    **dict.fromkeys(FLAGS, pl.Boolean),
}
SEGMENT_COLUMNS: Columns = {
    "video": pl.String,
    "start": pl.Float64,
    "end": pl.Float64,
    **dict.fromkeys(["action", "verb", "noun", *GOALS], pl.String),
    **dict.fromkeys(["track", "view", "recording"], pl.String),
    **dict.fromkeys(["tail", "unseen", "model_labelled"], pl.Boolean),
}
OVERRUN_S = 0.5  # a segment may pass its video's end by this much, as the sound often does
_PEOPLE = {"person", "people", "pedestrian", "ped", "human", "actor", "subject", "__undefined__"}


class Options(Settings):
    videos: Path | None = None
    fps: Rate | None = None
    size: tuple[Side, Side] | None = None
    offset: float | None = None  # the labels' time at a video's first frame, in seconds
    first_frame: int = Field(0, ge=0, le=1)
    action: tuple[str, ...] = ()  # the attributes, tiers or columns that hold actions
    tier_as_class: bool = False  # an ELAN tier's name is the action, whatever its text
    goal: str | None = None  # the tier or column that holds goals
    rename: dict[str, str] = Field(default_factory=dict)
    drop: tuple[str, ...] = ()
    keep: Path | None = None  # a file of class names, one a line
    features: Path | None = None
    feature_rate: float | None = Field(None, gt=0, le=1000)
    skip_missing: bool = False


def action_or_person(label: str) -> str:
    return PERSON if not label or label.casefold() in _PEOPLE else label


class Labels:
    def __init__(self, paths: Sequence[Path], options: Options, unpacker: Unpacker) -> None:
        self.paths, self.options, self.unpacker = paths, options, unpacker
        self.formats: list[str] = []
        self.videos: dict[str, Video] = {}
        self.boxes: list[pl.DataFrame] = []
        self.segments: list[pl.DataFrame] = []
        self.splits: dict[str, dict[str, str]] = {}  # scheme, video, part
        self.features: Path | None = options.features
        self.dropped: Counter[str] = Counter()  # by a plural noun and the reason
        self.notes: dict[str, None] = {}
        self.passed_over: list[Path] = []  # files in a folder that are in no known format
        self._box_count = 0
        self._finders: dict[Path, VideoFinder] = {}
        self._owners: dict[Path | str, tuple[str, Video]] = {}

    def drop(self, what: str, count: float = 1) -> None:
        if count:
            self.dropped[what] += int(count)

    def note(self, text: str) -> None:
        self.notes[text] = None

    def assign(self, scheme: str, video: Video, part: str) -> None:
        if self.splits.setdefault(scheme, {}).setdefault(video.name, part) != part:
            raise DataError(
                f"{video.origin}: {video.name} is in both {self.splits[scheme][video.name]} and "
                f"{part} of {scheme}. Keep each video in one part."
            )

    def video(
        self,
        origin: Path,
        *names: str,
        file: Path | None = None,
        guessed: bool = False,
        **stated: Any,
    ) -> Video:
        """The video that the label file `origin` calls by one of `names`.

        `file` is where the format keeps it. A `guessed` name, such as the label file's own, gives
        way to the only video, unless it seems to be another's.
        `stated` holds what the labels say of `VideoMetadata`.
        """
        given, found = names[-1], self._find(origin, names, file, guessed)
        parts = name_parts(given)
        name, path = found or (own_name(given), None)
        key = path or "/".join(parts)
        if key in self._owners:
            first, video = self._owners[key]
            # Two labellers may keep one video in different places, but one file does not.
            one_file = origin == video.origin
            paths = [name_parts(n) for n in (first, given) if one_file or not is_absolute(n)]
            if len(paths) == 2 and min(map(len, paths)) > 1 and paths[0][-2] != paths[1][-2]:
                raise DataError(
                    f"{origin}: {first!r} and {given!r} would both be {path}. "
                    "Give --videos the folder above theirs."
                )
        else:
            while name in self.videos:  # two videos of one name, in different folders
                name = f"{parts[-2] if len(parts) > 1 else 'other'}_{name}"
            missing = bool(self.options.videos) and not path
            video = self.videos[name] = Video(name, origin, path, VideoMetadata(), missing)
            self._owners[key] = given, video
            if missing and not self.options.skip_missing:
                raise DataError(
                    f"{origin}: no video {'/'.join(parts)!r} in {self.options.videos}. "
                    f"{suggest(parts[-1], self._finder(origin).files)} Add or rename the file, "
                    "or drop its labels with --skip-missing."
                )
        try:
            told = VideoMetadata(rate=self.options.fps, size=self.options.size)
            video.stated = told.over(video.stated.over(VideoMetadata(**stated)))
        except ValidationError as error:
            raise DataError(f"{origin}: {first_problem(error)}. Export it again.") from None
        return video

    def named(self, table: pl.DataFrame, origin: Path, **stated: Any) -> pl.DataFrame:
        """`table` with each value of its `video` column looked up, less the missing videos."""
        givens = table["video"].unique(maintain_order=True)
        videos = {given: self.video(origin, given, **stated) for given in givens}
        names = {given: video.name for given, video in videos.items() if not video.missing}
        table = table.filter(pl.col("video").is_in(list(names)))
        return table.with_columns(pl.col("video").replace(names)) if names else table

    def add_boxes(self, table: pl.DataFrame, origin: Path, remedy: str = "") -> None:
        """Rows of `BOX_COLUMNS`, in displayed pixels. `remedy` is for a frame that is not there."""
        table = _conformed(table, BOX_COLUMNS)
        self._box_count += len(table)
        check_limit(origin, self._box_count, MAX_ROWS, "boxes")
        videos = self._videos_of(table)
        count = _of_video({video.name: video.frames for video in videos})
        refuse_rows(
            table.with_columns(last=count.fill_null(MAX_FRAMES).cast(pl.Int64) - 1),
            origin,
            ~pl.col("frame").is_between(0, pl.col("last")),
            "a box is on frame {frame} of {video}, whose frames are 0 to {last}. "
            + (remedy or "Check that this is the video that was labelled."),
        )
        x1, y1, x2, y2 = map(pl.col, CORNERS)
        finite = pl.all_horizontal(pl.col(CORNERS).abs() < 1e9)
        refuse_rows(table, origin, ~finite, "a box of {video} has no finite corners. Correct it.")
        width, height = (_of_video({v.name: v.size and v.size[n] for v in videos}) for n in (0, 1))
        outside = (x2 <= 0) | (y2 <= 0) | (x1 >= width) | (y1 >= height)
        table = table.with_columns(pl.col(CORNERS).round(3))
        table = self.without(table, (x2 <= x1) | (y2 <= y1), "boxes with no area")
        self.boxes.append(self.without(table, outside, "boxes outside the picture"))

    def add_segments(self, table: pl.DataFrame, origin: Path, remedy: str = "") -> None:
        """Rows of `SEGMENT_COLUMNS`, in seconds on the video's clock."""
        table = _conformed(table, SEGMENT_COLUMNS)
        lengths = {video.name: video.duration_s for video in self._videos_of(table)}
        table = table.with_columns(length=_of_video(lengths))
        start, end, length = pl.col("start"), pl.col("end"), pl.col("length")
        span = "{action!r} in {video} lasts from {start:g} to {end:g} s"
        backwards = ~((start >= 0) & (end >= start) & (end < 1e8))
        refuse_rows(table, origin, backwards, f"{span}, which cannot be. {remedy or 'Correct it.'}")
        refuse_rows(
            table,
            origin,
            (start > length) | (end > length + OVERRUN_S),
            f"{span}, but the video ends at {{length:g}} s. "
            + (remedy or "Check that this is the video that was labelled."),
        )
        times = start.round(6), pl.min_horizontal(end, length).round(6)
        self.segments.append(table.with_columns(*times).drop("length"))

    def without(self, table: pl.DataFrame, unwanted: pl.Expr, what: str) -> pl.DataFrame:
        """`table` less the `unwanted` rows, which are reported as `what`."""
        mask = table.select(unwanted.fill_null(False)).to_series()
        self.drop(what, int(mask.sum()))
        return table.filter(~mask) if mask.any() else table

    def _videos_of(self, table: pl.DataFrame) -> list[Video]:
        return [self.videos[name] for name in table["video"].unique()]

    def _find(
        self, origin: Path, names: Sequence[str], file: Path | None, guessed: bool
    ) -> tuple[str, Path] | None:
        if file is not None and file.exists():
            return own_name(names[-1]), file
        finder = self._finder(origin)
        for name in names:
            if found := finder.find(name, origin):
                return found
        only = finder.only_video() if guessed else None
        if only is None or _is_another_videos(own_name(names[-1]), origin, only[1]):
            return None
        if not self.options.videos and only[1] in self._owners:
            return None
        self.note(f"Labels that name no video went to the only one, {only[0]}.")
        return only

    def _finder(self, origin: Path) -> VideoFinder:
        root = self.options.videos or (origin if origin.is_dir() else origin.parent)
        if root not in self._finders:
            search = VideoFinder.under if self.options.videos else VideoFinder.beside
            self._finders[root] = search(root)
        return self._finders[root]


def _is_another_videos(name: str, origin: Path, video: Path) -> bool:
    """Whether the label file `origin`, called `name`, seems meant for a video other than this."""
    numberless = (re.sub(r"\d+", "0", each.casefold()) for each in (name, video.stem))
    twin = origin.parent / f"{video.stem}{origin.suffix}"
    return (
        len(set(numberless)) == 1
        or (origin.is_file() and twin != origin and twin.is_file())
        or any(VideoFinder.beside(each.parent).find(name, origin) for each in (origin, video))
    )


def _conformed(table: pl.DataFrame, columns: Columns) -> pl.DataFrame:
    """Exactly `columns` and the line, with nulls for those that are absent."""
    kinds: Columns = {**columns, LINE: pl.UInt32}
    return table.select(
        (pl.col(name) if name in table.columns else pl.lit(None)).cast(kind).alias(name)
        for name, kind in kinds.items()
    )


def _of_video(values: Mapping[str, float | None]) -> pl.Expr:
    known = {name: float(value) for name, value in values.items() if value is not None}
    if not known:
        return pl.lit(None, pl.Float64)
    return pl.col("video").replace_strict(known, default=None, return_dtype=pl.Float64)
