"""A run's results as ELAN and CVAT files, to be corrected there and imported again."""

import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import lru_cache
from html import escape
from pathlib import Path

from foreact.core.results import Box, Result
from foreact.core.tube import PERSON
from foreact.core.writing import whole_file
from foreact.report.bouts import Bout, read_bouts
from foreact.report.run_folder import RunRecord, read_record, read_results

ELAN, CVAT = FILES = ("labels.eaf", "labels.cvat.xml")
CREDIT = "foreact (model-labelled)"
KEYFRAME_EVERY_S = 0.25  # CVAT fills in the boxes between, so there are fewer to correct
MAX_HELD_BOXES = 100_000  # past it, tracks are written in pieces that their `track` attribute joins
_HEAD = '<?xml version="1.0" encoding="UTF-8"?>\n'

_Sighting = tuple[int, Box, str]  # frame, box, action


def write_exports(folder: Path) -> None:
    """After `write_bouts`. A live source leaves no video for the labels to be corrected on."""
    record, bouts = read_record(folder), read_bouts(folder)
    if record.live:
        return
    _write(folder / ELAN, _elan(record, bouts, folder))
    if record.size:
        actions = sorted({bout.action for bout in bouts if bout.kind == "action"} - {PERSON})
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
        yield (
            f'<MEDIA_DESCRIPTOR MEDIA_URL="{path.as_uri()}" MIME_TYPE="video/*" '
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
    record: RunRecord, size: tuple[int, int], actions: list[str], results: Iterable[Result]
) -> Iterator[str]:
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
    name = _text(record.source)
    yield (
        f"<annotations>\n<version>1.1</version>\n<meta><task><name>{name}</name>"
        f"<size>{record.frames}</size><mode>interpolation</mode><start_frame>0</start_frame>"
        f"<stop_frame>{record.frames - 1}</stop_frame><source>{name}</source>\n"
        f"<original_size><width>{size[0]}</width><height>{size[1]}</height></original_size>\n"
        f"<labels><label><name>{PERSON}</name><type>rectangle</type><attributes>\n{attributes}"
        "</attributes></label></labels></task></meta>\n"
    )
    every = max(1, round(KEYFRAME_EVERY_S * record.rate))
    for number, (actor, sightings) in enumerate(_tracks(results)):
        yield f'<track id="{number}" label="{PERSON}" source="auto">\n'
        padded = [(-2, sightings[0][1], ""), *sightings, (-2, sightings[0][1], "")]
        for before, (frame, box, action), after in zip(padded, sightings, padded[2:], strict=False):
            steady = before[::2] == (frame - 1, action) and after[::2] == (frame + 1, action)
            yield _box(frame, box, action, actor, keyframe=not steady or frame % every == 0)
            if after[0] != frame + 1 and frame + 1 < record.frames:
                yield _box(frame + 1, box, action, actor, keyframe=True, outside=True)
        yield "</track>\n"
    yield "</annotations>\n"


def _tracks(results: Iterable[Result]) -> Iterator[tuple[int, list[_Sighting]]]:
    tracks, held = defaultdict(list), 0
    for result in results:
        for actor in result.actors:
            tracks[actor.id].append((result.frame, actor.box, actor.action or PERSON))
        if (held := held + len(result.actors)) > MAX_HELD_BOXES:
            yield from tracks.items()
            tracks, held = defaultdict(list), 0
    yield from tracks.items()


def _box(
    frame: int, box: Box, action: str, actor: int, *, keyframe: bool, outside: bool = False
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
    return escape(re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", " ", text))


def _write(path: Path, pieces: Iterable[str]) -> None:
    with whole_file(path) as draft, draft.open("wb") as file:
        file.writelines(piece.encode() for piece in itertools.chain([_HEAD], pieces))
