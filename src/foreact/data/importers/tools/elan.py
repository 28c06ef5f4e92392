"""ELAN's own file, .eaf."""

import os
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit
from xml.etree.ElementTree import Element

from foreact.core.errors import DataError
from foreact.data.csv_text import tidy_name
from foreact.data.importers.files.xml import number, pieces, root_tag
from foreact.data.importers.labels import Labels
from foreact.data.importers.tools.elan_tiers import Annotation, add_tiers
from foreact.video.files import VIDEO_SUFFIXES

ROOT = "ANNOTATION_DOCUMENT"

Span = tuple[float, float]  # milliseconds


class _Entry(NamedTuple):
    tier: dict[str, str]  # the attributes of each
    own: dict[str, str]
    text: str


def recognises(path: Path) -> bool:
    return root_tag(path) == ROOT


def read(path: Path, labels: Labels) -> None:
    media: list[Element] = []
    slots: dict[str | None, float] = {}
    entries: dict[str | None, _Entry] = {}
    for parent, element in pieces(path, ROOT, ("TIME_ORDER", "TIER")):
        if element.tag == "HEADER":
            if (units := element.get("TIME_UNITS", "milliseconds")) != "milliseconds":
                raise DataError(f"{path}: its times are in {units}. Save it again in ELAN.")
            media = element.findall("MEDIA_DESCRIPTOR")
        elif element.tag == "TIME_SLOT" and (value := element.get("TIME_VALUE")) is not None:
            slots[element.get("TIME_SLOT_ID")] = number(value, path, "a TIME_VALUE")
        elif element.tag == "ANNOTATION" and len(element):
            text = tidy_name(element[0].findtext("ANNOTATION_VALUE", ""))
            entries[element[0].get("ANNOTATION_ID")] = _Entry(
                parent.attrib, element[0].attrib, text
            )
    spans = _spans(entries, slots)
    labels.drop("annotations with no times of their own", len(entries) - len(spans))
    views = [each for each in media if _is_video(each)]
    labels.drop("further videos of one ELAN file (the first is kept)", len(views[1:]))
    medium = views[0].attrib if views else {}
    names = [medium[key] for key in ("RELATIVE_MEDIA_URL", "MEDIA_URL") if medium.get(key)]
    file = None if labels.options.videos else _existing(names, path)
    called = [f"file:{name.removeprefix('file:')}" for name in names] or [path.stem]
    video = labels.video(path, *called, file=file, guessed=not names)
    origin = number(medium.get("TIME_ORIGIN", "0"), path, "TIME_ORIGIN")
    annotations = [
        Annotation(
            tidy_name(entry.tier.get("TIER_ID", "")),
            tidy_name(entry.tier.get("PARTICIPANT", "")) or None,
            (spans[key][0] + origin) / 1000,
            (spans[key][1] + origin) / 1000,
            entry.text,
            "model-labelled" in entry.tier.get("ANNOTATOR", ""),
        )
        for key, entry in entries.items()
        if key in spans
    ]
    add_tiers(annotations, video, labels, path)


def _spans(
    entries: dict[str | None, _Entry], slots: dict[str | None, float]
) -> dict[str | None, Span]:
    """The times of each annotation that has two aligned slots, or is the only child of one."""
    spans: dict[str | None, Span] = {}
    children = defaultdict[str | None, dict[str | None, list[str | None]]](
        lambda: defaultdict(list)
    )
    for key, (tier, own, _) in entries.items():
        first, last = own.get("TIME_SLOT_REF1"), own.get("TIME_SLOT_REF2")
        if "ANNOTATION_REF" in own:
            children[own["ANNOTATION_REF"]][tier.get("TIER_ID")].append(key)
        elif first in slots and last in slots:
            spans[key] = slots[first], slots[last]
    timed = list(spans)
    while timed:
        parent = timed.pop()
        for child, *siblings in children[parent].values():
            if not siblings:
                spans[child] = spans[parent]
                timed.append(child)
    return spans


def _is_video(medium: Element) -> bool:
    suffix = Path(medium.get("MEDIA_URL", "")).suffix.lower()
    return medium.get("MIME_TYPE", "").startswith("video") or suffix in VIDEO_SUFFIXES


def _existing(addresses: list[str], path: Path) -> Path | None:
    """The video where ELAN last saw it, if that is on this machine."""
    for address in addresses:
        place = urlsplit(address).path if address.startswith("file:///") else address
        file = path.parent / unquote(place.removeprefix("file:"))
        if file.suffix.lower() in VIDEO_SUFFIXES and os.path.isfile(file):  # noqa: PTH113 - never raises
            return file
    return None
