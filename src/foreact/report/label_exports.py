"""A run's results as ELAN and CVAT files, to be corrected there and imported again."""

import bisect
import itertools
import os
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime
from functools import lru_cache
from html import escape
from pathlib import Path
from typing import NamedTuple

import numpy as np

from foreact.core.arrays import Floats
from foreact.core.errors import VideoError
from foreact.core.results import Actor, Result
from foreact.core.tube import PERSON
from foreact.core.writing import whole_file
from foreact.data.csv_text import tidy_name
from foreact.data.importers.probe import probe
from foreact.report.bouts import Bout, read_bouts
from foreact.report.run_folder import RunRecord, read_record, read_results

ELAN, CVAT = FILES = ("labels.eaf", "labels.cvat.xml")
CREDIT = "foreact (model-labelled)"
KEYFRAME_EVERY_S = 0.25  # CVAT fills in the boxes between, so there are fewer to correct
MAX_DRIFT_PX = 1.0  # a box that filling in would move further is a keyframe too
_HEAD = '<?xml version="1.0" encoding="UTF-8"?>\n'


class _Row(NamedTuple):
    actor: int
    frame: int
    action: str
    box: tuple[float, ...]


def write_exports(folder: Path) -> None:
    """After `write_bouts`. A live source leaves no video for the labels to be corrected on."""
    record, bouts = read_record(folder), read_bouts(folder)
    if record.live:
        return
    _write(folder / ELAN, _elan(record, bouts, folder))
    if record.size:
        actions = [bout for bout in bouts if bout.kind == "action"]
        _write(folder / CVAT, _cvat(record, record.size, actions, read_results(folder)))


def _elan(record: RunRecord, bouts: list[Bout], folder: Path) -> Iterator[str]:
    yield (
        f'<ANNOTATION_DOCUMENT AUTHOR="{CREDIT}" FORMAT="3.0" VERSION="3.0" '
        f'DATE="{datetime.now(UTC).isoformat(timespec="seconds")}" '
        'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" '
        'xsi:noNamespaceSchemaLocation="http://www.mpi.nl/tools/elan/EAFv3.0.xsd">\n'
        '<HEADER MEDIA_FILE="" TIME_UNITS="milliseconds">\n'
    )
    if record.path and record.size:
        path = Path(record.path)
        near = os.path.relpath(path, folder) if path.drive == folder.resolve().drive else path.name
        address = f"file:///{path.as_posix().removeprefix('/')}"  # ELAN decodes no percent signs
        yield (
            f'<MEDIA_DESCRIPTOR MEDIA_URL="{_text(address)}" MIME_TYPE="video/*" '
            f'RELATIVE_MEDIA_URL="{_text(Path(near).as_posix())}"/>\n'
        )
    yield f'<PROPERTY NAME="lastUsedAnnotationId">{len(bouts)}</PROPERTY>\n'
    yield "</HEADER>\n<TIME_ORDER>\n"
    tiers = defaultdict(list)
    for number, bout in enumerate(bouts, 1):
        tiers[bout.kind, bout.track].append((number, bout.action))
        for slot, time_s in ((2 * number - 1, bout.start_s), (2 * number, bout.end_s)):
            yield f'<TIME_SLOT TIME_SLOT_ID="ts{slot}" TIME_VALUE="{round(time_s * 1000)}"/>\n'
    yield "</TIME_ORDER>\n"
    for (kind, track), annotations in (tiers or {("action", ""): []}).items():
        who = f'TIER_ID="{kind}@{track}" PARTICIPANT="{track}"' if track else f'TIER_ID="{kind}"'
        yield f'<TIER {who} ANNOTATOR="{CREDIT}" LINGUISTIC_TYPE_REF="default-lt">\n'
        for number, action in annotations:
            yield (
                f'<ANNOTATION><ALIGNABLE_ANNOTATION ANNOTATION_ID="a{number}" '
                f'TIME_SLOT_REF1="ts{2 * number - 1}" TIME_SLOT_REF2="ts{2 * number}">'
                f"<ANNOTATION_VALUE>{_text(action)}</ANNOTATION_VALUE>"
                "</ALIGNABLE_ANNOTATION></ANNOTATION>\n"
            )
        yield "</TIER>\n"
    yield '<LINGUISTIC_TYPE LINGUISTIC_TYPE_ID="default-lt" TIME_ALIGNABLE="true"/>\n'
    yield "</ANNOTATION_DOCUMENT>\n"


