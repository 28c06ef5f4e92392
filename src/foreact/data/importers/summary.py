"""What an import made, in words."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from foreact.core.tube import PERSON
from foreact.data.importers.labels import Labels
from foreact.data.importers.writer import Tables
from foreact.data.segments import are_whole_clips

SHEET = "labels.png"
MAX_LISTED = 25


@dataclass(frozen=True)
class Summary:
    folder: Path
    formats: list[str]
    videos: int
    videos_found: int
    hours: float | None  # where a video's length is unknown, it counts up to its last label
    boxes: dict[str, int]  # by class, the commonest first
    segments: dict[str, int]
    splits: list[str]
    dropped: dict[str, int]
    similar_names: list[tuple[str, str]]  # the rarer name, then the commoner one
    notes: list[str]
    sheet: Path | None
    train_command: str

    def __str__(self) -> str:
        return "\n".join(_printable(line) for line in self._lines())

    def _lines(self) -> Iterator[str]:
        yield f"Imported {' and '.join(self.formats)} labels into {self.folder}"
        length = "" if self.hours is None else f", {self.hours:.2f} hours"
        if self.hours is not None and self.hours < 0.1:
            length += f" ({self.hours * 3600:.0f} s)"
        yield f"Videos: {self.videos:,} ({self.videos_found:,} with their files){length}"
        for title, counts in (("Boxes", self.boxes), ("Segments", self.segments)):
            if counts:
                yield f"{title}: {sum(counts.values()):,}; classes: {len(counts):,}"
                yield from _listed([f"{count:>9,}  {name}" for name, count in counts.items()])
        yield f"Splits: {', '.join(self.splits) or 'none given, so test videos will be held out'}"
        yield "Dropped:" if self.dropped else "Dropped: nothing"
        yield from _listed([f"{count:>9,}  {what}" for what, count in self.dropped.items()])
        if self.similar_names:
            yield "Names that look like typos of each other, and the option that joins them:"
            yield from _listed(
                [
                    f"  {rare!r} and {usual!r}: --rename {shlex.quote(f'{rare}={usual}')}"
                    for rare, usual in self.similar_names
                ]
            )
        yield from (f"Note: {note}" for note in self.notes)
        if self.sheet:
            yield f"Check that the labels sit right: {self.sheet}"
        yield f"Next: {self.train_command}"


def summarise(labels: Labels, tables: Tables, out: Path, has_sheet: bool) -> Summary:
    videos = [video for video in labels.videos.values() if not video.missing]
    last_s = dict(tables.segments.group_by("video").agg(pl.col("end").max()).iter_rows())
    lengths_s = [video.duration_s or last_s.get(video.name) for video in videos]
    boxes, segments = _counts(tables.boxes["label"]), _counts(tables.segments["action"])
    found = sum(video.path is not None for video in videos)
    teaches_actions = set(boxes) - {PERSON} or (
        not boxes and found and are_whole_clips(tables.segments)
    )
    if found < len(videos) and not labels.features and (teaches_actions or not boxes):
        labels.note("Training on these labels needs their videos: import them with --videos DIR.")
    if labels.passed_over:
        names = ", ".join(path.name for path in labels.passed_over[:3])
        labels.drop(f"files in no known format, such as {names}", len(labels.passed_over))
    folder = f"./{out}" if str(out).startswith("-") else str(out)
    start = ["--from", "default"] if teaches_actions else []
    return Summary(
        out,
        labels.formats,
        len(videos),
        found,
        sum(filter(None, lengths_s)) / 3600 if any(lengths_s) else None,
        boxes,
        segments,
        list(labels.splits),
        dict(labels.dropped),
        similar_names(segments | boxes),
        list(labels.notes),
        out / SHEET if has_sheet else None,
        shlex.join(["foreact", "train", folder, *start, "--out", f"{folder}-model"]),
    )


def similar_names(counts: Mapping[str, int]) -> list[tuple[str, str]]:
    """Names that differ only in case, in spacing, or by one letter."""
    plain = {name: re.sub(r"[\W_]", "", name.casefold()) for name in counts}
    # Two names are one slip apart when taking at most one letter from each makes them equal.
    near = defaultdict(list)
    for name in sorted(counts, key=lambda name: (-counts[name], name)):
        text = plain[name][:200]
        cuts = {text[:n] + text[n + 1 :] for n, letter in enumerate(text) if letter.isalpha()}
        for key in {text, *cuts} - {""}:
            near[key].append(name)
    pairs = {(rare, usual) for usual, *others in near.values() for rare in others}

    def is_slip(rare: str, usual: str) -> bool:
        if sorted(plain[rare]) == sorted(plain[usual]):
            return True
        # Words such as walk and talk are often both meant; a slip is much the rarer of the two.
        swapped = len(plain[rare]) == len(plain[usual])
        return len(plain[usual]) > 3 and (not swapped or counts[rare] * 2 < counts[usual])

    return sorted(pair for pair in pairs if is_slip(*pair))


def _counts(names: pl.Series) -> dict[str, int]:
    return dict(sorted(names.value_counts().iter_rows(), key=lambda row: (-row[1], row[0])))


def _listed(lines: list[str]) -> list[str]:
    rest = len(lines) - MAX_LISTED
    return lines[:MAX_LISTED] + ([f"{'':>9}  and {rest:,} more"] if rest > 0 else [])


def _printable(line: str) -> str:
    """A label cannot send codes to the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], line)
