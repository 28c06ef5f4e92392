"""ELAN's own file, .eaf, and its tiers as segments."""

import bisect
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import Element

import polars as pl

from foreact.core.errors import DataError, suggest
from foreact.data.csv_text import tidy_name
from foreact.data.importers.labels import Labels
from foreact.data.importers.video import Video
from foreact.data.importers.xml import number, pieces, root_tag
from foreact.data.segments import GOALS
from foreact.video.files import VIDEO_SUFFIXES

ROOT = "ANNOTATION_DOCUMENT"

Span = tuple[float, float]  # milliseconds
_ACTION_TIER = r"actions?|activit(y|ies)|behaviou?rs?|steps?"
_DESCRIPTIONS = [*GOALS, "verb", "noun"]
_TIER_AS_CLASS = "If each tier's name is its class, add --tier-as-class."


class _Entry(NamedTuple):
    tier: dict[str, str]  # the attributes of each
    own: dict[str, str]
    text: str


def recognises(path: Path) -> bool:
    return root_tag(path) == ROOT


def read(path: Path, labels: Labels, video: Video | None = None, tiers: Sequence[str] = ()) -> None:
    """`video`, and the `tiers` that hold actions, are for a caller that knows them."""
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
    places = [name.removeprefix("file:") for name in names]
    file = None if labels.options.videos else _existing(places, path)
    # ELAN writes a path as it is, and other programs write percent signs.
    called = [each for place in places for each in (f"/{place}", f"file:{place}")] or [path.stem]
    video = video or labels.video(path, *called, file=file, guessed=not names)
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
    add_tiers(annotations, video, labels, path, tiers)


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


def _existing(places: list[str], path: Path) -> Path | None:
    """The video where ELAN last saw it, if that is on this machine."""
    for place in (*places, *(unquote(each, errors="surrogateescape") for each in places)):
        file = path.parent / re.sub(r"^///(?=\w:)|^//(?=/)", "", place)
        if file.suffix.lower() in VIDEO_SUFFIXES and os.path.isfile(file):  # noqa: PTH113 - never raises
            return file
    return None


class Annotation(NamedTuple):
    tier: str
    participant: str | None
    start_s: float
    end_s: float
    text: str
    model_labelled: bool = False

    @property
    def role(self) -> str:
        """By ELAN's custom, a tier of one person is named role@person."""
        return self.tier.partition("@")[0].strip().casefold()


def add_tiers(
    annotations: Sequence[Annotation],
    video: Video,
    labels: Labels,
    path: Path,
    asked: Sequence[str] = (),
) -> None:
    """The user chose what each tier means, so where it is unclear we ask."""
    if labels.options.tier_as_class:
        annotations = [_named_by_tier(each, labels.options.goal) for each in annotations]
    if blank := sum(not each.text for each in annotations):
        labels.drop("annotations with no text", blank)
        if blank == len(annotations):
            labels.note(_TIER_AS_CLASS)
    tiers = defaultdict(list)
    for annotation in sorted((each for each in annotations if each.text), key=lambda a: a.start_s):
        tiers[annotation.tier].append(annotation)
    if not tiers or video.missing:
        return
    roles = {tier: rows[0].role for tier, rows in tiers.items()}
    goal = labels.options.goal
    described = {
        "goal": _named([goal], roles, path) if goal else _with_role("goals?", roles),
        **{name: _with_role(f"{name}s?", roles) for name in _DESCRIPTIONS[1:]},
    }
    if asked := asked or labels.options.action:
        actions = _named(asked, roles, path)
    else:
        others = {tier for each in described.values() for tier in each}
        actions = _action_tiers(roles, others, labels, path)
    said = {(roles[tier], each.text) for tier in actions for each in tiers[tier]}
    if len({text for _, text in said}) < len(said):
        labels.note(f"The same text on different tiers is one class. {_TIER_AS_CLASS}")
    for tier in tiers.keys() - {*actions, *(tier for each in described.values() for tier in each)}:
        labels.drop(f"annotations on the tier {tier!r} (--action takes it)", len(tiers[tier]))
    rows = [each for tier in actions for each in tiers[tier]]
    table = pl.DataFrame(
        [(video.name, a.start_s, a.end_s, a.text, a.participant, a.model_labelled) for a in rows],
        ["video", "start", "end", "action", "track", "model_labelled"],
        orient="row",
        infer_schema_length=None,
    )
    for column, names in ((column, names) for column, names in described.items() if names):
        texts = [_text_during(each, [tiers[name] for name in names]) for each in rows]
        table = table.with_columns(pl.Series(column, texts, pl.String))
    labels.add_segments(table, path)


def _named_by_tier(annotation: Annotation, goal: str | None) -> Annotation:
    role = annotation.role
    if role.removesuffix("s") in _DESCRIPTIONS or (goal and _fits(annotation.tier, role, goal)):
        return annotation
    return annotation._replace(text=annotation.tier.partition("@")[0].strip())


def _action_tiers(roles: dict[str, str], others: set[str], labels: Labels, path: Path) -> list[str]:
    free = [tier for tier in roles if tier not in others] or list(roles)
    if labels.options.tier_as_class:
        return free
    likely = _with_role(_ACTION_TIER, roles) or free
    if len({roles[tier] for tier in likely}) != 1:
        raise DataError(
            f"{path}: has the tiers {', '.join(list(roles)[:20])}. Say which hold actions with "
            "--action TIER, once for each, and which holds goals, if any, with --goal TIER. "
            f"{_TIER_AS_CLASS}"
        )
    return likely


def _fits(tier: str, role: str, pattern: str) -> bool:
    return pattern == tier or pattern.casefold() == role or fnmatchcase(tier, pattern)


def _named(patterns: Sequence[str], roles: dict[str, str], path: Path) -> list[str]:
    found = [tier for tier in roles if any(_fits(tier, roles[tier], each) for each in patterns)]
    if not found:
        raise DataError(f"{path}: no tier {patterns[0]!r} has text. {suggest(patterns[0], roles)}")
    return found


def _with_role(pattern: str, roles: dict[str, str]) -> list[str]:
    return [tier for tier, role in roles.items() if re.fullmatch(pattern, role)]


def _text_during(action: Annotation, tiers: list[list[Annotation]]) -> str | None:
    """What a tier of the same person, or of nobody, says in the middle of `action`."""
    middle_s = (action.start_s + action.end_s) / 2
    for tier in tiers:
        found = tier[max(bisect.bisect_right(tier, middle_s, key=lambda a: a.start_s) - 1, 0)]
        fits = (
            None in (found.participant, action.participant)
            or found.participant == action.participant
        )
        if fits and found.start_s <= middle_s <= found.end_s:
            return found.text
    return None