def _cvat(
    record: RunRecord, size: tuple[int, int], bouts: list[Bout], results: Iterable[Result]
) -> Iterator[str]:
    actions = sorted({bout.action for bout in bouts} - {PERSON})
    scene = record.scene()  # CVAT shows the source as it was before --rotate
    source_size = (size[1], size[0]) if scene.rotate % 180 else size
    attributes = "".join(
        f"<attribute><name>{name}</name><mutable>{name != 'track'}</mutable>"
        f"<input_type>{kind}</input_type><default_value>{values[0]}</default_value>"
        f"<values>{chr(10).join(values)}</values></attribute>\n"
        for name, kind, values in (
            ("action", "select", [PERSON, *map(_text, actions)]),
            ("track", "text", [""]),
            ("model_labelled", "checkbox", ["false"]),
        )
    )
    name, (stored, video_frames) = _text(record.source), _stored_video(record, source_size)
    yield (
        f"<annotations>\n<version>1.1</version>\n<meta><task><name>{name}</name>"
        f"<size>{record.frames}</size><mode>interpolation</mode><start_frame>0</start_frame>"
        f"<stop_frame>{record.frames - 1}</stop_frame><source>{name}</source>\n"
        f"<original_size><width>{stored[0]}</width><height>{stored[1]}</height></original_size>\n"
        f"<labels><label><name>{PERSON}</name><type>rectangle</type><attributes>\n{attributes}"
        "</attributes></label></labels></task></meta>\n"
    )
    every = max(1, round(KEYFRAME_EVERY_S * record.rate))
    scale = np.tile(np.divide(stored, source_size), 2)
    tracks = itertools.groupby(_by_actor(results, bouts), lambda row: row.actor)
    for number, (actor, rows) in enumerate(tracks):
        yield f'<track id="{number}" label="{PERSON}" source="auto">\n'
        for _, unbroken in itertools.groupby(enumerate(rows), lambda n: n[1].frame - n[0]):
            for action, group in itertools.groupby(
                (row for _, row in unbroken), lambda r: r.action
            ):
                stretch = list(group)
                boxes = scene.unturned(np.array([row.box for row in stretch]), size)
                boxes = (boxes * scale).round(2)
                for row, (box, key) in zip(stretch, _keyed(boxes, every), strict=True):
                    yield _box(row.frame, box, action, actor, keyframe=key)
            # Without this CVAT holds the box to the video's end. It refuses a frame past that end.
            if (after := stretch[-1].frame + 1) < video_frames:
                yield _box(after, boxes[-1], action, actor, keyframe=True, outside=True)
        yield "</track>\n"
    yield "</annotations>\n"


def _stored_video(record: RunRecord, size: tuple[int, int]) -> tuple[tuple[int, int], int]:
    """The size that CVAT shows, and how many frames it has, which a run may not have reached."""
    if record.path:
        with suppress(VideoError, OSError):
            video = probe(Path(record.path), None)
            return video.stored_size() if video.size == size else size, len(video.times_s)
    return size, record.frames


def _by_actor(results: Iterable[Result], bouts: list[Bout]) -> Iterator[_Row]:
    """Sorted on disk, as a track must be written in one piece however long the run is."""
    by_track = defaultdict(list)
    for bout in bouts:
        by_track[bout.track].append(bout)

    def action(actor: Actor, time_s: float) -> str:
        """A frame of doubt within a bout belongs to it, as in every other file."""
        own, time_s = by_track[str(actor.id)], round(time_s, 3)
        after = bisect.bisect(own, time_s, key=lambda bout: bout.start_s)
        return own[after - 1].action if after and time_s < own[after - 1].end_s else PERSON

    rows = (
        (a.id, r.frame, a.action or action(a, r.time), *a.box) for r in results for a in r.actors
    )
    try:
        with closing(sqlite3.connect("")) as store:
            store.execute("create table box (actor, frame, action, x1, y1, x2, y2)")
            store.executemany("insert into box values (?, ?, ?, ?, ?, ?, ?)", rows)
            for actor, frame, action, *box in store.execute("select * from box order by 1, 2"):
                yield _Row(actor, frame, action, tuple(box))
    except sqlite3.OperationalError as error:
        raise OSError(f"the boxes cannot be sorted in the temporary folder: {error}") from None


def _keyed(boxes: Floats, every: int) -> Iterator[tuple[Floats, bool]]:
    for first in range(0, len(boxes) - 1, every):
        yield from _interpolated(boxes[first : first + every + 1])[:-1]
    yield boxes[-1], True


def _interpolated(boxes: Floats) -> list[tuple[Floats, bool]]:
    """The boxes as CVAT will fill them in, each with whether it is a keyframe. Both ends are."""
    line = np.linspace(boxes[0], boxes[-1], len(boxes))
    drift = np.abs(line - boxes).max(axis=1)
    if drift.max() <= MAX_DRIFT_PX:
        return [(box, place in (0, len(boxes) - 1)) for place, box in enumerate(line)]
    worst = int(drift.argmax())
    return _interpolated(boxes[: worst + 1])[:-1] + _interpolated(boxes[worst:])


def _box(
    frame: int, box: Floats, action: str, actor: int, *, keyframe: bool, outside: bool = False
) -> str:
    return (
        f'<box frame="{frame}" keyframe="{keyframe:d}" outside="{outside:d}" occluded="0" '
        f'xtl="{box[0]:.2f}" ytl="{box[1]:.2f}" xbr="{box[2]:.2f}" ybr="{box[3]:.2f}" z_order="0">'
        f'<attribute name="action">{_text(action)}</attribute>'
        f'<attribute name="track">{actor}</attribute>'
        '<attribute name="model_labelled">true</attribute></box>\n'
    )


@lru_cache(maxsize=1024)
def _text(text: str) -> str:
    """XML cannot hold most control characters at all."""
    return escape(re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", " ", tidy_name(text)))


def _write(path: Path, pieces: Iterable[str]) -> None:
    with whole_file(path) as draft, draft.open("wb") as file:
        file.writelines(piece.encode() for piece in itertools.chain([_HEAD], pieces))
